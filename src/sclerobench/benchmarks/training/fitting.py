"""One training, from its data to a finished checkpoint in the cache."""

import shutil
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import msgspec

from sclerobench.benchmarks.entry import Entry
from sclerobench.benchmarks.exam import Exam
from sclerobench.benchmarks.leakage import describe_training
from sclerobench.benchmarks.predicting import predict
from sclerobench.benchmarks.scoring import align_entry
from sclerobench.benchmarks.training.recipe import Recipe
from sclerobench.catalog.cards import ModelCard
from sclerobench.catalog.code import named_module
from sclerobench.catalog.lookup import evaluator_card
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, counted
from sclerobench.core.folders import locked
from sclerobench.core.labels import Labels
from sclerobench.core.progress import notify
from sclerobench.core.provenance import ModelInfo
from sclerobench.zoo.checkpoints import read_info, write_with_info
from sclerobench.zoo.job import TrainingJob
from sclerobench.zoo.sources import checkpoint_source


def best_threshold(exam: Exam, entry: Entry) -> float | None:
    """The threshold with the highest F1 on this exam, which must be of validation data."""
    truth, marks, _ = align_entry(exam, entry)
    return exam.evaluate(truth, marks, None).best_threshold()


def train_once(recipe: Recipe, training: Dataset, validation: Dataset | None, path: Path) -> Path:
    if training.truth.has_scores:
        raise InputError(
            f"The labels of {training.name} carry scores, so they are a model's own output. "
            "Review them, and train on a copy with no scores."
        )
    with locked(path):
        if not path.exists():
            _train(recipe, training, validation, path)
    return path


def _train(recipe: Recipe, training: Dataset, validation: Dataset | None, path: Path) -> None:
    images = counted(len(training.samples), f"{'simulated ' * training.simulated}image")
    notify(
        f"Training {recipe.card.name} ({recipe.schedule} schedule, seed {recipe.seed}) on {images} "
        f"of {training.name}{f', starting from {recipe.init.name}' if recipe.init else ''}. "
        "It resumes if interrupted, and the weights are cached."
    )
    earlier = read_info(recipe.init) if recipe.init else ModelInfo(name="", trained_on=())
    seen = [describe_training(part) for part in (training, validation) if part]
    info = ModelInfo(
        name=recipe.card.name,
        benchmark=recipe.benchmark.name,
        schedule=recipe.schedule,
        seed=recipe.seed,
        pretraining=earlier.pretraining or recipe.card.pretraining.get(recipe.schedule),
        threshold=earlier.threshold,
        trained_on=(*(earlier.trained_on or ()), *seen),
    )
    work = path.with_suffix(".work")
    trained = work / "trained.safetensors"
    if not trained.exists():
        work.mkdir(exist_ok=True)
        truth = training.truth
        job = TrainingJob(
            card=recipe.card,
            training=training,
            validation=validation,
            classes=truth.classes if isinstance(truth, Labels) else recipe.benchmark.classes,
            schedule=recipe.schedule,
            seed=recipe.seed,
            work_dir=work,
            out=trained,
            info=info,
            init=recipe.init,
        )
        _trainer(recipe.card)(job)
    # A map is cut by the protocol's own rule, and a classifier chooses its own answer.
    if validation and recipe.benchmark.task not in ("segmentation", "classification"):
        source = checkpoint_source(trained)
        evaluator = evaluator_card(recipe.benchmark.evaluator)
        exam = Exam(benchmark=recipe.benchmark, evaluator=evaluator, dataset=validation, card=None)
        threshold = best_threshold(exam, predict(source, validation))
        final = msgspec.structs.replace(source.info, threshold=threshold or earlier.threshold)
        write_with_info(trained, path, final)
    else:
        trained.replace(path)
    shutil.rmtree(work)


def _trainer(card: ModelCard) -> Callable[[TrainingJob], None]:
    """The one training loop, unless the back end has a `train` of its own."""
    backend = named_module("zoo.backends", card.backend)
    if not hasattr(backend, "train"):
        backend = import_module("sclerobench.zoo.training")  # Imports torch.
    trainer: Callable[[TrainingJob], None] = backend.train
    return trainer
