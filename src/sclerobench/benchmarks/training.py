"""Training a zoo model: on the user's data, on first use, or once for each fold."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from sclerobench.benchmarks.data import Data, DataOptions, card_of, load_data
from sclerobench.benchmarks.entry import Entry
from sclerobench.benchmarks.exam import Exam
from sclerobench.benchmarks.leakage import check_recorded, describe_training
from sclerobench.benchmarks.predicting import predict
from sclerobench.benchmarks.scoring import align_entry
from sclerobench.catalog.cards import BenchmarkCard, ModelCard
from sclerobench.catalog.lookup import benchmark_card, card_folder, evaluator_card, model_card
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, UnknownNameError, counted
from sclerobench.core.files import already_there, existing, hash_bytes, replacing
from sclerobench.core.folders import locked
from sclerobench.core.progress import notify
from sclerobench.core.provenance import ModelInfo
from sclerobench.datasets.audit import audit
from sclerobench.datasets.simulated import simulation_key
from sclerobench.datasets.splits import with_splits
from sclerobench.zoo.checkpoints import read_info, write_with_info
from sclerobench.zoo.resolve import cached_weights
from sclerobench.zoo.sources import checkpoint_source

_MOST_FOLDS = 10
_FEWEST_TO_SPLIT = 5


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
    ) -> "Recipe":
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


def shipped_weights(card: ModelCard) -> Path | None:
    return card_folder(card) / card.weights if card.weights else None


def train(
    benchmark: str,
    model: str | None,
    out: Path,
    *,
    data: Data | None = None,
    options: DataOptions,
    schedule: str | None = None,
    seed: int | None = None,
    init: str | None = None,
    leave_out: Sequence[str] = (),
    overwrite: bool = False,
) -> Path:
    """Train a zoo model and write its checkpoint into the folder `out`.

    On `data`, a model that ships weights starts from them, unless `init` is another
    checkpoint or 'scratch'.
    """
    card = benchmark_card(benchmark)
    chosen = model_card(benchmark, model or card.recommended)
    destination = out / f"{chosen.name}.safetensors"
    if destination.exists() and not overwrite:
        raise already_there(destination)
    start = shipped_weights(chosen) if data is not None else None
    if init is not None:
        start = None if init == "scratch" else existing(init)
    recipe = Recipe.of(card, chosen, schedule, seed, start)
    data = card.training_data if data is None else data
    out.mkdir(parents=True, exist_ok=True)
    if leave_out:
        dataset = load_data(data, card, options, "train")
        weights = weights_without(recipe, dataset, set(leave_out))
    else:
        weights = weights_for(recipe, data, options)
    with replacing(destination) as temporary:
        shutil.copyfile(weights, temporary)
    return destination


def weights_for(recipe: Recipe, data: Data, options: DataOptions) -> Path:
    """The checkpoint of this recipe on this data, trained now unless it is in the cache."""
    card = card_of(data)
    if card and card.simulator:
        usual = card.name == recipe.benchmark.training_data
        if (path := recipe.cached("" if usual else simulation_key(card))).exists():
            return path
        training, validation = (
            load_data(data, recipe.benchmark, options, split) for split in ("train", "val")
        )
        return _train_once(recipe, training, validation, path)
    parts = _audited_parts(load_data(data, recipe.benchmark, options))
    return _train_once(recipe, *parts, recipe.cached(_data_key(*parts)))


def cross_validate(recipe: Recipe, exam: Exam) -> Entry:
    """Mark each specimen with a model that was trained on the others."""
    specimens = sorted(set(exam.dataset.specimens or []))
    if len(specimens) < 2:
        raise InputError("Cross-validation needs two specimens or more. Name them with --specimen.")
    folds = min(len(specimens), _MOST_FOLDS)
    fold_of = {specimen: index % folds for index, specimen in enumerate(specimens)}
    entries = []
    for fold in range(folds):
        held_out = {specimen for specimen in specimens if fold_of[specimen] == fold}
        source = checkpoint_source(weights_without(recipe, exam.dataset, held_out))
        test = _of_specimens(exam.dataset, held_out)
        if (leakage := check_recorded(test, source.info.trained_on)).status == "found":
            raise InputError(f"Fold {fold + 1} is not held out: {leakage.detail}.")
        entries.append(predict(source, test, use_cache=not exam.options.get("no_cache")))
    first = entries[0]
    weights_hash = hash_bytes(*(entry.info.weights_hash or "" for entry in entries))
    return replace(
        first,
        info=msgspec.structs.replace(first.info, weights_hash=weights_hash),
        marks=type(first.marks).concatenate([entry.marks for entry in entries]),
        cross_validated=True,
        failures={name: why for entry in entries for name, why in entry.failures.items()},
    )


def weights_without(recipe: Recipe, dataset: Dataset, specimens: set[str]) -> Path:
    """The checkpoint of one fold: trained on all other specimens, with no validation."""
    known = set(dataset.specimens or [])
    if unknown := specimens - known:
        raise UnknownNameError("specimen", min(unknown), known)
    if known == specimens:
        raise InputError("Leaving out these specimens leaves nothing to train on.")
    training = _of_specimens(dataset, known - specimens)
    return _train_once(recipe, training, None, recipe.cached(_data_key(training)))


def _of_specimens(dataset: Dataset, specimens: set[str]) -> Dataset:
    return dataset.where(lambda sample: sample.specimen in specimens)


def best_threshold(exam: Exam, entry: Entry) -> float | None:
    """The threshold with the highest F1 on this exam, which must be of validation data."""
    truth, marks, _ = align_entry(exam, entry)
    return exam.evaluate(truth, marks, None).best_threshold()


def _audited_parts(dataset: Dataset) -> tuple[Dataset, Dataset | None]:
    """The training and validation samples, once it is known that no split leaks into another."""
    units = len({sample.specimen or sample.id for sample in dataset.samples})
    if not any(sample.split for sample in dataset.samples) and units >= _FEWEST_TO_SPLIT:
        dataset = with_splits(dataset, fractions=(0.8, 0.2, 0.0))
    for notice in dataset.truth.notices:
        notify(notice)
    report = audit(dataset)
    if report.leaks:
        raise InputError(
            f"The splits of {dataset.name} leak. {report.leaks[0].message} "
            "See `bench data audit`, and make a sound split with `bench data split`."
        )
    for finding in report.findings:
        notify(finding.message)
    training = dataset.where(lambda sample: sample.split in ("train", None))
    validation = dataset.where(lambda sample: sample.split == "val")
    if not training.samples:
        raise InputError(f"{dataset.name} has no training split.")
    return training, validation if validation.samples else None


def _data_key(*parts: Dataset | None) -> str:
    return hash_bytes(
        *(
            hash_bytes(part.truth.fingerprint(), msgspec.json.encode(describe_training(part)))
            for part in parts
            if part
        )
    )


def _train_once(recipe: Recipe, training: Dataset, validation: Dataset | None, path: Path) -> Path:
    with locked(path):
        if not path.exists():
            _train(recipe, training, validation, path)
    return path


def _train(recipe: Recipe, training: Dataset, validation: Dataset | None, path: Path) -> None:
    from sclerobench.zoo import training as loop  # Imports torch.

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
        loop.train(
            recipe.card,
            training,
            validation,
            classes=recipe.benchmark.classes,
            schedule=recipe.schedule,
            seed=recipe.seed,
            work_dir=work,
            out=trained,
            info=info,
            init=recipe.init,
        )
    source = checkpoint_source(trained)
    threshold = None
    if validation and recipe.benchmark.task != "segmentation":
        evaluator = evaluator_card(recipe.benchmark.evaluator)
        exam = Exam(benchmark=recipe.benchmark, evaluator=evaluator, dataset=validation, card=None)
        threshold = best_threshold(exam, predict(source, validation))
    final = msgspec.structs.replace(source.info, threshold=threshold or earlier.threshold)
    write_with_info(trained, path, final)
    shutil.rmtree(work)
