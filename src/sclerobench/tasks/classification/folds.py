"""Folds of labelled images that keep each specimen whole and each class's share even."""

from collections.abc import Sequence

import msgspec
import numpy as np

from sclerobench.core.arrays import Floats, Ints
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, counted
from sclerobench.core.files import hash_bytes
from sclerobench.tasks.classification.annotations import Labels

INNER_FOLDS = 4
"""Three parts to train on and one to validate: 27:9:4 within ten folds, as in the egg paper."""
_FEWEST_SPECIMENS = 3


def fold_numbers(label: Ints, specimens: Sequence[str], folds: int) -> Ints:
    """Each sample's fold. Neither the order of the samples nor any library's version moves it."""
    names, specimen = np.unique(specimens, return_inverse=True)
    counts = np.zeros((len(names), label.max() + 1))
    np.add.at(counts, (specimen, label), 1)
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    filled, fold_of = np.zeros((folds, counts.shape[1])), np.zeros(len(names), dtype=np.int64)
    # Those that hold most of a class go first, while there is still room to even them out.
    for each in sorted(
        range(len(names)), key=lambda i: (-shares[i].max(), hash_bytes(str(names[i])))
    ):
        crowding = (filled * shares[each]).sum(axis=1).round(14)
        fold_of[each] = np.lexsort((filled.sum(axis=1).round(14), crowding))[0]
        filled[fold_of[each]] += shares[each]
    return fold_of[specimen]


def age_fold_numbers(ages: Floats, specimens: Sequence[str], folds: int) -> Ints:
    """The same for ages. The fish take turns from the youngest, so each fold spans the ages."""
    names, first, specimen = np.unique(specimens, return_index=True, return_inverse=True)
    order = np.lexsort((np.array([hash_bytes(str(name)) for name in names]), ages[first]))
    return np.asarray(np.argsort(order)[specimen] % folds)


def deal_folds(labels: Labels, folds: int) -> list[set[str]]:
    """The specimens of each fold."""
    specimens = specimens_of(labels)
    if labels.ordered:
        numbers = age_fold_numbers(np.array(labels.classes, float)[labels.label], specimens, folds)
    else:
        numbers = fold_numbers(labels.label, specimens, folds)
    return [{specimens[row] for row in np.flatnonzero(numbers == fold)} for fold in range(folds)]


def require_fold_classes(labels: Labels, folds: int) -> None:
    """Each class must reach training, validation and test, and have an image a fold."""
    specimens = np.array(specimens_of(labels))
    for index in np.flatnonzero(labels.counts):
        name, images = labels.classes[index], int(labels.counts[index])
        if (sources := len(set(specimens[labels.label == index]))) < _FEWEST_SPECIMENS:
            raise InputError(
                f"The class '{name}' is too small for folds: it has {counted(sources, 'specimen')} "
                f"and needs {_FEWEST_SPECIMENS}. Label more, or merge it with another class."
            )
        if images < folds:
            raise InputError(
                f"The class '{name}' is too small for {folds} folds: it has "
                f"{counted(images, 'image')}. Label more, or pass --folds {images}."
            )


def with_validation(dataset: Dataset) -> Dataset:
    """Mark a stratified quarter of the specimens as 'val', and the rest as 'train'."""
    rows = [i for i, each in enumerate(dataset.samples) if each.split != "test"]
    labels = dataset.truth_as(Labels).select(rows)
    present = np.flatnonzero(labels.counts)
    if len(present) < 2:
        raise InputError(f"Training needs two classes, and {dataset.name} has {len(present)}.")
    numbers = fold_numbers(labels.label, specimens_of(labels), INNER_FOLDS)

    def lacking(fold: int) -> tuple[int, int]:
        """The classes that training would go without, and those that validation would."""
        training, validation = labels.label[numbers != fold], labels.label[numbers == fold]
        return len(np.setdiff1d(present, training)), len(np.setdiff1d(present, validation))

    fold = min(np.unique(numbers).tolist(), key=lacking)
    if len(lost := np.setdiff1d(present, labels.label[numbers != fold])):
        raise InputError(
            f"The class '{labels.classes[lost[0]]}' has too few specimens to train on and "
            "validate with. Label more, or merge it with another class."
        )
    samples = list(dataset.samples)
    for row, number in zip(rows, numbers, strict=True):
        split = "val" if number == fold else "train"
        samples[row] = msgspec.structs.replace(samples[row], split=split)
    return dataset.with_samples(samples)


def specimens_of(labels: Labels) -> list[str]:
    if any(sample.specimen is None for sample in labels.samples):
        raise InputError(
            "Training must keep each specimen on one side of a split. Say which images share one "
            "with --specimen: a column, a regular expression, or 'image' if none do."
        )
    return [str(sample.specimen) for sample in labels.samples]
