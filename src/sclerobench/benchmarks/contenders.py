"""The one resolver: from anything that yields annotations to its submission."""

import os
import re
from dataclasses import replace
from pathlib import Path

import msgspec

from sclerobench.benchmarks import train
from sclerobench.benchmarks.data import folder_of
from sclerobench.benchmarks.evaluation import Evaluation
from sclerobench.benchmarks.predict import predict
from sclerobench.benchmarks.records import Run, is_record, read_runs
from sclerobench.benchmarks.results import Kind, Submission
from sclerobench.catalog.cards import BenchmarkCard, ModelCard
from sclerobench.catalog.lookup import card_names, dataset_card, model_card
from sclerobench.core.annotations import Annotations, Stated
from sclerobench.core.errors import InputError, NotOnThisDataError, UnknownNameError, some_of
from sclerobench.core.files import existing
from sclerobench.core.provenance import ModelInfo
from sclerobench.tasks.task import Reading
from sclerobench.zoo.model import Model, ModelSource
from sclerobench.zoo.sources import (
    card_source,
    checkpoint_source,
    file_source,
    object_source,
    trained_source,
)

Contender = str | os.PathLike[str] | Annotations | Stated | Model | Run


def stated(contender: Contender) -> Contender:
    """With the prefix `labeller:` or `model:` taken as what it states."""
    parts = isinstance(contender, str) and re.fullmatch(r"(labeller|model):([^:].*)", contender)
    return Stated(parts[2], by_person=parts[1] == "labeller") if parts else contender


def files_of(contender: Contender) -> tuple[str, ...]:
    """The paths that it may name."""
    given = stated(contender)
    given = given.marks if isinstance(given, Stated) else given
    return tuple(os.fspath(given).split("::")) if isinstance(given, str | os.PathLike) else ()


def submit(
    contender: Contender,
    evaluation: Evaluation,
    *,
    may_train: bool = True,
    role_needed: bool = False,
) -> Submission:
    """Run a model, or read marks that exist already.

    With `role_needed`, marks that could be a person's are refused unless it is stated whose.
    """
    given = stated(contender)
    if not isinstance(given, Stated):
        found = _of_a_model(given, evaluation, may_train, role_needed)
    elif given.by_person:
        found = _of_a_person(given.marks, evaluation)
    else:
        found = _of_a_model(given.marks, evaluation, may_train, role_needed=False)
    return replace(found, sources=files_of(contender))


def _of_a_model(
    given: str | os.PathLike[str] | Annotations | Model | Run,
    evaluation: Evaluation,
    may_train: bool,
    role_needed: bool,
) -> Submission:
    if isinstance(given, Run):
        return given.submission()
    if isinstance(given, Annotations):
        found = Submission(kind="predictions", info=ModelInfo(name="predictions"), marks=given)
        remedy = "bench.labeller(marks) for a person's, or bench.model(marks)"
    elif not isinstance(given, str | os.PathLike):
        return _run(object_source(given), evaluation)
    else:
        spec, benchmark = os.fspath(given), evaluation.benchmark
        if source := file_source(benchmark.name if benchmark else None, spec):
            return _run(source, evaluation)
        if isinstance(given, str) and (named := _named(spec, evaluation, may_train)):
            return named
        if is_record(path := existing(spec)):
            return _recorded(path, evaluation)
        found = _from_file(path, evaluation, "predictions")
        remedy = f"labeller:{spec} for a person's, or model:{spec}"
    same_task = evaluation.task.name == found.marks.TASK
    if role_needed and same_task and evaluation.task.may_be_a_persons(found.marks):
        raise InputError(
            f"The marks of {found.info.name} have no scores, so they may be a person's or a "
            f"model's. Write {remedy} for a model's."
        )
    return found


def _of_a_person(given: str | os.PathLike[str] | Annotations, evaluation: Evaluation) -> Submission:
    dataset = evaluation.dataset
    if isinstance(given, Annotations):
        found = Submission(kind="labeller", info=ModelInfo(name="labeller"), marks=given)
    elif (name := os.fspath(given)) in dataset.labellers:
        info = ModelInfo(name=f"{'simulated ' * dataset.simulated}labeller {name}")
        found = Submission(kind="labeller", info=info, marks=dataset.labellers[name], labeller=name)
    elif (path := Path(name).expanduser()).exists():
        found = _from_file(path, evaluation, "labeller")
    else:
        raise NotOnThisDataError(
            f"{dataset.name} has no labeller '{name}' (it has: {some_of(dataset.labellers)}). "
            "Give the folder of that person's files."
        )
    if found.marks.has_varied_scores:
        raise InputError(
            f"The marks of {found.info.name} have scores, and a person gives none. If they are a "
            "model's, leave out 'labeller:'. If a person checked them all, remove the scores."
        )
    return replace(found, marks=found.marks.without_scores(), partial=True)


