"""The segmentation task."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sclerobench.catalog.cards import BenchmarkCard
from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError
from sclerobench.core.evidence import Evidence, Threshold
from sclerobench.datasets.outlines import as_masks
from sclerobench.tasks.segmentation.annotations import Masks, binarised
from sclerobench.tasks.task import Reading, Task


class Segmentation(Task[Masks, Masks]):
    name = "segmentation"
    evaluator = "boundary"
    convert_to, split_to = "coco", "masks"
    trivial_answer = "the same lines in the wrong places"
    unlisted_counts_as = "finding nothing there"

    def read_truth(self, path: Path, reading: Reading) -> Dataset:
        dataset = super().read_truth(path, reading)
        truth = as_masks(dataset.truth, path)
        labellers = {name: as_masks(each, path, truth) for name, each in dataset.labellers.items()}
        return replace(dataset, truth=truth, labellers=labellers)

    def read_marks(
        self, path: Path, reading: Reading, truth: Masks, *, by_person: bool = False
    ) -> Annotations:
        return as_masks(super().read_marks(path, reading, truth, by_person=by_person), path, truth)

    def from_memory(self, sample: Sample, given: Any) -> Masks:
        """Booleans and probabilities are stored as 0 to 255."""
        array = np.asarray(given)
        if array.ndim != 2:
            raise InputError("a mask must have shape (height, width).")
        if array.dtype.kind in "bf":
            # Resampling may overshoot by a rounding error.
            if not ((array >= -1e-3) & (array <= 1 + 1e-3)).all():
                raise InputError("a probability is NaN, or not between 0 and 1.")
            array = np.rint(array * 255.0).astype(np.uint8)
        return Masks(samples=(sample,), arrays=(array,))

    def from_output(self, sample: Sample, output: object) -> Masks:
        if not isinstance(output, np.ndarray) or output.shape[::-1] != sample.size:
            raise InputError("a segmenter must give an array of the image's height and width.")
        return self.from_memory(sample, output.astype(np.float32, copy=False))

    def nothing(self, sample: Sample) -> Masks:
        return Masks(samples=(sample,), arrays=(None,))

    def fit(
        self,
        truth: Masks,
        marks: Masks,
        benchmark: BenchmarkCard | None,
        name: str,
        *,
        from_model: bool,
    ) -> tuple[Masks, Masks]:
        for index, mask in enumerate(() if from_model else marks.arrays):
            label = truth.arrays[index]
            if mask is None or label is None or mask.shape != label.shape:
                continue
            drawn, counted = truth.boundaries(index)
            found = binarised(mask, None, counted)
            if drawn.any() and found[counted].mean() > 0.5 > 2 * found[drawn].mean():
                raise InputError(
                    f"{truth.samples[index].id}: the mask of {name} is mostly white, and dark on "
                    "the true lines. Boundaries are white lines on black, so invert it."
                )
        return truth, marks

    def check_result(
        self, truth: Masks, marks: Masks, evidence: Evidence, name: str, threshold: Threshold
    ) -> list[str]:
        counts = evidence.totals()
        if counts.get("tp") != 0 or not (counts.get("fp") and counts.get("fn")):
            return []
        return [
            f"No line of {name} is near a true line. Check that its masks belong to these images, "
            "and that they are not turned, mirrored or cropped."
        ]

    def takes_threshold(self, marks: Masks) -> bool:
        """Without one, a map of probabilities is cut by Otsu's rule."""
        return True

    def trivial_marks(self, truth: Masks, marks: Masks) -> list[Masks]:
        """Each map, turned upside down."""
        turned = (None if each is None else each[::-1, ::-1].copy() for each in marks.arrays)
        return [replace(marks, arrays=tuple(turned))]


TASK = Segmentation()
