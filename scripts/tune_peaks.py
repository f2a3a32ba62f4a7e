"""Tune the `peaks` baseline for F1 on simulated validation transects, and print the result.

It changes one setting at a time, starting from the back end's defaults, until no change helps.
"""

from functools import cache

import msgspec
import numpy as np

from sclerobench.catalog.lookup import dataset_card, model_card
from sclerobench.core.images import read_image
from sclerobench.datasets.card_data import simulated_dataset
from sclerobench.tasks.detection.annotations import Boxes
from sclerobench.tasks.detection.voc import evaluate
from sclerobench.zoo.backends.peaks import Peaks, load

CHOICES = {
    "smoothing": (0.3, 0.5, 0.75, 1.0, 1.3, 1.6),
    "slant_reach": (5.0, 8.0, 12.0, 18.0, 27.0),
    "margin": (2.0, 3.0, 4.0, 5.0, 6.0, 7.0),
    "company": (0.0, 0.5, 1.0, 1.5, 2.0, 3.0),
    "company_reach": (16.0, 32.0, 64.0, 128.0),
}


def main() -> None:
    truth = simulated_dataset(dataset_card("simulated-transects"), "val").truth
    strips = [read_image(sample.path) for sample in truth.samples]

    @cache
    def f1_and_threshold(model: Peaks) -> tuple[float, float]:
        boxes, scores, _ = zip(*model.predict(strips), strict=True)
        predicted = Boxes.from_images(truth.samples, boxes, "circulus", scores)
        threshold = evaluate(truth, predicted, threshold=0).best_threshold()
        evidence = evaluate(truth, predicted, threshold=threshold)
        return evidence.reduce(np.zeros(len(strips), int), np.ones((1, 1)))["f1"][0], threshold

    best, before = load(model_card("circuli", "peaks"), None), None
    while best != before:
        before = best
        for name, values in CHOICES.items():
            at = values.index(getattr(best, name))
            steps = values[max(at - 1, 0) : at + 2]
            trials = [msgspec.structs.replace(best, **{name: value}) for value in steps]
            best = max(trials, key=f1_and_threshold)
    f1, threshold = f1_and_threshold(best)
    print(f"# F1 {f1:.4f}\nthreshold: {threshold:.4f}\noptions: {msgspec.structs.asdict(best)}")


if __name__ == "__main__":
    main()
