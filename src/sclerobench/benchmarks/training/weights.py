"""The weights of a zoo model: on the user's data, on first use, or for one fold."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from sclerobench.benchmarks.data import Data, DataOptions, card_of, folder_of, load_data
from sclerobench.benchmarks.exam import Exam
from sclerobench.benchmarks.leakage import describe_training
from sclerobench.benchmarks.training.fitting import train_once
from sclerobench.benchmarks.training.recipe import Recipe, shipped_weights
from sclerobench.catalog.cards import BenchmarkCard
from sclerobench.catalog.lookup import benchmark_card, dataset_card, model_card
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, UnknownNameError
from sclerobench.core.files import already_there, existing, hash_bytes, replacing
from sclerobench.core.labels import Labels
from sclerobench.core.progress import notify
from sclerobench.datasets.audit import audit
from sclerobench.datasets.folds import with_validation
from sclerobench.datasets.simulated import simulation_key
from sclerobench.datasets.splits import with_splits

_FEWEST_TO_SPLIT = 5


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


def first_use_data(benchmark: BenchmarkCard, exam: Exam) -> Data:
    """What a zoo model trains on before this exam, where that is not cross-validated."""
    if exam.card is None or not exam.card.own_training:
        return benchmark.training_data
    # A copy that was recognised by its checksums is known by its path, and not by its name.
    is_copy = exam.card.folder != dataset_card(exam.card.name).folder
    return folder_of(exam.card) if is_copy else exam.card.name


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
        return train_once(recipe, training, validation, path)
    parts = _audited_parts(load_data(data, recipe.benchmark, options))
    return train_once(recipe, *parts, recipe.cached(_data_key(*parts)))


def weights_without(recipe: Recipe, dataset: Dataset, specimens: set[str]) -> Path:
    """The checkpoint of one fold: trained on all other specimens.

    A classifier keeps some of them back for validation. Other models have none.
    """
    known = set(dataset.specimens or [])
    if unknown := specimens - known:
        raise UnknownNameError("specimen", min(unknown), known)
    if known == specimens:
        raise InputError("Leaving out these specimens leaves nothing to train on.")
    training = of_specimens(dataset, known - specimens)
    is_classifier = isinstance(training.truth, Labels)
    parts = _parts(with_validation(training)) if is_classifier else (training, None)
    return train_once(recipe, *parts, recipe.cached(_data_key(*parts)))


def of_specimens(dataset: Dataset, specimens: set[str]) -> Dataset:
    return dataset.where(lambda sample: sample.specimen in specimens)


def _audited_parts(dataset: Dataset) -> tuple[Dataset, Dataset | None]:
    """The training and validation samples, once it is known that no split leaks into another."""
    units = len({sample.specimen or sample.id for sample in dataset.samples})
    splits = {sample.split for sample in dataset.samples}
    if isinstance(dataset.truth, Labels) and "val" not in splits:
        dataset = with_validation(dataset, keep_test=True)
    elif not any(splits) and units >= _FEWEST_TO_SPLIT:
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
    return _parts(dataset)


def _parts(dataset: Dataset) -> tuple[Dataset, Dataset | None]:
    if isinstance(dataset.truth, Labels):
        # Which class is called positive changes the scores, and nothing that is learnt.
        dataset = replace(dataset, truth=replace(dataset.truth, positive=None))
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
