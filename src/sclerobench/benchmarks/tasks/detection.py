"""A detector's output as boxes."""

from sclerobench.benchmarks.in_memory import boxes_of
from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array
from sclerobench.core.boxes import Boxes
from sclerobench.core.errors import InputError

EVALUATOR = "voc50"


def marks_of(sample: Sample, output: object, image: Array) -> Boxes:
    if not isinstance(output, tuple) or len(output) < 2 or output[1] is None:
        raise InputError("a detector must give (boxes, scores) for each image.")
    return boxes_of(sample, output)


def nothing(sample: Sample) -> Boxes:
    return boxes_of(sample, ([], []))