def _named(name: str, evaluation: Evaluation, may_train: bool) -> Submission | None:
    benchmark, card = evaluation.benchmark, evaluation.card
    models = card_names(ModelCard, benchmark.name) if benchmark else []
    if benchmark and name in models:
        if not may_train:
            return _run(trained_source(benchmark.name, name), evaluation)
        return _zoo_model(benchmark, model_card(benchmark.name, name), evaluation)
    if card and name in card.published:
        found = _from_file(folder_of(card) / card.published[name], evaluation, "published")
        return replace(found, info=ModelInfo(name=name))
    if not re.fullmatch(r"[\w-]+", name) or Path(name).exists():
        return None
    cards = map(dataset_card, benchmark.datasets if benchmark else [])
    published = {each: card.name for card in cards for each in card.published}
    if name in published:
        raise NotOnThisDataError(f"{name} has predictions only on --data {published[name]}.")
    raise UnknownNameError("model or path", name, [*models, *published])


def _zoo_model(benchmark: BenchmarkCard, card: ModelCard, evaluation: Evaluation) -> Submission:
    options, data_card = evaluation.options, evaluation.card
    schedule, seed, ready = options.schedule, options.seed, card_source(card)
    if ready and not card.schedules:
        return _run(ready, evaluation)
    asked = options.cross_validate or options.folds is not None
    in_folds = asked or (data_card and data_card.cross_validate)
    data = train.first_use_data(benchmark, evaluation)
    # A copy of the usual training data, known by its checksums, is that data.
    is_usual = data == benchmark.training_data or (
        data_card is not None and data_card.name == benchmark.training_data
    )
    # Where fine-tuning has a schedule of its own, that of the shipped weights asks for them.
    as_shipped = ready and schedule == ready.info.schedule and "finetune" in card.schedules
    if in_folds or not (is_usual or as_shipped):
        recipe = train.Recipe.of(benchmark, card, schedule, seed, train.shipped_weights(card))
        if in_folds:
            return _with_remarks(train.cross_validate(recipe, evaluation))
    elif ready and schedule in (None, ready.info.schedule) and seed in (None, ready.info.seed):
        return _run(ready, evaluation)
    else:
        schedule = schedule or (ready.info.schedule if ready else None)
        recipe = train.Recipe.of(benchmark, card, schedule, seed)
        data = data if is_usual else benchmark.training_data
    return _run(checkpoint_source(train.weights_for(recipe, data)), evaluation)


def _run(source: ModelSource, evaluation: Evaluation) -> Submission:
    found = predict(source, evaluation.dataset, use_cache=not evaluation.options.no_cache)
    if not evaluation.trusts_threshold_of(found.info):
        found = replace(found, info=msgspec.structs.replace(found.info, threshold=None))
    return _with_remarks(found)


def _with_remarks(found: Submission) -> Submission:
    """A model whose training failed is still scored, and its result says so."""
    if (check := found.info.check) is None or not check.is_warning:
        return found
    return replace(found, marks=found.marks.with_notices(check.sentence(found.info.name)))


def _from_file(path: Path, evaluation: Evaluation, kind: Kind) -> Submission:
    task, options = evaluation.task, evaluation.options
    format = options.predictions_format or task.marks_format(options.format)
    reading = Reading(format, options.images, options.predictions_columns)
    marks = task.read_marks(path, reading, evaluation.dataset.truth, by_person=kind == "labeller")
    return Submission(kind=kind, info=ModelInfo(name=path.resolve().name), marks=marks)


def _recorded(path: Path, evaluation: Evaluation) -> Submission:
    """Of a record's runs, the one on these images."""
    ids = {sample.id for sample in evaluation.dataset.samples}
    runs = read_runs(path)
    if not runs:
        raise InputError(f"{path} holds no run.")
    shared = [len(ids.intersection(run.ids)) for run in runs]
    best = [run for run, count in zip(runs, shared, strict=True) if count == max(shared)]
    if max(shared) and len({run.label for run in best}) > 1:
        raise InputError(
            f"{path} holds several runs on these images: {some_of(run.label for run in best)}. "
            "Give --save a folder, which gets a file for each run, and name one of those."
        )
    return best[0].submission()
