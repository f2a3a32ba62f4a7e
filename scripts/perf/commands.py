"""Whole commands and their Python functions, each in a process of its own."""

import os
import subprocess
import sys
from contextlib import ExitStack
from statistics import median
from typing import NamedTuple

import inputs

from sclerobench.reports.document import Code, Heading, Table

BATCH = 64


class Case(NamedTuple):
    line: str
    call: str
    prepare: object = None
    """Called with the folder of inputs before each run, and not timed."""


WITHOUT_INPUT = [
    Case("--help", ""),
    Case("list", "catalogue()"),
    Case("leaderboard --out out/board.md", "leaderboard(out='out/board.md')"),
]
TRUTH, OURS = "--data truth.json --specimen '(.+)_'", "data='truth.json', specimen='(.+)_'"
GROUPS = {
    (inputs.write_transects, 813, "transects"): [
        Case(
            f"score circuli {TRUTH} --predictions first.json --save run.json --overwrite",
            f"score('circuli', {OURS}, predictions='first.json').save('run.json', overwrite=True)",
        ),
        Case(
            f"compare circuli first.json second.json {TRUTH}",
            f"compare('circuli', 'first.json', 'second.json', {OURS})",
        ),
        Case(
            f"gate circuli {TRUTH} --baseline run.json --candidate second.json",
            f"gate('circuli', {OURS}, baseline='run.json', candidate='second.json')",
        ),
        Case(
            f"report run.json {TRUTH} --out out/report.html",
            f"report('run.json', {OURS}, out='out/report.html')",
        ),
        Case(
            "data convert truth.json --out out --to yolo", "convert('truth.json', 'out', to='yolo')"
        ),
        Case("data audit truth.json", "audit('truth.json')"),
        Case(
            "data split truth.json --specimen '(.+)_' --out out",
            "split('truth.json', 'out', specimen='(.+)_')",
        ),
    ],
    (inputs.write_ages, 1000, "fish"): [
        Case("agree ages.csv --columns a,b", "agree('ages.csv', columns=['a', 'b'])")
    ],
    (inputs.write_strips, 81, "transects"): [
        Case(f"run circuli {TRUTH} --no-cache", f"run('circuli', {OURS}, no_cache=True)")
    ],
    (inputs.write_scales, 4, "scales"): [
        Case("measure scales images --out out", "measure('scales', 'images', 'out')")
    ],
    (inputs.write_scales, 100, "scales"): [
        Case(
            "review images --reader me --out out --no-browser",
            "review('images', reader='me', out='out', browser=False)",
        )
    ],
    (inputs.write_circuli, 200, "fish"): [
        Case(
            "measure annuli circuli.csv --species atlantic-salmon --out out",
            "measure('annuli', 'circuli.csv', 'out', species='atlantic-salmon')",
        )
    ],
    (inputs.write_otoliths, 1, "otoliths"): [
        Case(
            "measure age images --model model.safetensors --out out",
            "measure('age', 'images', 'out', model='model.safetensors')",
        )
    ],
    (inputs.write_slices, 2, "slices"): [
        Case("measure coral images --out out", "measure('coral', 'images', 'out')")
    ],
    (inputs.write_core, 5, "years of a core"): [
        Case("measure coral core --out out", "measure('coral', 'core', 'out')")
    ],
    (inputs.write_eggs, 50, "eggs"): [
        Case(
            "train egg-hatch --data images --specimen image --out out --keep-failed",
            "train('egg-hatch', data='images', specimen='image', out='out', keep_failed=True)",
        )
    ],
    (inputs.write_trays, 30, "trays"): [
        Case("measure eggs images --out out", "measure('eggs', 'images', 'out')")
    ],
    (inputs.write_new_eggs, 30, "eggs"): [
        Case(
            "measure eggs images --model model.safetensors --out out",
            "measure('eggs', 'images', 'out', model='model.safetensors')",
        )
    ],
    (inputs.write_origins, 4, "scales"): [
        Case(
            "measure origin images --model model.safetensors --out out",
            "measure('origin', 'images', 'out', model='model.safetensors')",
        )
    ],
    (inputs.write_trout, 50, "known images"): [
        Case(
            "measure identity images --gallery gallery --out out",
            "measure('identity', 'images', 'out', gallery='gallery')",
        ),
        Case("data pairs gallery --out out/pairs.csv", "pairs('gallery', 'out/pairs.csv')"),
        Case("catalogue update out answers.csv", "update_catalogue('out', 'answers.csv')"),
        Case("catalogue undo out", "undo_catalogue('out')", inputs.update_gallery),
        Case(
            "catalogue histories out --out fish.inp",
            "capture_histories('out', 'fish.inp')",
            inputs.update_gallery,
        ),
    ],
}


