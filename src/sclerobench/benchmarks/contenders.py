"""The one resolver: from anything that yields annotations to its entry."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from sclerobench.benchmarks import training
from sclerobench.benchmarks.data import DataOptions, folder_of
from sclerobench.benchmarks.entry import Entry, Kind
from sclerobench.benchmarks.exam import Exam, data_options
from sclerobench.benchmarks.predicting import predict
from sclerobench.benchmarks.records import is_record, read_runs
from sclerobench.catalog.cards import BenchmarkCard, ModelCard
from sclerobench.catalog.lookup import card_names, dataset_card, model_card
from sclerobench.core.annotations import Annotations
from sclerobench.core.boxes import Boxes
from sclerobench.core.errors import InputError, NotOnThisDataError, UnknownNameError, some_of
from sclerobench.core.files import existing
from sclerobench.core.labels import Labels
from sclerobench.core.provenance import ModelInfo
from sclerobench.datasets.reading import read_annotations
from sclerobench.zoo.model import Model, ModelSource
from sclerobench.zoo.resolve import file_source, trained_source
from sclerobench.zoo.sources import card_source, checkpoint_source, object_source


@dataclass(frozen=True)
class Stated:
    """Marks in memory or at a path, and whose they are."""

    marks: Annotations | str | os.PathLike[str]
    kind: Literal["labeller", "predictions"]


Contender = str | os.PathLike[str] | Annotations | Stated | Model

_PREFIXES: dict[str, Literal["labeller", "predictions"]] = {
    "labeller": "labeller",
    "model": "predictions",
}


def enter(
    contender: Contender, exam: Exam, *, may_train: bool = True, role_needed: bool = False
) -> Entry:
    """Run a model, or read marks that exist already.

    With `role_needed`, marks that could be a person's must be stated to be so, or not.
    """
    if isinstance(contender, str) and (
        parts := re.fullmatch(r"(labeller|model):([^:].*)", contender)
    ):
        contender = Stated(parts[2], _PREFIXES[parts[1]])
    if isinstance(contender, Stated):
        if contender.kind == "labeller":
            return _labeller(contender.marks, exam)
        return enter(contender.marks, exam, may_train=may_train)
    if isinstance(contender, Annotations):
        entry = Entry(kind="predictions", info=ModelInfo(name="predictions"), marks=contender)
        remedy = "bench.labeller(marks) for a person's, or bench.model(marks)"
    elif not isinstance(contender, str | os.PathLike):
        return _run(object_source(contender), exam)
    else:
        spec = os.fspath(contender)
        if source := file_source(exam.benchmark.name if exam.benchmark else None, spec):
            return _run(source, exam)
        if isinstance(contender, str) and (named := _named(spec, exam, may_train)):
            return named
        if is_record(path := existing(spec)):
            return _saved(path, exam)
        entry = _from_file(path, exam, "predictions")
        remedy = f"labeller:{spec} for a person's, or model:{spec}"
    marks = entry.marks
    if role_needed and isinstance(marks, Boxes) and len(marks) and not marks.has_scores:
        raise InputError(
            f"The marks of {entry.info.name} have no scores, so they may be a person's or a "
            f"model's. Write {remedy} for a model's."
        )
    return entry


def _named(name: str, exam: Exam, may_train: bool) -> Entry | None:
    benchmark = exam.benchmark
    models = card_names(ModelCard, benchmark.name) if benchmark else []
    if benchmark and name in models:
        return _zoo_model(benchmark, model_card(benchmark.name, name), exam, may_train)
    if exam.card and name in exam.card.published:
        entry = _from_file(folder_of(exam.card) / exam.card.published[name], exam, "published")
        return replace(entry, info=ModelInfo(name=name))
    if not re.fullmatch(r"[\w-]+", name) or Path(name).exists():
        return None
    cards = map(dataset_card, benchmark.datasets if benchmark else [])
    published = {each: card.name for card in cards for each in card.published}
    if name in published:
        raise NotOnThisDataError(f"{name} has predictions only on --data {published[name]}.")
    raise UnknownNameError("model or path", name, [*models, *published])


def _zoo_model(benchmark: BenchmarkCard, card: ModelCard, exam: Exam, may_train: bool) -> Entry:
    schedule, seed = exam.options.get("schedule"), exam.options.get("seed")
    asked = exam.options.get("cross_validate") or exam.options.get("folds") is not None
    in_folds = asked or (exam.card and exam.card.cross_validate)
    if not may_train:
        return _run(trained_source(benchmark.name, card.name), exam)
    if in_folds and card.schedules:
        init = training.shipped_weights(card)
        return training.cross_validate(
            training.Recipe.of(benchmark, card, schedule, seed, init), exam
        )
    data = training.first_use_data(benchmark, exam)
    if card.schedules and data != benchmark.training_data:
        recipe = training.Recipe.of(benchmark, card, schedule, seed, training.shipped_weights(card))
        return _run(checkpoint_source(training.weights_for(recipe, data, DataOptions())), exam)
    ready = card_source(card)
    if ready and not card.schedules:
        return _run(ready, exam)
    if ready and schedule in (None, ready.info.schedule) and seed in (None, ready.info.seed):
        return _run(ready, exam)
    recipe = training.Recipe.of(
        benchmark, card, schedule or (ready.info.schedule if ready else None), seed
    )
    weights = training.weights_for(recipe, data, DataOptions())
    return _run(checkpoint_source(weights), exam)


def _run(source: ModelSource, exam: Exam) -> Entry:
    return predict(source, exam.dataset, use_cache=not exam.options.get("no_cache"))


def _labeller(given: Annotations | str | os.PathLike[str], exam: Exam) -> Entry:
    dataset = exam.dataset
    if isinstance(given, Annotations):
        entry = Entry(kind="labeller", info=ModelInfo(name="labeller"), marks=given)
    elif (name := os.fspath(given)) in dataset.labellers:
        shown = f"simulated labeller {name}" if dataset.simulated else f"labeller {name}"
        entry = Entry(kind="labeller", info=ModelInfo(name=shown), marks=dataset.labellers[name])
    elif (path := Path(name).expanduser()).exists():
        entry = _from_file(path, exam, "labeller")
    else:
        raise NotOnThisDataError(
            f"{dataset.name} has no labeller '{name}' (it has: {some_of(dataset.labellers)}). "
            "Give the folder of that person's files."
        )
    if entry.marks.has_varied_scores:
        raise InputError(
            f"The marks of {entry.info.name} have scores, and a person gives none. If they are a "
            "model's, leave out 'labeller:'. If a person checked them all, remove the scores."
        )
    marks = replace(entry.marks, score=None) if isinstance(entry.marks, Boxes) else entry.marks
    marks = replace(marks, probability=None) if isinstance(marks, Labels) else marks
    return replace(entry, marks=marks, partial=True)


def _from_file(path: Path, exam: Exam, kind: Kind) -> Entry:
    given, truth = data_options(exam.options), exam.dataset.truth
    # The format of class labels may name the truth's column, which holds no predictions.
    usual = None if isinstance(truth, Labels) else given.format
    format = exam.options.get("predictions_format") or usual
    marks = read_annotations(path, format=format, images=given.images, like=truth)
    return Entry(kind=kind, info=ModelInfo(name=path.resolve().name), marks=marks)


def _saved(path: Path, exam: Exam) -> Entry:
    """Of a record's runs, the one that shares most images with this exam."""
    ids = {sample.id for sample in exam.dataset.samples}
    runs = read_runs(path)
    if not runs:
        raise InputError(f"{path} holds no run.")
    return max(runs, key=lambda run: len(ids.intersection(run.ids))).entry()
