"""Truth and predictions from Python values."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from sclerobench.core.annotations import Annotations, Stated
from sclerobench.core.in_memory import DataFrame, PathLike
from sclerobench.tasks.task import task_named

Specimens = Mapping[str, str] | None


def boxes(by_image: Mapping[str, Any], specimens: Specimens = None) -> Annotations:
    """From each image's (n, 4) corners, or its (corners, scores), or (corners, scores, names).

    Corners are left, top, right and bottom, in pixels. Scores may be None for a person's marks.
    """
    return task_named("detection").from_mapping(by_image, specimens)


def masks(by_image: Mapping[str, ArrayLike], specimens: Specimens = None) -> Annotations:
    """From each image's (height, width) array: booleans, stored values, or probabilities."""
    return task_named("segmentation").from_mapping(by_image, specimens)


def labels(by_image: Mapping[str, Any], specimens: Specimens = None) -> Annotations:
    """From each image's class or age, or its mapping from each class to a probability."""
    return task_named("classification").from_mapping(by_image, specimens)


def labeller(marks: Annotations | PathLike | DataFrame) -> Stated:
    """State that these marks are a person's, as `labeller:PATH` does."""
    return Stated(marks, by_person=True)


def model(marks: Annotations | PathLike | DataFrame) -> Stated:
    """State that these marks are a model's although they have no scores, as `model:PATH` does."""
    return Stated(marks, by_person=False)