def every_command(harness):
    rows = []
    for line, call, _ in WITHOUT_INPUT:
        cost = harness.command(harness.folder, line, repeats=2)
        called = call and f"{harness.function(harness.folder, call):.2f}"
        rows.append([name_of(line), "", f"{cost.seconds:.2f}", called, f"{cost.megabytes:.0f}"])
    for (write, usual, noun), cases in GROUPS.items():
        homes = [harness.inputs(write, size) for size in (usual, 10 * usual)]
        for line, call, prepare in cases:
            small, large = (harness.command(home, line, prepare=prepare) for home in homes)
            rows.append(
                [
                    name_of(line),
                    f"{usual:,} / {10 * usual:,} {noun}",
                    growth(small.seconds, large.seconds),
                    growth(*(harness.function(home, call, prepare=prepare) for home in homes)),
                    f"{small.megabytes:.0f} / {large.megabytes:.0f}",
                ]
            )
    header = ["Command", "Inputs", "Command, s", "Python function, s", "Peak memory, MB"]
    return [Heading("Commands"), Table(header, rows)]


def name_of(line):
    words = line.split()
    return Code(" ".join(words[: 2 if words[0] in ("catalogue", "data", "measure") else 1]))


def growth(small, large):
    return f"{small:.2f} / {large:.2f} ({large / small:.1f}x)"


def scales(harness):
    rows = []
    for count, flags, one_thread in (
        (1, "", False),
        (1, "--no-pictures", False),
        (BATCH, "", False),
        (BATCH, "--no-pictures", True),
    ):
        home = harness.inputs(inputs.write_scales, count)
        line, repeats = f"measure scales images --out out {flags}", 5 if count == 1 else 1
        costs = [
            harness.command(home, line, repeats, one_thread=one_thread, checkout=checkout)
            for checkout in dict.fromkeys([None, harness.against])
        ]
        ours = costs[0]
        row = [str(count), "no" if flags else "yes", "one" if one_thread else "all"]
        row += [f"{ours.seconds:.2f}", f"{ours.megabytes:.0f}"]
        for other in costs[1:]:
            row.append(f"{other.seconds:.2f} ({other.seconds / ours.seconds:.1f}x)")
            row.append(f"{other.megabytes:.0f} ({other.megabytes / ours.megabytes:.1f}x)")
        rows.append(row)
    header = ["Scales", "Pictures", "Cores", "Seconds", "MB"]
    header += ["Other version, s", "Other version, MB"] if harness.against else []
    return [Heading("Measuring scales"), Table(header, rows)]


def beside_busy_programs(harness):
    """With a spinning process on every core."""
    jobs = {
        "measure scales images --out out": (inputs.write_scales, 8),
        "measure coral images --out out": (inputs.write_slices, 2),
        "measure eggs images --model model.safetensors --out out": (inputs.write_new_eggs, 30),
    }
    homes, rows = [harness.inputs(*each) for each in jobs.values()], []
    with ExitStack() as stack:
        for _ in range(os.cpu_count()):
            busy = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(busy.kill)
        for line, home in zip(jobs, homes, strict=True):
            pairs = [
                [harness.command(home, line, one_thread=x).seconds for x in (False, True)]
                for _ in range(3)
            ]
            usual, one = map(median, zip(*pairs, strict=True))
            rows.append([name_of(line), f"{usual:.1f}", f"{one:.1f}", f"{usual / one:.2f}"])
    header = ["Command", "By default, s", "At one thread, s", "Ratio"]
    return [Heading("Beside busy programs"), Table(header, rows)]
