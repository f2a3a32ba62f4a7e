"""Arrays in memory as annotations and images."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sclerobench.benchmarks.tasks import classification
from sclerobench.core.annotations import Sample
from sclerobench.core.boxes import Boxes, Category
from sclerobench.core.errors import InputError
from sclerobench.core.labels import Labels
from sclerobench.core.masks import Masks
from sclerobench.core.naming import without_image_suffix


def boxes(by_image: Mapping[str, Any], specimens: Mapping[str, str] | None = None) -> Boxes:
    """From each image's (n, 4) corners, or its (corners, scores), or (corners, scores, names).

    Corners are left, top, right and bottom, in pixels. Scores may be None for a person's marks.
    """
    parts = [boxes_of(sample, by_image[key]) for key, sample in _samples(by_image, specimens)]
    if len({part.score is None for part in parts if len(part)}) > 1:
        raise InputError("Some images' boxes have scores and others have none.")
    joined = Boxes.concatenate(parts)
    scored = any(part.score is not None for part in parts if len(part))
    return joined if scored else replace(joined, score=None)


def masks(by_image: Mapping[str, ArrayLike], specimens: Mapping[str, str] | None = None) -> Masks:
    """From each image's (height, width) array: booleans, stored values, or probabilities."""
    parts = [mask_of(sample, by_image[key]) for key, sample in _samples(by_image, specimens)]
    return Masks.concatenate(parts)


def labels(by_image: Mapping[str, Any], specimens: Mapping[str, str] | None = None) -> Labels:
    """From each image's class or age, or its mapping from each class to a probability."""
    parts = []
    for key, sample in _samples(by_image, specimens):
        try:
            parts.append(classification.marks_of(sample, by_image[key]))
        except InputError as error:
            raise InputError(f"{key}: {error}") from error
    if len({part.has_scores for part in parts}) > 1:
        raise InputError("Some images have probabilities and others have none.")
    return Labels.concatenate(parts)


@contextmanager
def image_files(by_image: Mapping[str, ArrayLike]) -> Iterator[Path]:
    """A temporary folder of these images, so that they take the same path as files do."""
    import tifffile

    with TemporaryDirectory() as folder:
        for name, given in by_image.items():
            pixels, path = np.asarray(given), Path(folder, f"{without_image_suffix(name)}.tif")
            if path.parent != Path(folder) or pixels.dtype not in (np.uint8, np.uint16):
                raise InputError(f"{name}: give 8- or 16-bit pixels, under a name with no folder.")
            tifffile.imwrite(path, pixels)
        yield Path(folder)


def _samples(
    by_image: Mapping[str, Any], specimens: Mapping[str, str] | None
) -> list[tuple[str, Sample]]:
    if not by_image:
        raise InputError("There are no images. Give a mapping from each image's name to its marks.")
    known = {key: str(specimen) for key, specimen in (specimens or {}).items()}
    return [
        (key, Sample(without_image_suffix(str(key)), file=str(key), specimen=known.get(key)))
        for key in by_image
    ]


def boxes_of(sample: Sample, given: Any) -> Boxes:
    """One image's boxes, checked."""
    corners, scores, names = (*given, None)[:3] if isinstance(given, tuple) else (given, None, None)
    xyxy = np.asarray(corners, dtype=np.float64)
    count = len(xyxy) if xyxy.ndim else -1
    if (count and xyxy.shape != (count, 4)) or any(
        each is not None and np.shape(each) != (count,) for each in (scores, names)
    ):
        raise InputError(f"{sample.id}: boxes must have shape (n, 4), with n scores and n names.")
    made = Boxes.from_images(
        [sample], [xyxy], "", None if scores is None else [np.asarray(scores, float)]
    )
    if not all(np.isfinite(each).all() for each in made.columns().values()):
        raise InputError(f"{sample.id}: a coordinate or a score is NaN or infinite.")
    if (made.xyxy[:, 2:] < made.xyxy[:, :2]).any():
        raise InputError(f"{sample.id}: a box has a negative size; give left, top, right, bottom.")
    if names is None:
        return replace(made, classes=(Category(),))
    classes, label = np.unique(np.asarray(names, dtype=str), return_inverse=True)
    return replace(made, classes=tuple(Category(str(name)) for name in classes), label=label)


def mask_of(sample: Sample, given: ArrayLike) -> Masks:
    """One image's mask, checked. Booleans and probabilities are stored as 0 to 255."""
    array = np.asarray(given)
    if array.ndim != 2:
        raise InputError(f"{sample.id}: a mask must have shape (height, width).")
    if array.dtype.kind in "bf":
        # Resampling may overshoot by a rounding error.
        if not ((array >= -1e-3) & (array <= 1 + 1e-3)).all():
            raise InputError(f"{sample.id}: a probability is NaN, or not between 0 and 1.")
        array = np.rint(array * 255.0).astype(np.uint8)
    return Masks(samples=(sample,), arrays=(array,))
