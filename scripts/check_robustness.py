"""How a circuli model's F1 holds up when transects are resized, greyed, blurred or washed out.

The threshold stays the model's own. Boxes are mapped back to the original pixels and scored
against the unchanged truth. Exits with 1 if F1 falls by 0.03 or more.

Example: python scripts/check_robustness.py --data sscd-example ringnet
"""

import argparse
import sys

import numpy as np
from tabulate import tabulate

from sclerobench.benchmarks.data import load_data
from sclerobench.benchmarks.options import Options
from sclerobench.catalog.lookup import benchmark_card
from sclerobench.core.images import read_image
from sclerobench.core.opencv import cv2
from sclerobench.tasks.detection.annotations import Boxes
from sclerobench.tasks.detection.voc import evaluate
from sclerobench.zoo.pixels import with_channels
from sclerobench.zoo.sources import trained_source

LARGEST_FALL = 0.03
CHANGES = {
    "unchanged": lambda strip: strip,
    "shrunk to 0.7": lambda strip: cv2.resize(strip, None, None, 0.7, 0.7, cv2.INTER_AREA),
    "enlarged to 1.5": lambda strip: cv2.resize(strip, None, None, 1.5, 1.5, cv2.INTER_CUBIC),
    "greyed": lambda strip: with_channels(strip, 1),
    "blurred, sigma 1 px": lambda strip: cv2.GaussianBlur(strip, (0, 0), 1),
    "blurred, sigma 1.5 px": lambda strip: cv2.GaussianBlur(strip, (0, 0), 1.5),
    "contrast lowered to 0.3": lambda strip: (0.3 * strip + 0.7 * strip.mean()).astype(strip.dtype),
    "inverted": np.invert,
}


def f1_after_each_change(spec: str, truth: Boxes) -> list[float]:
    source = trained_source("circuli", spec)
    model = source.load()
    strips = [read_image(sample.path) for sample in truth.samples]
    values = []
    for change in CHANGES.values():
        changed = [change(strip) for strip in strips]
        found = model.predict(changed)
        boxes = [
            each.xyxy * np.tile(np.divide(before.shape[1::-1], after.shape[1::-1]), 2)
            for each, before, after in zip(found, strips, changed, strict=True)
        ]
        scores = [each.scores for each in found]
        predicted = Boxes.from_images(truth.samples, boxes, "circulus", scores)
        evidence = evaluate(truth, predicted, threshold=source.info.threshold)
        values.append(evidence.reduce(np.zeros(len(strips), int), np.ones((1, 1)))["f1"][0])
    return values


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", help="zoo names or checkpoints")
    parser.add_argument("--data", default="sscd-example")
    parser.add_argument("--split", default="test")
    given = parser.parse_args()
    truth = load_data(given.data, benchmark_card("circuli"), Options(), given.split).truth
    f1 = np.column_stack([f1_after_each_change(spec, truth) for spec in given.models])
    falls = (f1[0] - f1).max(axis=1)
    rows = [[name, *values, fall] for name, values, fall in zip(CHANGES, f1, falls, strict=True)]
    print(tabulate(rows, ["F1", *given.models, "largest fall"], floatfmt=".3f"))
    return int(not (falls < LARGEST_FALL).all())


if __name__ == "__main__":
    sys.exit(main())
