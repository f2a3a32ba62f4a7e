"""The otoliths of `herring-otoliths` on plain black, since backgrounds betray their origin."""

import msgspec
import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.dataset import Dataset
from sclerobench.core.progress import track
from sclerobench.tasks.classification.crops import derived_images

_RECIPE = "otolith cut-out 1"
_CANVAS = (640, 384)
"""At half the photographs' scale, which is the same for all."""


def without_backgrounds(dataset: Dataset) -> Dataset:
    samples = []
    for sample in track(dataset.samples, "Removing backgrounds"):
        assert sample.path is not None
        (made,) = derived_images(sample.path, _RECIPE, 1, lambda image: [cut_out(image)])
        samples.append(msgspec.structs.replace(sample, path=made))
    return dataset.with_samples(samples)


def cut_out(image: Array) -> Array:
    """The largest bright object, grey and centred: colour, position and frame size are lost too."""
    from sclerobench.core.opencv import cv2

    grey = cv2.resize(
        cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA
    )
    otsu, _ = cv2.threshold(grey, 0, 255, cv2.THRESH_OTSU)
    # Below Otsu's level, which would take the thin, dim rim for background.
    bright = (grey > 0.7 * otsu + 0.3 * np.median(grey[grey <= otsu])).astype(np.uint8)
    bright = cv2.morphologyEx(bright, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    outline = max(
        cv2.findContours(bright, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea
    )
    mask = cv2.drawContours(np.zeros_like(grey), [outline], 0, (1,), cv2.FILLED)
    mask = cv2.morphologyEx(
        mask, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))
    )
    left, top, width, height = cv2.boundingRect(mask)
    shift = [[1, 0, (_CANVAS[0] - width) // 2 - left], [0, 1, (_CANVAS[1] - height) // 2 - top]]
    return cv2.warpAffine(grey * mask, np.array(shift, dtype=np.float64), _CANVAS)
