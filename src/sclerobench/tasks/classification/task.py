"""The classification task."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sclerobench.catalog.cards import BenchmarkCard, DatasetCard
from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError
from sclerobench.core.evidence import Evidence, Threshold
from sclerobench.datasets.readings import ReadingStore, SavedReading
from sclerobench.tasks.classification.ages import true_ages
from sclerobench.tasks.classification.annotations import (
    Labels,
    are_probabilities,
    class_key,
    class_name,
)
from sclerobench.tasks.classification.crops import cropped
from sclerobench.tasks.classification.folds import deal_folds, require_fold_classes, with_validation
from sclerobench.tasks.classification.readers import FORMATS, read_labels
from sclerobench.tasks.task import Reading, Rules, Task


class Classification(Task[Labels, Labels]):
    name = "classification"
    evaluator = "classification"
    formats = FORMATS

    def read_truth(self, path: Path, reading: Reading) -> Dataset:
        """From tables or class folders. In a file of boxes, each box becomes an image."""
        labelled = read_labels(path, reading.format, reading.images, None, reading.columns)
        return labelled or cropped(super().read_truth(path, reading))

    def read_marks(
        self, path: Path, reading: Reading, truth: Labels, *, by_person: bool = False
    ) -> Annotations:
        format, columns = reading.format, reading.columns
        labelled = read_labels(path, format, None, truth, columns, by_person=by_person)
        return (labelled or cropped(super().read_truth(path, reading._replace(images=None)))).truth

    def from_reading(self, store: ReadingStore, reading: SavedReading) -> Labels | None:
        if (age := reading.checked_age) is None:
            return None
        labels = Labels.from_names([store.sample_of(reading)], [str(age)])
        return replace(labels, ordered=True)

    def marks_format(self, truth_format: str | None) -> None:
        """The truth's format may name its column, which holds no predictions."""

    def prepare_truth(self, truth: Labels, rules: Rules) -> Labels:
        if rules.benchmark and rules.benchmark.evaluator == "ages" and rules.positive is None:
            true_ages(truth)  # Refuses other labels now, and not after a long training.
            return replace(truth, ordered=True)
        if truth.ordered and rules.benchmark and rules.benchmark.evaluator != "ages":
            raise InputError(
                f"This folder's readings give ages, which {rules.benchmark.name} cannot use. Give "
                "--data the table of classes itself, or add --format class-folders."
            )
        usual = (each.positive for each in (rules.card, rules.benchmark) if each and each.positive)
        fitting = (x for x in usual if truth.positive is None and truth.find(x) is not None)
        return truth.with_positive(rules.positive or next(fitting, None))

    def expected_samples(self, card: DatasetCard) -> int:
        return card.counts.crops or card.counts.samples

    def from_memory(self, sample: Sample, given: Any) -> Labels:
        if isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], Mapping):
            labels, name = self.from_memory(sample, given[1]), class_name(str(given[0]))
            if (label := labels.find(name)) is None:
                raise InputError(f"the class '{name}' is given, and has no probability.")
            return replace(labels, label=np.array([label]))
        if isinstance(given, str | int | float | np.number) and given == given:
            return Labels.from_names([sample], [class_name(str(given))])
        if not isinstance(given, Mapping) or not given:
            raise InputError("a classifier must give a class, or a probability for each class.")
        by_class = {class_name(str(name)): np.array([x], float) for name, x in given.items()}
        if len(set(map(class_key, by_class))) < len(given):
            raise InputError("two classes differ only in case or spaces.")
        if not are_probabilities(np.column_stack(list(by_class.values()))).all():
            raise InputError("the probabilities must lie from 0 to 1, and add up to 1.")
        return Labels.from_probabilities([sample], by_class)

    def nothing(self, sample: Sample) -> Labels:
        return Labels.from_names([sample], [None])

    def answers(self, marks: Labels) -> list[str | None]:
        return marks.names

    def check_result(
        self, truth: Labels, marks: Labels, evidence: Evidence, name: str, threshold: Threshold
    ) -> list[str]:
        right = evidence.outcomes().get("accuracy")
        if right is None or right.any() or not marks.counts.any():
            return []
        return [f"No answer of {name} is right. Check that its classes are not in another order."]

    def folds(self, dataset: Dataset, count: int) -> list[set[str]]:
        labels = dataset.truth_as(Labels)
        if not labels.ordered:
            require_fold_classes(labels, count)
        return deal_folds(labels, count)

    def join_folds(self, parts: Sequence[Labels]) -> Labels:
        """Each image keeps its fold, since two models' probabilities cannot be ranked together."""
        fold = np.repeat(np.arange(len(parts)), [len(part.samples) for part in parts])
        return replace(Labels.concatenate(parts), fold=fold)

    def for_training(self, dataset: Dataset, *, in_fold: bool) -> Dataset:
        if dataset.truth_as(Labels).ordered:
            return dataset  # Models of age measure their error on folds of their own.
        if in_fold or all(sample.split != "val" for sample in dataset.samples):
            dataset = with_validation(dataset)
        # Which class is called positive changes the scores, and nothing that is learnt.
        return replace(dataset, truth=replace(dataset.truth_as(Labels), positive=None))

    def classes(self, truth: Labels, benchmark: BenchmarkCard) -> Sequence[str]:
        return truth.classes


TASK = Classification()
