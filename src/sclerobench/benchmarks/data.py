"""From a data set's name or path to the samples to score or train on."""

import re
from dataclasses import replace
from pathlib import Path

import msgspec

from sclerobench.benchmarks.options import Data, Options
from sclerobench.catalog.cards import BenchmarkCard, DatasetCard
from sclerobench.catalog.lookup import card_folder, card_names, dataset_card
from sclerobench.core.annotations import Annotations
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, UnknownNameError, counted
from sclerobench.core.files import existing
from sclerobench.core.names import SPLITS
from sclerobench.core.settings import data_folder
from sclerobench.datasets.card_data import is_exact_copy, simulated_dataset
from sclerobench.datasets.image_finder import ImageFinder
from sclerobench.datasets.metadata import with_metadata, with_specimens
from sclerobench.tasks.task import Reading, Rules, load_dataset, task_of


def card_of(data: Data) -> DatasetCard | None:
    """The card that a name stands for, or that a folder is an exact copy of."""
    if isinstance(data, Dataset | Annotations):
        return None
    names, path = card_names(DatasetCard), Path(data)
    if data in names:
        return dataset_card(str(data))
    if re.fullmatch(r"[\w-]+", str(data)) and not path.exists():
        raise UnknownNameError("data set or path", str(data), names)
    if path.name in names and is_exact_copy(card := dataset_card(path.name), path):
        return msgspec.structs.replace(card, folder=str(path.resolve()))
    return None


def folder_of(card: DatasetCard) -> Path:
    if card.folder:
        return card_folder(card) / card.folder
    return folder_of(dataset_card(card.files_of)) if card.files_of else data_folder() / card.name


def location(data: object) -> object:
    """Where a named data set's files are. Anything else is its own location."""
    is_name = isinstance(data, str) and data in card_names(DatasetCard)
    return folder_of(dataset_card(str(data))) if is_name else data


def is_present(card: DatasetCard) -> bool:
    card = dataset_card(card.files_of) if card.files_of else card
    folder = folder_of(card)
    return bool(card.simulator) or (
        folder.exists() and all((folder / file.path).exists() for file in card.files)
    )


def how_to_get(card: DatasetCard) -> str:
    card = dataset_card(card.files_of) if card.files_of else card
    remedy = f"Get it with: bench data fetch {card.name}" if card.files else "Put it there."
    return f"The {card.kind} data set {card.name} is not in {folder_of(card).parent}. {remedy}"


def present_folder(card: DatasetCard) -> Path:
    if not is_present(card):
        raise InputError(how_to_get(card))
    return folder_of(card)


def id_pattern(card: DatasetCard | None, benchmark: BenchmarkCard | None) -> str | None:
    """The rule for image ids: the data set's own, or else the benchmark's."""
    return next((each.id_pattern for each in (card, benchmark) if each and each.id_pattern), None)


def load_data(
    data: Data,
    benchmark: BenchmarkCard | None,
    options: Options,
    split: str = "test",
    *,
    task: str | None = None,
    specimens_needed: bool = False,
) -> Dataset:
    """A data set with its specimens and strata. `split` is which of a simulator's to make.

    `task` is what the labels are for, where no benchmark says.
    """
    card, task = card_of(data), benchmark.task if benchmark else task
    reading = options.reading
    if benchmark and benchmark.columns:
        reading = reading._replace(columns={**benchmark.columns, **(reading.columns or {})})
    dataset = _read_card(card, split, task) if card else read_given(data, task, reading)
    if specimens_needed and not (card or options.specimen or dataset.specimens):
        # Several scales may come from one fish, which no rule for file names can know.
        raise InputError(
            f"Say which images of {dataset.name} come from one specimen, with --specimen: a "
            "--metadata column, a regular expression such as '(.+)_\\d+', or 'image'."
        )
    dataset = described(dataset, options, id_pattern(card, benchmark))
    if task and task != dataset.truth.TASK:
        raise InputError(f"{dataset.name} has labels for {dataset.truth.TASK}, not for {task}.")
    rules = Rules(benchmark, card, options.difficult, options.positive)
    return replace(dataset, truth=task_of(dataset.truth).prepare_truth(dataset.truth, rules))


def described(dataset: Dataset, options: Options, pattern: str | None) -> Dataset:
    """With the user's own columns, and each sample's specimen where that is known."""
    if options.metadata is not None:
        samples, notices = with_metadata(dataset.samples, options.metadata)
        dataset = dataset.with_samples(samples).with_notices(*notices)
    samples, notices = with_specimens(dataset.samples, options.specimen, pattern)
    return replace(dataset.with_samples(samples), why_no_specimens=tuple(notices))


def held_out_part(dataset: Dataset, split: str | None, noun: str = "image") -> Dataset:
    """The named split, or 'all'. By default the test split, else the validation one, else all."""
    present = {sample.split for sample in dataset.samples if sample.split}
    if split is None:
        split = next((each for each in ("test", "val") if each in present), "all")
    if split == "all":
        return dataset
    if split not in present:
        raise UnknownNameError(f"split of {dataset.name}", split, [*present, "all"])
    part = dataset.where(lambda sample: sample.split == split)
    if others := len(dataset.samples) - len(part.samples):
        return part.with_notices(
            f"Scored on the {split} split, leaving out {counted(others, noun)} (see --split)."
        )
    return part


def read_given(data: Data, task: str | None, reading: Reading) -> Dataset:
    """Labels at a path or in memory, with their images found."""
    if not isinstance(data, Dataset | Annotations):
        return load_dataset(existing(data), reading, task)
    dataset = data if isinstance(data, Dataset) else Dataset(name="data in memory", truth=data)
    if (images := reading.images) is None:
        return dataset
    finder = ImageFinder(images, images)
    return dataset.with_samples(
        [
            msgspec.structs.replace(each, path=finder.find(each.file or each.id, images))
            for each in dataset.samples
        ]
    )


def _read_card(card: DatasetCard, split: str, task: str | None) -> Dataset:
    if card.simulator:
        if split not in SPLITS:
            raise UnknownNameError(f"split of {card.name}", split, SPLITS)
        return simulated_dataset(card, split)
    dataset = read_given(present_folder(card), task, Reading(card.adapter))
    return replace(dataset, name=card.name, simulated=card.kind == "simulated")
