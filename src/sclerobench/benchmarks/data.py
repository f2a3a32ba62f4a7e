"""From a data set's name or path to the samples to score or train on."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

import msgspec
import numpy as np

from sclerobench.catalog.cards import BenchmarkCard, DatasetCard, Difficult, Task
from sclerobench.catalog.lookup import card_folder, card_names, dataset_card
from sclerobench.core.annotations import Annotations
from sclerobench.core.boxes import Boxes, Category
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, UnknownNameError, counted, some_of
from sclerobench.core.files import existing
from sclerobench.core.folders import data_folder
from sclerobench.core.labels import Labels
from sclerobench.core.naming import fold
from sclerobench.datasets.download import is_exact_copy
from sclerobench.datasets.locating import SPLITS, ImageFinder
from sclerobench.datasets.metadata import with_metadata
from sclerobench.datasets.reading import read_dataset
from sclerobench.datasets.simulated import simulated_dataset
from sclerobench.datasets.specimens import with_specimens

Data = str | os.PathLike[str] | Dataset | Annotations
"""A data set's name, the path of some labels, or labels in memory."""


@dataclass(frozen=True, kw_only=True)
class DataOptions:
    """What the user says about their labels."""

    images: Path | None = None
    format: str | None = None
    metadata: Path | None = None
    specimen: str | None = None
    difficult: str | None = None
    positive: str | None = None
    task: Task | None = None
    """What the labels are for, where no benchmark says."""
    guess_specimens: bool = True
    """Whether data with no card may take its specimens from the benchmark's rule for ids."""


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
    data: Data, benchmark: BenchmarkCard | None, options: DataOptions, split: str = "test"
) -> Dataset:
    """A data set with its specimens and strata. `split` is which of a simulator's to make."""
    card, task = card_of(data), benchmark.task if benchmark else options.task
    if card is None:
        dataset = read_given(data, task, options.format, options.images)
    else:
        dataset = _read_card(card, split, task)
    if not (options.guess_specimens or card or options.specimen or dataset.specimens):
        # Several scales may come from one fish, which no rule for file names can know.
        raise InputError(
            f"Say which images of {dataset.name} come from one specimen, with --specimen: a "
            "--metadata column, a regular expression such as '(.+)_\\d+', or 'image'."
        )
    if options.metadata is not None:
        samples, notices = with_metadata(dataset.samples, existing(options.metadata))
        dataset = dataset.with_samples(samples).with_notices(*notices)
    pattern = id_pattern(card, benchmark)
    samples, notices = with_specimens(dataset.samples, options.specimen, pattern)
    dataset = dataset.with_samples(samples).with_notices(*notices)
    truth = of_classes(dataset.truth, benchmark) if benchmark else dataset.truth
    usual = [each.positive for each in (card, benchmark) if each and each.positive]
    truth = _with_positive(truth, options.positive, usual)
    difficult = (
        options.difficult or (card and card.difficult) or (benchmark and benchmark.difficult)
    )
    return replace(dataset, truth=_with_difficult(truth, str(difficult or "ignore")))


def held_out_part(dataset: Dataset, split: str | None) -> Dataset:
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
            f"Scored on the {split} split, leaving out {counted(others, 'image')} (see --split)."
        )
    return part


def check_counts(card: DatasetCard, dataset: Dataset) -> None:
    """A result must not carry a data set's name if it was measured on something else."""
    expected = (isinstance(dataset.truth, Labels) and card.counts.crops) or card.counts.samples
    if len(dataset.samples) != expected:
        raise InputError(
            f"{card.name} should have {counted(expected, 'image')} to score, but "
            f"{len(dataset.samples)} were found. Restore it, or give your copy by its path."
        )


def of_classes(marks: Annotations, benchmark: BenchmarkCard) -> Annotations:
    """Drop the marks of other classes, unless there would be none left."""
    if not isinstance(marks, Boxes):
        return marks
    wanted = set(map(fold, benchmark.classes))
    ours = np.array([not each.name or fold(each.name) in wanted for each in marks.classes], bool)
    kept = ours[marks.label]
    if benchmark.any_class and len(kept) and not kept.any():
        names, only = (
            some_of(marks.classes[x] for x in np.unique(marks.label)),
            benchmark.classes[0],
        )
        merged = replace(marks, classes=(Category(only),), label=np.zeros_like(marks.label))
        return merged.with_notices(f"Every box counts as '{only}', whatever its class ({names}).")
    if kept.all() or not kept.any():
        return marks
    others = some_of(marks.classes[label] for label in np.unique(marks.label[~kept]))
    return marks.rows(kept).with_notices(
        f"Left out {counted(int((~kept).sum()), 'mark')} of other classes: {others}."
    )


def _with_positive(truth: Annotations, given: str | None, usual: list[str]) -> Annotations:
    """Settled on the whole set, so that no split or stratum has another positive class."""
    if not isinstance(truth, Labels):
        if given is not None:
            raise InputError("--positive applies only where each image has one class.")
        return truth
    fitting = (name for name in usual if truth.positive is None and truth.find(name) is not None)
    return truth.with_positive(next(fitting, None) if given is None else given)


def _with_difficult(truth: Annotations, rule: str) -> Annotations:
    if rule not in get_args(Difficult):
        raise UnknownNameError("choice for --difficult", rule, get_args(Difficult))
    if not (isinstance(truth, Boxes) and truth.ignore is not None and truth.ignore.any()):
        return truth
    flagged = f"{counted(int(truth.ignore.sum()), 'mark')} flagged as difficult"
    if rule == "ignore":
        return truth.with_notices(f"Ignoring {flagged}: neither hit nor miss (see --difficult).")
    return replace(truth, ignore=None).with_notices(f"Counting {flagged} (see --difficult).")


def read_given(
    data: Data,
    task: Task | None,
    format: str | None,
    images: str | Path | None,
    stitch: bool = True,
) -> Dataset:
    """Labels at a path or in memory, with their images found."""
    images = existing(images) if images else None
    if not isinstance(data, Dataset | Annotations):
        return read_dataset(existing(data), format=format, images=images, task=task, stitch=stitch)
    dataset = data if isinstance(data, Dataset) else Dataset(name="data in memory", truth=data)
    if images is None:
        return dataset
    finder = ImageFinder(images, images)
    return dataset.with_samples(
        [
            msgspec.structs.replace(each, path=finder.find(each.file or each.id, images))
            for each in dataset.samples
        ]
    )


def _read_card(card: DatasetCard, split: str, task: Task | None) -> Dataset:
    if card.simulator:
        if split not in SPLITS:
            raise UnknownNameError(f"split of {card.name}", split, SPLITS)
        return simulated_dataset(card, split)
    dataset = read_given(present_folder(card), task, card.adapter, None)
    return replace(dataset, name=card.name, simulated=card.kind == "simulated")
