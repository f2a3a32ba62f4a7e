"""A classifier's output as labels."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.core.labels import Labels, are_probabilities, class_key, class_name

EVALUATOR = "classification"


def marks_of(sample: Sample, output: object, image: Array | None = None) -> Labels:
    if isinstance(output, tuple) and len(output) == 2 and isinstance(output[1], Mapping):
        labels, name = marks_of(sample, output[1]), class_name(str(output[0]))
        if (label := labels.find(name)) is None:
            raise InputError(f"the class '{name}' is given, and has no probability.")
        return replace(labels, label=np.array([label]))
    if isinstance(output, str | int | float | np.number) and output == output:
        return Labels.from_names([sample], [class_name(str(output))])
    if not isinstance(output, Mapping) or not output:
        raise InputError("a classifier must give a class, or a probability for each class.")
    by_class = {class_name(str(name)): np.array([value], float) for name, value in output.items()}
    if len(set(map(class_key, by_class))) < len(output):
        raise InputError("two classes differ only in case or spaces.")
    if not are_probabilities(np.column_stack(list(by_class.values()))).all():
        raise InputError("the probabilities must lie from 0 to 1, and add up to 1.")
    return Labels.from_probabilities([sample], by_class)


def nothing(sample: Sample) -> Labels:
    return Labels.from_names([sample], [None])
