"""A segmenter's output as masks."""

import numpy as np

from sclerobench.benchmarks.in_memory import mask_of
from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.core.masks import Masks

EVALUATOR = "boundary"


def marks_of(sample: Sample, output: object, image: Array) -> Masks:
    if not isinstance(output, np.ndarray) or output.shape != image.shape[:2]:
        raise InputError("a segmenter must give an array of the image's height and width.")
    return mask_of(sample, output.astype(np.float32, copy=False))


def nothing(sample: Sample) -> Masks:
    return Masks(samples=(sample,), arrays=(None,))
