"""How often the 95% intervals of the `pairs` evaluator hold the truth, in simulated studies.

    python scripts/check_pair_coverage.py [STUDIES]

Individuals differ in how much their frames drift, and in how ordinary they look, which makes an
ordinary one score high against everybody. The truth is the mean over all the studies.
"""

import sys
from dataclasses import replace

import numpy as np
from tabulate import tabulate

from sclerobench.core.annotations import Sample
from sclerobench.stats.estimates import TAIL, differences, estimate
from sclerobench.stats.proportions import wilson
from sclerobench.tasks.identity.annotations import Identities, Sighting
from sclerobench.tasks.identity.pairing import draw_pairs
from sclerobench.tasks.identity.pairs import evaluate

FRAMES, FEATURES, THRESHOLD = 8, 12, 0.5
LEAST_COVERAGE = 0.92


def shoal(individuals):
    rows = [(str(owner), frame) for owner in range(individuals) for frame in range(FRAMES)]
    return Identities(
        samples=tuple(Sample(f"{name}_{frame}", specimen=name) for name, frame in rows),
        sightings=tuple(Sighting(name, "", frame) for name, frame in rows),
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


def main(studies=500):
    sizes, coverage = (10, 20, 60), {}
    for individuals in sizes:
        random, truth = np.random.default_rng(individuals), shoal(individuals)
        pairs = draw_pairs(truth)
        results = [study(random, truth, pairs) for _ in range(studies)]
        for name in results[0]:
            value, low, high = np.array([each[name] for each in results], dtype=float).T
            held = (low <= value.mean()) & (value.mean() <= high)
            coverage.setdefault(name, []).append(held.mean())
    header = ["Metric", *(f"{each} individuals" for each in sizes)]
    print(tabulate([[name, *row] for name, row in coverage.items()], header, "github", ".3f"))
    *ours, _ = coverage.values()
    return int(np.min(ours) < LEAST_COVERAGE)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
