"""Converting, auditing and splitting a data set: the functions behind `bench data`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sclerobench.benchmarks.data import (
    card_of,
    described,
    id_pattern,
    location,
    present_folder,
    read_given,
)
from sclerobench.benchmarks.fit import check_fit
from sclerobench.benchmarks.options import Data, Options
from sclerobench.benchmarks.results import Submission
from sclerobench.catalog.cards import DatasetCard
from sclerobench.catalog.lookup import benchmark_card
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError
from sclerobench.core.files import existing, require_apart, write_file
from sclerobench.core.in_memory import DataFrame, PathLike, accepts_frames
from sclerobench.core.join import align
from sclerobench.core.names import SPLITS
from sclerobench.core.progress import notify
from sclerobench.core.provenance import ModelInfo
from sclerobench.datasets.audit import Audit
from sclerobench.datasets.card_data import simulated_dataset
from sclerobench.datasets.splits import inseparable, with_splits
from sclerobench.datasets.table_columns import Columns
from sclerobench.datasets.writer import require_replaceable, write_dataset
from sclerobench.tasks.task import Reading, task_of

# These adapters merge the published splits for scoring, which would hide what an audit looks for.
_MERGING_ADAPTERS = ("embryos", "porites")


@accepts_frames
def convert(
    data: Data | DataFrame,
    out: PathLike,
    *,
    to: str | None = None,
    truth: Data | DataFrame | None = None,
    benchmark: str | None = None,
    images: PathLike | None = None,
    format: str | None = None,
    columns: Columns | None = None,
    metadata: PathLike | DataFrame | None = None,
    specimen: str | None = None,
    first_class_id: int | None = None,
    labels_only: bool = False,
    overwrite: bool = False,
) -> Path:
    """Write labels in another format. With `truth`, they are predictions on that data."""
    options, out, to = Options.among(locals()), Path(out).expanduser(), to and to.lower()
    if truth is None:
        dataset = load(data, benchmark, options)
    else:
        dataset = load(truth, benchmark, replace(options, columns=None))
    _require_apart(out, dataset, [data, truth], options)
    task = task_of(dataset.truth)
    if truth is not None:
        if not isinstance(data, str | Path):
            raise InputError("With the truth given, the data must be a path to predictions.")
        marks = task.read_marks(existing(data), Reading(format, columns=columns), dataset.truth)
        aligned = align(dataset.truth, marks, first_class_id=first_class_id)
        submission = Submission(
            kind="predictions", info=ModelInfo(name=Path(data).name), marks=marks
        )
        check_fit(dataset.truth, submission, aligned.sources)
        _tell(aligned.other.notices)
        as_list = to in (None, "coco") and out.suffix.lower() == ".json"
        if as_list and (results := task.results_list(aligned.other)) is not None:
            write_file(out, results, overwrite=overwrite)
            return out
        dataset = Dataset(name=Path(data).stem, truth=aligned.other, simulated=dataset.simulated)
    to = to or task.convert_to
    _tell(write_dataset(dataset, out, to, images=not labels_only, overwrite=overwrite))
    return out


@accepts_frames
def audit(
    data: Data | DataFrame,
    *,
    benchmark: str | None = None,
    images: PathLike | None = None,
    format: str | None = None,
    columns: Columns | None = None,
    metadata: PathLike | DataFrame | None = None,
    specimen: str | None = None,
) -> Audit:
    """Check a data set's splits, images and labels."""
    dataset = load(data, benchmark, Options.among(locals()))
    return task_of(dataset.truth).audit(dataset)


@accepts_frames
def split(
    data: Data | DataFrame,
    out: PathLike,
    *,
    shares: Sequence[float] = (70, 20, 10),
    seed: int = 0,
    to: str | None = None,
    benchmark: str | None = None,
    images: PathLike | None = None,
    format: str | None = None,
    columns: Columns | None = None,
    metadata: PathLike | DataFrame | None = None,
    specimen: str | None = None,
    labels_only: bool = False,
    overwrite: bool = False,
) -> Dataset:
    """Write train, val and test splits that keep each specimen, and any duplicates, together."""
    options, out = Options.among(locals()), Path(out).expanduser()
    dataset = load(data, benchmark, options)
    _require_apart(out, dataset, [data], options)
    require_replaceable(out, overwrite)
    if any(sample.split for sample in dataset.samples):
        notify(f"The splits that {dataset.name} had are merged and split again.")
    groups = dataset.with_specimens_renamed(inseparable(dataset)).specimens
    dataset = with_splits(dataset, shares, seed, groups=groups)
    to = to.lower() if to else task_of(dataset.truth).split_to
    _tell(write_dataset(dataset, out, to, images=not labels_only, overwrite=overwrite))
    return dataset


def load(data: Data, benchmark: str | None = None, options: Options | None = None) -> Dataset:
    """Every split and every class, as the files have them."""
    card, rules, options = (
        card_of(data),
        benchmark and benchmark_card(benchmark),
        options or Options(),
    )
    if card and card.simulator:
        dataset = _all_splits(card)
    else:
        adapter = card.adapter if card and card.adapter not in _MERGING_ADAPTERS else None
        reading = options.reading._replace(format=options.format or adapter, stitch=False)
        task = rules.task if rules else None
        dataset = read_given(present_folder(card) if card else data, task, reading)
    dataset = described(dataset, options, id_pattern(card, rules or None))
    _tell(dataset.truth.notices)
    return dataset


def _all_splits(card: DatasetCard) -> Dataset:
    parts = [simulated_dataset(card, each) for each in SPLITS]
    join = type(parts[0].truth).concatenate
    names = dict.fromkeys(name for part in parts for name in part.labellers)
    labellers = {n: join([p.labellers[n] for p in parts if n in p.labellers]) for n in names}
    return replace(parts[0], truth=join([part.truth for part in parts]), labellers=labellers)


def _require_apart(out: Path, dataset: Dataset, labels: Sequence[object], options: Options) -> None:
    """The images may lie far from their labels, even in a folder that we wrote."""
    require_apart(out, *map(location, labels))
    folders = {sample.path.parent for sample in dataset.samples if sample.path}
    require_apart(out, *options.inputs, read_back=False)
    if out.is_dir():
        require_apart(out, *folders, read_back=False)


def _tell(notices: Sequence[str]) -> None:
    for notice in notices:
        notify(notice)
