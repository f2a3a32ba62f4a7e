"""How often the 95% intervals of the `pairs` evaluator hold the truth, in simulated studies.

    python scripts/check_pair_coverage.py [STUDIES]

Individuals differ in how much their frames drift, and in how ordinary they look, which makes an
ordinary one score high against everybody. The truth is the mean over all the studies.
"""

import sys
from dataclasses import replace

import numpy as np
from msgspec.structs import astuple
from tabulate import tabulate

from sclerobench.core.annotations import Sample
from sclerobench.stats.estimates import TAIL, differences, estimate
from sclerobench.stats.proportions import wilson
from sclerobench.tasks.identity.annotations import Identities, Sighting
from sclerobench.tasks.identity.pairing import draw_pairs
from sclerobench.tasks.identity.pairs import evaluate

FRAMES, FEATURES, THRESHOLD = 8, 12, 0.5
LEAST_COVERAGE = 0.92
OPEN_SET = ("found_at_1", "found_at_5")


def shoal(individuals, occasions=False):
    images = range(2 if occasions else FRAMES)
    rows = [(str(owner), frame) for owner in range(individuals) for frame in images]
    return Identities(
        samples=tuple(Sample(f"{name}_{frame}", specimen=name) for name, frame in rows),
        sightings=tuple(
            Sighting(name, "", frame, occasion=str(frame) * occasions) for name, frame in rows
        ),
    )


def two_models(random, individuals):
    """The features that a model sees, and those of a noisier one."""
    looks = random.normal(size=(individuals, 1, FEATURES))
    looks[..., 0] += random.exponential(1.5, (individuals, 1))
    drift = random.normal(size=(individuals, FRAMES, FEATURES)).cumsum(axis=1)
    seen = looks + random.lognormal(-0.6, 0.5, (individuals, 1, 1)) * drift
    for features in (seen, seen + random.normal(0, 0.5, seen.shape)):
        rows = features.reshape(-1, FEATURES)
        yield rows / np.linalg.norm(rows, axis=1, keepdims=True)


def study(random, truth, pairs):
    specimens = truth.individuals()
    first, second = (
        evaluate(
            truth,
            replace(pairs, score=(rows[pairs.first] * rows[pairs.second]).sum(axis=1)),
            threshold=THRESHOLD,
        )
        for rows in two_models(random, len(specimens) // FRAMES)
    )
    whole = estimate(first, specimens)
    found = {name: whole[name] for name in ("f1", "accuracy", "specificity", "auc", "top1", "map")}
    found["f1 at gap 5"] = estimate(first.strata()["gap"]["5"], specimens)["f1"]
    found["difference in f1"] = differences(first, second, specimens)["f1"]
    rows = {name: (each.value, each.low, each.high) for name, each in found.items()}
    count, accuracy = sum(first.totals().values()), whole["accuracy"].value
    return rows | {
        "accuracy, if pairs were independent": (accuracy, *wilson(accuracy, count, TAIL))
    }


def open_set_coverage(individuals, studies):
    """Of the two `found_at` metrics, where each individual is caught twice."""
    random, truth = np.random.default_rng(individuals), shoal(individuals, occasions=True)
    pairs, results = draw_pairs(truth), []
    same = pairs.first // 2 == pairs.second // 2
    for _ in range(studies):
        clear, ordinary = random.normal(size=(2, individuals))[:, pairs.first // 2]
        score = random.normal(size=len(same)) + 0.3 * ordinary + same * (5.5 + 1.5 * clear)
        found = estimate(
            evaluate(truth, replace(pairs, score=score), threshold=3), truth.individuals()
        )
        results.append([astuple(found[name]) for name in OPEN_SET])
    return [held(each) for each in np.array(results, dtype=float).transpose(1, 0, 2)]


def held(intervals):
    value, low, high = np.array(intervals, dtype=float).T
    return np.mean((low <= value.mean()) & (value.mean() <= high))


def main(studies=500):
    sizes, coverage = (10, 20, 60), {}
    for individuals in sizes:
        random, truth = np.random.default_rng(individuals), shoal(individuals)
        pairs = draw_pairs(truth)
        results = [study(random, truth, pairs) for _ in range(studies)]
        for name in results[0]:
            coverage.setdefault(name, []).append(held([each[name] for each in results]))
    header = ["Metric", *(f"{each} individuals" for each in sizes)]
    print(tabulate([[name, *row] for name, row in coverage.items()], header, "github", ".3f"))
    *ours, _ = coverage.values()
    open_set = open_set_coverage(140, studies)
    print(
        "With 140 recaptures:", *(f"{x} {y:.3f}" for x, y in zip(OPEN_SET, open_set, strict=True))
    )
    return int(min(np.min(ours), *open_set) < LEAST_COVERAGE)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
