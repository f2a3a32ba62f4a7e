"""The segmentation task."""

from typing import Any

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError
from sclerobench.tasks.segmentation.annotations import Masks
from sclerobench.tasks.task import Task


class Segmentation(Task[Masks, Masks]):
    name = "segmentation"
    evaluator = "boundary"
    convert_to, split_to = "coco", "masks"
    unlisted_counts_as = "finding nothing there"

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

    def takes_threshold(self, marks: Masks) -> bool:
        """Without one, a map of probabilities is cut by Otsu's rule."""
        return True


TASK = Segmentation()
