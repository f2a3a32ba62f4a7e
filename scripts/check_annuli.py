"""The figures of docs/methods/annuli.md that the leaderboard does not give.

    python scripts/check_annuli.py salmon          # with a detector's errors, and the status ok
    python scripts/check_annuli.py coho            # one model, with and without length and site
    python scripts/check_annuli.py spliced         # sea ages from 0 to 4
    python scripts/check_annuli.py images DIR      # simulated photographs of the real spacings
    python scripts/check_annuli.py others DIR IMAGES...   # other species must never get ok
    python scripts/check_annuli.py growth          # the simulator's constants

All but the last two use the held-out years. Fetch the data first, with `bench data fetch`.
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

import sclerobench.api as bench
from sclerobench.benchmarks.data import load_data
from sclerobench.benchmarks.options import Options
from sclerobench.catalog.lookup import benchmark_card
from sclerobench.datasets.simulators.scale import simulate_scale
from sclerobench.datasets.simulators.scale.growth import Stage, measured_growth
from sclerobench.stats.estimates import estimate
from sclerobench.tasks.series.annotations import Circuli, Series
from sclerobench.tasks.series.annuli import evaluate
from sclerobench.zoo.annuli.examples import Example, misdetected
from sclerobench.zoo.annuli.lives import Lives
from sclerobench.zoo.sources import trained_source

SALMON, COHO, SPECIES = "salmon-carlin-circuli", "coho-known-age", "atlantic-salmon"
STEPS = 10


def fish_of(name, split):
    dataset = load_data(name, benchmark_card("annuli"), Options())
    return dataset.where(lambda sample: sample.split == split).truth


def examples_of(series):
    return [Example.of(series.circuli(row), each) for row, each in enumerate(series.ageings)]


def show(title, truth, model, view):
    shown = [view(truth.circuli(row)) for row in range(len(truth.samples))]
    evidence = evaluate(truth, Series.of(truth.samples, model.predict(shown)), threshold=None)
    metrics = estimate(evidence, [each.specimen for each in truth.samples])
    print(title)
    for name, each in metrics.items():
        if each.value is not None:
            print(f"  {name:14} {each.value:.3f} ({each.low:.3f} to {each.high:.3f})")
    return evidence


def salmon():
    truth, model = fish_of(SALMON, "test"), trained_source("annuli", None).load()
    evidence = show("As measured", truth, model, lambda fish: fish)
    print("  true and predicted sea ages:", dict(Counter(map(tuple, evidence.ages.tolist()))))
    print("  last winters with no annulus:", int((evidence.counts < evidence.ages)[:, 0].sum()))
    for share in (0.05, 0.15):
        rng = np.random.default_rng(0)

        def detected(fish, rng=rng, share=share):
            return Circuli(misdetected(rng, fish.positions, share, share))

        show(f"With {share:.0%} of circuli dropped and as many added", truth, model, detected)
    show("With every second circulus", truth, model, lambda fish: Circuli(fish.positions[::2]))


def coho():
    truth = fish_of(COHO, "test")
    with tempfile.TemporaryDirectory() as folder:
        model = trained_source("annuli", str(bench.train("annuli", data=COHO, out=folder))).load()
    show("With length and site", truth, model, lambda fish: fish)
    show("From spacings alone", truth, model, lambda fish: Circuli(fish.positions))
    shipped = trained_source("annuli", None).load()
    read = shipped.predict([truth.circuli(row) for row in range(len(truth.samples))])
    print("Flags of the salmon model:", dict(Counter(x for y in read for x in y.flags or ["ok"])))


def spliced():
    lives, rng = Lives(examples_of(fish_of(SALMON, "test")), [0.2] * 5), np.random.default_rng(0)
    fish = [lives.draw(rng) for _ in range(2000)]
    read = trained_source("annuli", None).load().predict([each.circuli for each in fish])
    for age in range(5):
        own = [x for x, real in zip(read, fish, strict=True) if real.winters == age]
        right = np.mean([each.sea_age == age for each in own])
        wrong_and_ok = np.mean([each.sea_age != age and not each.flags for each in own])
        print(f"Spliced, sea age {age}: {right:.3f} right, {wrong_and_ok:.3f} wrong and ok")


def images(folder, every):
    truth = fish_of(SALMON, "test")
    chosen = list(enumerate(zip(truth.samples, examples_of(truth), strict=True)))[::every]
    (folder / "photos").mkdir(parents=True, exist_ok=True)
    for seed, (sample, fish) in chosen:
        if not (path := folder / "photos" / f"{sample.id}.jpg").exists():
            # The last position is the scale's edge, which the simulator adds by itself.
            growth = measured_growth(np.cumsum(fish.gaps)[:-1], fish.first_marine, fish.annuli)
            scale = simulate_scale(seed, growth=growth)
            path.write_bytes(scale.camera.encode(scale.render()))
    runs = [
        bench.measure_scales(
            folder / "photos", folder / name, species=SPECIES, angles=angles, pictures=False
        )
        for name, angles in (("five", None), ("two", ["longest", 90]))
    ]
    five, two = ({row["scale_id"]: row for row in run} for run in runs)
    rows = [(five[sample.id], fish) for _, (sample, fish) in chosen]
    right = np.array([row["sea_age"] == fish.winters for row, fish in rows])
    counted = np.array([row["annuli"] == len(fish.annuli) for row, fish in rows])
    ok = np.array([row["status"] == "ok" for row, _ in rows])
    same = sum(five[name]["sea_age"] == two[name]["sea_age"] for name in five)
    print(f"{len(rows)} simulated photographs: count {counted.mean():.3f}, age {right.mean():.3f}")
    print(f"{ok.sum()} are ok, and {right[ok].sum()} of those are right")
    print(f"{same} of {len(five)} have the same age with two transects as with five")
    print(dict(Counter(x.partition(":")[0] for row, _ in rows for x in row["flags"].split())))


def others(folder, photographs):
    for species in (None, SPECIES):
        for row in bench.measure_scales(photographs, folder / str(species), species=species):
            print(species, *(row[x] for x in ("scale_id", "status", "age", "sea_age", "flags")))


def tagged_stages():
    """The constants of the simulator's `tagged_growth`."""
    parts, levels = defaultdict(list), []
    for fish in examples_of(fish_of(SALMON, "train")):
        if len(fish.annuli) != fish.winters:
            continue
        fish = replace(fish, gaps=fish.gaps[:-1])
        levels.append(np.log(fish.gaps[fish.first_marine + 1 :].mean()))
        last = "last spring" if fish.winters > 1 else "last summer"
        names = ["river", "first year", *["second year"] * (fish.winters - 1), last]
        logs = np.log(fish.gaps[1:]) - levels[-1]
        for name, part in zip(
            names, np.split(logs, [fish.first_marine, *fish.annuli]), strict=True
        ):
            parts[name].append(part)
    spacing = (round(float(np.exp(np.mean(levels))), 4), round(float(np.std(levels)), 2))
    return {name: stage_of(each) for name, each in parts.items()}, spacing


