"""Boxes as images of their own, each labelled with its box's class."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, counted
from sclerobench.core.files import hash_bytes, hash_file, write_file
from sclerobench.core.images import Size, png_bytes, read_image
from sclerobench.core.progress import track
from sclerobench.core.settings import cache_folder
from sclerobench.tasks.classification.annotations import Labels
from sclerobench.tasks.classification.label_tables import not_found
from sclerobench.tasks.detection.annotations import Boxes

ENLARGEMENT = 1.1
"""Of a box about its centre, as in Ienaga et al. 2021."""


def crop_bounds(xyxy: ArrayLike, shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    """The enlarged box in whole pixels, inside an image of this shape."""
    corners = np.asarray(xyxy, dtype=np.float64).reshape(2, 2)
    half = (corners[1] - corners[0]) * ENLARGEMENT / 2
    enlarged = np.rint(corners.mean(axis=0) + np.array([-half, half]))
    left, top, right, bottom = np.clip(enlarged, 0, shape[1::-1]).astype(int).ravel().tolist()
    return left, top, right, bottom


def crop(image: Array, xyxy: ArrayLike) -> Array:
    left, top, right, bottom = crop_bounds(xyxy, image.shape)
    if right <= left or bottom <= top:
        raise InputError("a box has no area inside the image. Run `bench data audit`.")
    return image[top:bottom, left:right]


def derived_images(
    source: Path,
    recipe: str | bytes,
    count: int,
    make: Callable[[Array], Iterable[Array]],
    labelled_as: Size | None = None,
) -> list[Path]:
    """Images made from one file, which the cache keeps by that file's bytes and the recipe."""
    key = hash_bytes(hash_file(source), recipe, str(labelled_as))
    paths = [cache_folder() / "derived" / key[:2] / f"{key}-{n}.png" for n in range(count)]
    if all(path.exists() for path in paths):
        return paths
    for path, pixels in zip(paths, make(read_image(source, labelled_as=labelled_as)), strict=True):
        write_file(path, png_bytes(pixels), overwrite=True)
    return paths


def cropped(dataset: Dataset) -> Dataset:
    """A sample for each box, named `<image>_<number>`, with the image as its `photograph`."""
    boxes = dataset.truth
    if not isinstance(boxes, Boxes):
        return dataset
    flags = [each for each in (boxes.ignore, boxes.crowd) if each is not None and each.any()]
    if flags:
        skipped = np.logical_or.reduce(flags)
        notice = (
            f"Left out {counted(int(skipped.sum()), 'box', 'boxes')} marked difficult or crowd."
        )
        boxes = boxes.rows(~skipped).with_notices(notice)
    samples, names = [], []
    for sample, rows in track(
        list(zip(boxes.samples, boxes.rows_by_sample(), strict=True)), "Cropping"
    ):
        for number, path in enumerate(_crop_files(sample, boxes.xyxy[rows]), 1):
            name = f"{sample.id}_{number}"
            strata = sample.strata | {"photograph": sample.id}
            samples.append(
                msgspec.structs.replace(
                    sample,
                    id=name,
                    file=f"{name}.png",
                    key=None,
                    size=None,
                    path=path,
                    strata=strata,
                )
            )
        names += [str(boxes.classes[label]) for label in boxes.label[rows]]
    labels = Labels.from_names(samples, names).with_notices(
        *boxes.notices, *not_found(boxes.samples)
    )
    return replace(dataset, truth=labels, labellers={})


def _crop_files(sample: Sample, corners: Array) -> list[Path] | list[None]:
    if sample.path is None or not len(corners):
        return [None] * len(corners)
    try:
        return derived_images(
            sample.path,
            corners.tobytes(),
            len(corners),
            lambda image: (crop(image, box) for box in corners),
            sample.size,
        )
    except InputError as error:
        raise InputError(f"{sample.id}: {error}") from error
