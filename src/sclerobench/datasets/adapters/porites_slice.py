"""The whole slice of the colony that Rutterford et al. held out, after their training regions."""

from pathlib import Path

import numpy as np
from msgspec import structs

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array, Bools
from sclerobench.core.dataset import Dataset
from sclerobench.core.images import read_stored
from sclerobench.core.opencv import cv2
from sclerobench.datasets.adapters import porites
from sclerobench.tasks.segmentation.annotations import IGNORED, Masks, drawn_pixels

_COLONY, _SLICE = "RS0030", "RS0030_1_yz"
_WIDEST_BAND_PX = 64
_MARGIN_PX = 8
"""Room for a broad line on the outermost boundary, and less than the way to an untraced one."""


def read_dataset(path: Path) -> Dataset:
    """There is no validation split: the authors' comes from the test colony."""
    others = porites.read_dataset(path / "patches").where(lambda each: each.specimen != _COLONY)
    regions = others.truth_as(Masks)
    image = path / "slices" / f"{_SLICE}.tif"
    traced = drawn_pixels(read_stored(image.with_stem(f"{_SLICE}_label"))[..., 0], _SLICE)
    height, width = traced.shape
    test = Sample(_SLICE, image.name, size=(width, height), path=image, specimen=_COLONY)
    samples = (
        *(structs.replace(each, split="train") for each in regions.samples),
        structs.replace(test, split="test"),
    )
    arrays: list[Array] = [regions.boundaries(row)[0] for row in range(len(regions.samples))]
    arrays.append(np.where(_labelled_part(traced), traced, IGNORED))
    truth = Masks(
        samples=samples, arrays=tuple(x.astype(np.uint8) for x in arrays), ignore_value=IGNORED
    )
    return Dataset(name=path.name, truth=truth)


def _labelled_part(traced: Bools) -> Bools:
    """The traced lines and the bands between them. Most of the slice was never traced."""
    reach = _WIDEST_BAND_PX // 2
    near = _distance_to(traced) <= reach
    return _distance_to(~near) > reach - _MARGIN_PX


def _distance_to(pixels: Bools) -> Array:
    return cv2.distanceTransform((~pixels).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
