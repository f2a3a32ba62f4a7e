"""Training a zoo model: on the user's data, on first use, or once for each fold."""

import shutil
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import median, median_low
from typing import Self, get_args

import msgspec

from sclerobench.benchmarks.data import card_of, folder_of, load_data
from sclerobench.benchmarks.evaluation import Evaluation
from sclerobench.benchmarks.leakage import check_recorded, describe_training
from sclerobench.benchmarks.options import Data, Options
from sclerobench.benchmarks.predict import predict
from sclerobench.benchmarks.results import Submission
from sclerobench.benchmarks.training_check import concluded
from sclerobench.catalog.cards import BenchmarkCard, ModelCard
from sclerobench.catalog.lookup import (
    all_cards,
    benchmark_card,
    card_folder,
    dataset_card,
    model_card,
    named_module,
)
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import (
    InputError,
    TrainingFailedError,
    UnknownNameError,
    counted,
)
from sclerobench.core.files import (
    already_there,
    existing,
    hash_bytes,
    replacing,
    require_apart,
    write_file,
)
from sclerobench.core.progress import notify
from sclerobench.core.provenance import ModelInfo, Outcome
from sclerobench.core.settings import locked
from sclerobench.core.workers import spread
from sclerobench.datasets.card_data import simulation_key
from sclerobench.datasets.splits import inseparable
from sclerobench.tasks.task import task_of
from sclerobench.zoo.checkpoints import read_info, write_with_info
from sclerobench.zoo.curves import curves_of, plot_curves
from sclerobench.zoo.model import TrainingJob
from sclerobench.zoo.sources import cached_weights, checkpoint_source


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Everything that settles a training, apart from its data."""

    benchmark: BenchmarkCard
    card: ModelCard
    schedule: str
    seed: int
    init: Path | None = None
    """A checkpoint to start from."""

    @classmethod
    def of(
        cls,
        benchmark: BenchmarkCard,
        card: ModelCard,
        schedule: str | None,
        seed: int | None,
        init: Path | None = None,
    ) -> Self:
        if not card.schedules:
            raise InputError(f"{card.name} does not train. Use it as it is, with `bench run`.")
        schedule = schedule or ("finetune" if init and "finetune" in card.schedules else "quick")
        if schedule not in card.schedules:
            raise UnknownNameError(f"schedule of {card.name}", schedule, card.schedules)
        return cls(benchmark=benchmark, card=card, schedule=schedule, seed=seed or 0, init=init)

    def cached(self, data_key: str = "") -> Path:
        """Its place in the cache. With no key, the data is the benchmark's own simulator's."""
        path = cached_weights(self.card, self.schedule, self.seed)
        if not (data_key or self.init):
            return path
        key = hash_bytes(data_key, read_info(self.init).weights_hash or "" if self.init else "")
        return path.with_stem(f"{path.stem}-{key}")


def train(
    benchmark: str,
    model: str | None,
    out: Path,
    data: Data | None,
    options: Options,
    *,
    init: str | None = None,
    leave_out: Collection[str] = (),
    overwrite: bool = False,
    keep_failed: bool = False,
) -> Path:
    """Train a zoo model and write its checkpoint and curves into the folder `out`.

    On `data`, a model that ships weights starts from them, unless `init` is another
    checkpoint or 'scratch'.
    """
    card = benchmark_card(benchmark)
    chosen = model_card(benchmark, model or card.recommended)
    destination = out / f"{chosen.name}.safetensors"
    start = shipped_weights(chosen) if data is not None else None
    if init is not None:
        start = None if init == "scratch" else existing(init)
    require_apart(destination, start)
    if destination.exists() and not overwrite:
        raise already_there(destination)
    recipe = Recipe.of(card, chosen, options.schedule, options.seed, start)
    out.mkdir(parents=True, exist_ok=True)
    weights = weights_for(recipe, card.training_data if data is None else data, options, leave_out)
    check = read_info(weights).check
    if check and check.is_failure and not keep_failed:
        # Under another name, so that an earlier checkpoint keeps its own curves.
        plot = _copy_curves(weights, destination.with_suffix(".failed.safetensors"))
        raise TrainingFailedError(
            f"{check.sentence(chosen.name)} No checkpoint was written. Check that each label "
            "belongs to its image, label more specimens, or try another model or schedule."
            + (f" The curves are in {plot}." if plot else ""),
            check,
        )
    _copy_curves(weights, destination)
    with replacing(destination) as temporary:
        shutil.copyfile(weights, temporary)
    if check:
        notify(check.sentence(chosen.name))
    if data is not None and chosen.origin != "baseline":
        _try_controls(recipe, data, options, leave_out)
    return destination


def _copy_curves(weights: Path, destination: Path) -> Path | None:
    """Returns the plot, if the model has curves."""
    if not curves_of(weights).exists():
        return None
    table, plot = curves_of(destination), curves_of(destination).with_suffix(".png")
    write_file(table, curves_of(weights).read_bytes(), overwrite=True)
    write_file(plot, plot_curves(table, destination.stem), overwrite=True)
    return plot


def _try_controls(recipe: Recipe, data: Data, options: Options, leave_out: Collection[str]) -> None:
    """Those that need a download are tried only beside a model that needed one too."""
    for card in all_cards(ModelCard, recipe.benchmark.name):
        if not card.control or (card.pretraining and not recipe.card.pretraining):
            continue
        control = Recipe.of(recipe.benchmark, card, None, 0)
        if check := read_info(weights_for(control, data, options, leave_out)).check:
            notify(check.sentence(card.name))


def shipped_weights(card: ModelCard) -> Path | None:
    return card_folder(card) / card.weights if card.weights else None


def first_use_data(benchmark: BenchmarkCard, evaluation: Evaluation) -> Data:
    """What a zoo model trains on before it is scored, where that is not cross-validated."""
    if (card := evaluation.card) is None or not card.own_training:
        return benchmark.training_data
    # A copy that was recognised by its checksums is known by its path, and not by its name.
    return folder_of(card) if card.folder != dataset_card(card.name).folder else card.name


def weights_for(
    recipe: Recipe, data: Data, options: Options | None = None, leave_out: Collection[str] = ()
) -> Path:
    """The checkpoint of this recipe on this data, trained now unless it is in the cache."""
    load = partial(load_data, data, recipe.benchmark, options or Options())
    card = card_of(data)
    if card and card.simulator and not leave_out:
        usual = card.name == recipe.benchmark.training_data
        path = recipe.cached("" if usual else simulation_key(card))
        if path.exists():
            return path
        _trainer(recipe.card)  # A library that is missing shows now, and not after simulating.
        return _trained(recipe, load("train"), load("val"), path)
    dataset = load("train")
    has_splits = any(sample.split for sample in dataset.samples)
    dataset = _with_test_specimens(dataset, set(leave_out))
    _require_unseen(recipe, dataset)
    joined = {} if any(each.split == "val" for each in dataset.samples) else inseparable(dataset)
    dataset = _with_validation(dataset, joined, in_fold=bool(leave_out) and not has_splits)
    _require_no_leak(dataset)
    return _trained_on_splits(recipe, dataset)


def cross_validate(recipe: Recipe, evaluation: Evaluation) -> Submission:
    """Mark each specimen with a model that was trained on the others."""
    dataset, joined = evaluation.dataset, inseparable(evaluation.dataset)
    grouped = replace(evaluation, dataset=dataset.with_specimens_renamed(joined))
    folds = [
        fold | {each for each, leader in joined.items() if leader in fold}
        for fold in folds_of(recipe.benchmark, grouped)
    ]
    checkpoints = list(spread(partial(_weights_of_fold, recipe, dataset, joined), folds))
    parts = []
    for fold, (held_out, weights) in enumerate(zip(folds, checkpoints, strict=True), 1):
        source, test = checkpoint_source(weights), dataset.of_specimens(held_out)
        if (leakage := check_recorded(test, source.info.trained_on)).status == "found":
            raise InputError(f"Fold {fold} is not held out: {leakage.detail}.")
        parts.append(predict(source, test, use_cache=not evaluation.options.no_cache))
    weights_hash = hash_bytes(*(part.info.weights_hash or "" for part in parts))
    thresholds = [part.info.threshold for part in parts if part.info.threshold is not None]
    common, task = median_low(thresholds) if thresholds else None, evaluation.task
    marks = [
        part.marks
        if common is None or part.info.threshold is None
        else task.moved_threshold(part.marks, part.info.threshold, common)
        for part in parts
    ]
    # The middle fold speaks for all, since one fold in ten may well fail by chance.
    checks = sorted(
        (part.info.check for part in parts if part.info.check),
        key=lambda x: (get_args(Outcome).index(x.outcome), x.value),
    )
    check = checks[(len(checks) - 1) // 2] if checks else None
    return replace(
        parts[0],
        info=msgspec.structs.replace(
            parts[0].info, weights_hash=weights_hash, threshold=common, check=check
        ),
        marks=task.join_folds(marks),
        cross_validated=True,
        seconds_per_image=median(part.seconds_per_image or 0.0 for part in parts),
        failures={name: why for part in parts for name, why in part.failures.items()},
    )


def folds_of(benchmark: BenchmarkCard, evaluation: Evaluation) -> list[set[str]]:
    specimens, asked = len(set(evaluation.dataset.specimens or ())), evaluation.options.folds
    if specimens < 2:
        raise InputError(
            "Cross-validation needs two specimens or more. Say which images share one with "
            "--specimen: a column, a regular expression, or 'image' if none do."
        )
    if asked is not None and asked < 2:
        raise InputError(f"--folds must be 2 or more, not {asked}.")
    usual = (evaluation.card.folds if evaluation.card else {}).get(benchmark.name, benchmark.folds)
    return evaluation.task.folds(evaluation.dataset, min(specimens, asked or usual))


def _weights_of_fold(
    recipe: Recipe, dataset: Dataset, joined: Mapping[str, str], held_out: set[str]
) -> Path:
    others = dataset.of_specimens(set(dataset.specimens or ()) - held_out)
    others = others.with_samples([msgspec.structs.replace(x, split=None) for x in others.samples])
    return _trained_on_splits(recipe, _with_validation(others, joined, in_fold=True))


def _with_validation(dataset: Dataset, joined: Mapping[str, str], *, in_fold: bool) -> Dataset:
    """A split that we choose must pass our own audit, so copies stay on one side of it."""
    grouped = dataset.with_specimens_renamed(joined)
    split = task_of(dataset.truth).for_training(grouped, in_fold=in_fold)
    pairs = zip(split.samples, dataset.samples, strict=True)
    return split.with_samples([msgspec.structs.replace(x, specimen=y.specimen) for x, y in pairs])


def _with_test_specimens(dataset: Dataset, specimens: set[str]) -> Dataset:
    """Specimens that are left out join the test split, so that the audit guards them too."""
    known = set(dataset.specimens or ())
    if unknown := specimens - known:
        raise UnknownNameError("specimen", min(unknown), known)
    if specimens and known == specimens:
        raise InputError("Leaving out these specimens leaves nothing to train on.")
    return dataset.with_samples(
        [
            msgspec.structs.replace(each, split="test") if each.specimen in specimens else each
            for each in dataset.samples
        ]
    )


def _require_unseen(recipe: Recipe, dataset: Dataset) -> None:
    """The starting weights must not have learnt from what the user holds out for testing."""
    test = dataset.where(lambda sample: sample.split == "test")
    if not (recipe.init and test.samples):
        return
    if (leakage := check_recorded(test, read_info(recipe.init).trained_on)).status == "found":
        raise InputError(
            f"{recipe.init.name} has seen the test images: {leakage.detail}. Start from other "
            "weights with --init, or from none with --init scratch."
        )


def _require_no_leak(dataset: Dataset) -> None:
    for notice in dataset.truth.notices:
        notify(notice)
    report = task_of(dataset.truth).audit(dataset)
    if report.leaks:
        raise InputError(
            f"The splits of {dataset.name} leak. {report.leaks[0].message} "
            "See `bench data audit`, and make a sound split with `bench data split`."
        )
    for finding in report.findings:
        notify(finding.message)


def _trained_on_splits(recipe: Recipe, dataset: Dataset) -> Path:
    training = dataset.where(lambda sample: sample.split in ("train", None))
    validation = dataset.where(lambda sample: sample.split == "val")
    if not training.samples:
        raise InputError(f"{dataset.name} has no training split.")
    key = hash_bytes(
        *(
            hash_bytes(part.truth.fingerprint(), msgspec.json.encode(describe_training(part)))
            for part in (training, validation)
        )
    )
    return _trained(
        recipe, training, validation if validation.samples else None, recipe.cached(key)
    )


def _trained(recipe: Recipe, training: Dataset, validation: Dataset | None, path: Path) -> Path:
    if training.truth.has_scores:
        raise InputError(
            f"The labels of {training.name} have scores, so they are a model's own output. "
            "Review them, and train on a copy with no scores."
        )
    with locked(path):
        if not path.exists():
            _train(recipe, training, validation, path)
    return path


def _train(recipe: Recipe, training: Dataset, validation: Dataset | None, path: Path) -> None:
    benchmark, task = recipe.benchmark, task_of(training.truth)
    noun = f"{'simulated ' * training.simulated}{benchmark.image_noun}"
    images = counted(len(training.samples), noun)
    notify(
        f"Training {recipe.card.name} ({recipe.schedule} schedule, seed {recipe.seed}) on {images} "
        f"of {training.name}{f', starting from {recipe.init.name}' if recipe.init else ''}. "
        "The weights are cached."
    )
    if cost := recipe.card.costs.get(recipe.schedule):
        notify(f"This takes {cost}. If it is stopped, the same command carries on.")
    earlier = read_info(recipe.init) if recipe.init else ModelInfo(name="", trained_on=())
    seen = [describe_training(part) for part in (training, validation) if part]
    info = ModelInfo(
        name=recipe.card.name,
        benchmark=benchmark.name,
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
        job = TrainingJob(
            card=recipe.card,
            training=training,
            validation=validation,
            classes=task.classes(training.truth, benchmark),
            schedule=recipe.schedule,
            seed=recipe.seed,
            work_dir=work,
            out=trained,
            info=info,
            init=recipe.init,
        )
        _trainer(recipe.card)(job)
    final = concluded(trained, recipe.card, benchmark, training, validation)
    if curves_of(trained).exists():
        shutil.copyfile(curves_of(trained), curves_of(path))
    write_with_info(trained, path, final)
    shutil.rmtree(work)


def _trainer(card: ModelCard) -> Callable[[TrainingJob], None]:
    """The back end's own `train`, or else the one training loop, which imports torch."""
    own = getattr(named_module("zoo.backends", card.backend), "train", None)
    trainer: Callable[[TrainingJob], None] = own or import_module("sclerobench.zoo.training").train
    return trainer
