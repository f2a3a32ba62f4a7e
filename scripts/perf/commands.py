"""Each command and its Python function, in a process of its own, at two sizes."""

import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import inputs

from sclerobench.core.workers import THREAD_SETTINGS
from sclerobench.reports.document import Code, Heading, Table

# A child inherits its parent's peak memory, so a small parent stands between and reports.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
if done.returncode == 2 or "Traceback" in done.stderr:
    sys.exit(done.stderr)
print(seconds, peak / (1e6 if sys.platform == "darwin" else 1e3), done.stdout[-20:])
"""
CALL = """
import time, sclerobench.api as bench
start = time.perf_counter()
bench.{}
print(" ", time.perf_counter() - start)
"""


class Case(NamedTuple):
    line: str
    call: str


TASKS = ("scales", "coral", "classification", "identity", "reading")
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
    (inputs.write_slices, 4, "slices"): [
        Case("measure coral images --out out", "measure('coral', 'images', 'out')")
    ],
    (inputs.write_eggs, 100, "eggs"): [
        Case(
            "train egg-hatch --data images --specimen image --out out",
            "train('egg-hatch', data='images', specimen='image', out='out')",
        )
    ],
    (inputs.write_new_eggs, 100, "eggs"): [
        Case(
            "measure eggs images --model linear.safetensors --out out",
            "measure('eggs', 'images', 'out', model='linear.safetensors')",
        )
    ],
    (inputs.write_origins, 10, "scales"): [
        Case(
            "measure origin images --model combined.safetensors --out out",
            "measure('origin', 'images', 'out', model='combined.safetensors')",
        )
    ],
    (inputs.write_trout, 100, "known images"): [
        Case(
            "measure identity images --gallery gallery --out out",
            "measure('identity', 'images', 'out', gallery='gallery')",
        ),
        Case("data pairs gallery --out out/pairs.csv", "pairs('gallery', 'out/pairs.csv')"),
    ],
}


def launched(folder, *arguments, threads=None):
    """Seconds, peak megabytes, and the last word printed."""
    for earlier_work in ("out", "cache"):
        shutil.rmtree(folder / earlier_work, ignore_errors=True)
    settings = {"SCLEROBENCH_CACHE": str(folder / "cache")} | dict.fromkeys(
        THREAD_SETTINGS if threads else (), str(threads)
    )
    line = [sys.executable, "-c", LAUNCHER, sys.executable, *arguments]
    words = subprocess.check_output(line, cwd=folder, env=os.environ | settings, text=True).split()
    return float(words[0]), float(words[1]), words[-1]


def bench(folder, line, threads=None):
    return launched(folder, "-m", "sclerobench", *shlex.split(line), threads=threads)[:2]


def every_command(folder, seed):
    rows = []
    for line, call in WITHOUT_INPUT:
        seconds, peak = min(bench(folder, line) for _ in range(3))
        called = call and f"{float(launched(folder, '-c', CALL.format(call))[2]):.2f}"
        rows.append([Code(line.split()[0]), "", f"{seconds:.2f}", called, f"{peak:.0f}"])
    for (write, usual, noun), cases in GROUPS.items():
        homes = [folder / f"{write.__name__}{size}" for size in (usual, 10 * usual)]
        for home, size in zip(homes, (usual, 10 * usual), strict=True):
            home.mkdir()
            write(home, size, seed)
        for case in cases:
            (small, low), (large, high) = (bench(home, case.line) for home in homes)
            calls = [float(launched(home, "-c", CALL.format(case.call))[2]) for home in homes]
            words = case.line.split()
            rows.append(
                [
                    Code(" ".join(words[: 2 if words[0] in ("data", "measure") else 1])),
                    f"{usual:,} / {10 * usual:,} {noun}",
                    growth(small, large),
                    growth(*calls),
                    f"{low:.0f} / {high:.0f}",
                ]
            )
    header = ["Command", "Inputs", "Command, s", "Python function, s", "Peak memory, MB"]
    return [Heading("Every command"), Table(header, rows)]


def growth(small, large):
    return f"{small:.2f} / {large:.2f} ({large / small:.1f}x)"


def archive(folder, seed):
    rows, tables = [], []
    for count, jobs in ((200, 1), (2000, 1), (2000, 2)):
        home = folder / str(count)
        if not home.exists():
            inputs.write_scales(home, count, seed, size=(960, 687))
        line = f"measure scales images --out out --no-pictures --angles longest --jobs {jobs}"
        seconds, peak = bench(home, line, threads=1)
        rows.append([f"{count:,}", str(jobs), f"{count / seconds:.1f}", f"{peak:.0f}"])
        tables.append([path.read_bytes() for path in sorted((home / "out").glob("*.csv"))])
    return [
        Heading("An archive, at one thread a worker"),
        Table(["Scales", "Workers", "Scales a second", "Peak memory of a process, MB"], rows),
        f"One worker and two give {'the same' if tables[1] == tables[2] else 'DIFFERENT'} tables.",
    ]


def paper_recipes(folder, seed):
    """Each task's own script times it beside its paper's recipe."""
    for script in (Path(__file__).parents[1] / f"time_{task}.py" for task in TASKS):
        start = time.perf_counter()
        done = subprocess.run([sys.executable, script], stdout=subprocess.PIPE, text=True)
        yield Heading(f"{script.name} ({time.perf_counter() - start:.0f} s)")
        yield from done.stdout.splitlines()