def stage_of(parts):
    def resampled(values, count):
        return np.interp(np.linspace(0, 1, count), np.linspace(0, 1, len(values)), values)

    counts, long = list(map(len, parts)), [each for each in parts if len(each) > 1]
    profile = np.mean([resampled(each, STEPS) for each in long], axis=0)
    rest = [each - resampled(profile, len(each)) for each in long]
    noise = np.concatenate([each - each.mean() for each in rest])
    level = np.std([each.mean() for each in rest])
    return Stage(
        *np.round([np.mean(counts), np.std(counts)], 1).tolist(),
        tuple(profile.round(2).tolist()),
        *np.round([level, noise.std()], 2).tolist(),
    )


def growth():
    stages, spacing = tagged_stages()
    print(*(f'    "{name}": Stage{tuple(each)},' for name, each in stages.items()), sep="\n")
    print(spacing)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)
    for check in (salmon, coho, spliced, images, others, growth):
        command = commands.add_parser(check.__name__)
        command.set_defaults(check=check)
        if check in (images, others):
            command.add_argument("folder", type=Path)
    commands.choices["images"].add_argument("--every", type=int, default=1, help="Every Nth fish.")
    commands.choices["others"].add_argument("photographs", type=Path, nargs="+")
    arguments = vars(parser.parse_args())
    arguments.pop("check")(**arguments)
