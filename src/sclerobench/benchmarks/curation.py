"""Converting, auditing and splitting a data set: the functions behind `bench data`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypedDict, Unpack

from sclerobench.benchmarks.data import Data, card_of, id_pattern, present_folder, read_given
from sclerobench.benchmarks.exam import Options, exams
from sclerobench.catalog.cards import DatasetCard, Task
from sclerobench.catalog.lookup import benchmark_card
from sclerobench.core.boxes import Boxes
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, counted
from sclerobench.core.files import existing, write_file
from sclerobench.core.identities import Identities
from sclerobench.core.joining import align
from sclerobench.core.masks import Masks
from sclerobench.core.progress import notify
from sclerobench.datasets import audit as auditing
from sclerobench.datasets.adapters.coco_writer import results_json
from sclerobench.datasets.identities.answers import write_questions
from sclerobench.datasets.locating import SPLITS
from sclerobench.datasets.metadata import with_metadata
from sclerobench.datasets.reading import read_annotations
from sclerobench.datasets.simulated import simulated_dataset
from sclerobench.datasets.specimens import with_specimens
from sclerobench.datasets.splits import inseparable_groups, with_splits
from sclerobench.datasets.writing import require_replaceable, write_dataset

# These adapters pool the published splits for scoring, which would hide what an audit looks for.
_REARRANGING = ("embryos", "porites")


class Reading(TypedDict, total=False):
    """How to read the labels: one keyword for each flag."""

    benchmark: str | None
    images: str | Path | None
    format: str | None
    metadata: str | Path | None
    specimen: str | None


def convert(
    data: Data,
    out: str | Path,
    *,
    to: str | None = None,
    truth: Data | None = None,
    copy_images: bool = True,
    overwrite: bool = False,
    **reading: Unpack[Reading],
) -> Path:
    """Write labels in another format. With `truth`, they are predictions on that data."""
    out = Path(out)
    if truth is None:
        dataset = load(data, **reading)
    else:
        dataset = load(truth, **reading)
        if not isinstance(data, str | Path):
            raise InputError("With the truth given, the data must be a path to predictions.")
        marks = read_annotations(data, format=reading.get("format"), like=dataset.truth)
        marks = align(dataset.truth, marks).other
        _tell(marks.notices)
        if to in (None, "coco") and out.suffix.lower() == ".json" and isinstance(marks, Boxes):
            write_file(out, results_json(marks), overwrite=overwrite)
            return out
        dataset = Dataset(name=Path(data).stem, truth=marks, simulated=dataset.simulated)
    to = to or ("coco" if isinstance(dataset.truth, Boxes | Masks) else "table")
    _tell(write_dataset(dataset, out, to, images=copy_images, overwrite=overwrite))
    return out


def audit(data: Data, **reading: Unpack[Reading]) -> auditing.Audit:
    """Check a data set's splits, images and labels."""
    return auditing.audit(load(data, **reading))


def split(
    data: Data,
    out: str | Path,
    *,
    shares: Sequence[float] = (70, 20, 10),
    seed: int = 0,
    to: str | None = None,
    copy_images: bool = True,
    overwrite: bool = False,
    **reading: Unpack[Reading],
) -> Dataset:
    """Write train, val and test splits that part no specimen and no pair of duplicates."""
    require_replaceable(Path(out), overwrite)
    dataset = load(data, **reading)
    if any(sample.split for sample in dataset.samples):
        notify(f"The splits that {dataset.name} had are pooled and dealt afresh.")
    groups = inseparable_groups(dataset)
    if joined := len(set(dataset.specimens or ())) - len(set(groups or ())):
        notify(f"Kept {counted(joined, 'specimen')} with another that shows the same pixels.")
    dataset = with_splits(dataset, shares, seed, groups=groups)
    to = to or {"detection": "coco", "segmentation": "masks"}.get(dataset.truth.TASK, "table")
    _tell(write_dataset(dataset, Path(out), to, images=copy_images, overwrite=overwrite))
    return dataset


def pairs(
    data: Data, out: str | Path, *, overwrite: bool = False, **options: Unpack[Options]
) -> int:
    """Write the pairs of images that `reid` asks about, and return how many there are."""
    truth = exams("reid", data, options)[0].dataset.truth
    assert isinstance(truth, Identities)
    asked = write_questions(truth, Path(out), overwrite=overwrite)
    _tell((*truth.notices, *asked.notices))
    return len(asked.score)


def load(data: Data, **reading: Unpack[Reading]) -> Dataset:
    """Every split and every class, as the files have them."""
    card = card_of(data)
    benchmark = benchmark_card(name) if (name := reading.get("benchmark")) else None
    dataset = _read(data, card, reading, benchmark.task if benchmark else None)
    samples, notices = dataset.samples, list(dataset.truth.notices)
    if metadata := reading.get("metadata"):
        samples, more = with_metadata(samples, existing(metadata))
        notices += more
    pattern = id_pattern(card, benchmark)
    # Its notice is about intervals. The audit and the split say for themselves what they lack.
    samples, _ = with_specimens(samples, reading.get("specimen"), pattern)
    _tell(notices)
    return dataset.with_samples(samples)


def _read(data: Data, card: DatasetCard | None, reading: Reading, task: Task | None) -> Dataset:
    if card and card.simulator:
        return _all_splits(card)
    adapter = card.adapter if card and card.adapter not in _REARRANGING else None
    given, format = present_folder(card) if card else data, reading.get("format") or adapter
    return read_given(given, task, format, reading.get("images"), stitch=False)


def _all_splits(card: DatasetCard) -> Dataset:
    parts = [simulated_dataset(card, each) for each in SPLITS]
    join = type(parts[0].truth).concatenate
    names = dict.fromkeys(name for part in parts for name in part.labellers)
    labellers = {n: join([p.labellers[n] for p in parts if n in p.labellers]) for n in names}
    return replace(parts[0], truth=join([part.truth for part in parts]), labellers=labellers)


def _tell(notices: Sequence[str]) -> None:
    for notice in notices:
        notify(notice)
