"""How often the gate passes a model at the margin, and how often intervals cover the truth.

    python scripts/check_calibration.py [--studies 2000] [--only TEXT]

Prints the tables in docs/methods/statistics.md. All the data is simulated, and seeded.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from calibration_studies import Change, Classified, Foci, Population, Transects

from sclerobench.reports.document import Table, to_markdown
from sclerobench.stats.estimates import differences, estimate
from sclerobench.stats.verdicts import judge

MARGIN = 0.02
SIZES = (20, 40, 100)
ONE_IMAGE, SEVERAL_IMAGES = (partial(Classified, most_images=most) for most in (1, 4))
ONE_MARK = partial(Foci, most_images=1)


class Case(NamedTuple):
    title: str
    population: Callable[[Change], Population]
    change: Change
    metrics: tuple[str, ...]
    at_the_margin: bool = False
    """The change is sized to lose about 0.02, and the margin is then set to the exact loss."""


BOXES, ANSWERS = ("f1", "ap50"), ("accuracy",)
CASES = [
    Case("A little worse everywhere", Transects, Change(harder=0.17), BOXES, True),
    Case("A little worse, 1 image each", ONE_IMAGE, Change(harder=0.055), ANSWERS, True),
    Case("A little worse, 1-4 images each", SEVERAL_IMAGES, Change(harder=0.055), ANSWERS, True),
    Case("1 in 20 fails badly", Transects, Change(failing=0.74), ("f1",), True),
    Case("1 in 20 fails badly", Transects, Change(failing=0.39), ("ap50",), True),
    Case("1 in 20 fails badly, 1-4 images", SEVERAL_IMAGES, Change(failing=0.45), ANSWERS, True),
    Case("A little worse, 1 mark each", ONE_MARK, Change(harder=0.055), BOXES, True),
    Case("Just as good", Transects, Change(), BOXES),
    Case("Better by 0.01", Transects, Change(harder=-0.1), BOXES),
    Case("Worse by 0.06", Transects, Change(harder=0.44), BOXES),
    Case("Just as good, 1-4 images each", SEVERAL_IMAGES, Change(), ANSWERS),
    Case("Better by 0.05, 1-4 images each", SEVERAL_IMAGES, Change(harder=-0.2), ANSWERS),
]


def rates(case, population, size, studies, seed=2):
    """For each metric: its true loss, and the percent of studies with each of four outcomes."""
    *whole, _ = population.study(np.arange(population.size))
    gap, value = differences(*whole, None), estimate(whole[1], None)
    margins = {name: -gap[name].value if case.at_the_margin else MARGIN for name in case.metrics}
    random = np.random.default_rng([seed, size])
    seen = {name: [] for name in case.metrics}
    for _ in range(studies):
        baseline, candidate, specimens = population.study(random.choice(population.size, size))
        intervals = (
            (estimate(candidate, specimens), value),
            (differences(baseline, candidate, specimens), gap),
        )
        for check in judge(baseline, candidate, specimens, margins).checks:
            covered = [covers(found[check.metric], true[check.metric]) for found, true in intervals]
            seen[check.metric].append([check.outcome == "PASS", check.outcome == "FAIL", *covered])
    return {name: (-gap[name].value, 100 * np.mean(each, axis=0)) for name, each in seen.items()}


def covers(interval, truth):
    return interval.low is not None and interval.low <= truth.value <= interval.high


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000, help="for each case and size")
    parser.add_argument("--only", default="", help="run the cases with this in their title")
    options = parser.parse_args()
    rows = []
    for case in (each for each in CASES if options.only in each.title):
        population = case.population(case.change)
        # Power needs less precision than a rate that is held to a limit.
        studies = options.studies if case.at_the_margin else options.studies // 4
        by_size = [rates(case, population, size, studies) for size in SIZES]
        for name in case.metrics:
            percents = np.transpose([each[name][1] for each in by_size])
            cells = [" / ".join(f"{each:.1f}" for each in column) for column in percents]
            rows.append([case.title, name, f"{by_size[0][name][0]:z.3f}", *cells])
    header = ["Candidate", "Metric", "Loss", "PASS", "FAIL", "Covers value", "Covers difference"]
    print(f"Percent of studies, with {' / '.join(map(str, SIZES))} specimens.\n")
    print(to_markdown([Table(header, rows)]))


if __name__ == "__main__":
    main()
