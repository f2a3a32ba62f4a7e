"""What people read on the page of `bench review`: a file for each reader and image.

A mark is a distance along the reader's line, in the photograph's pixels.
"""

import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

import msgspec
import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.files import hash_bytes, read_bytes, replacing
from sclerobench.core.names import fold

FOLDER = "readings"
MOST_BYTES = 2**20
_VERSION = 1
_READERS = "readers"

MarkKind = Literal["circuli", "annuli", "edge"]
Point = tuple[float, float]
_Distance = Annotated[float, Meta(ge=0)]
_MANY = Meta(max_length=5000)


class Marking(msgspec.Struct, frozen=True, kw_only=True):
    """All that the page can change."""

    line: Annotated[tuple[Point, ...], Meta(max_length=100)] = ()
    """The focus, any bends, and the end."""
    width: Annotated[int, Meta(ge=1, le=2000)] = 32
    """Of the strip along the line."""
    circuli: Annotated[tuple[_Distance, ...], _MANY] = ()
    scores: Annotated[tuple[float, ...], _MANY] = ()
    """The model's, for each circulus. One that a person placed has 1."""
    annuli: Annotated[tuple[_Distance, ...], _MANY] = ()
    first_marine: _Distance | None = None
    edge: _Distance | None = None
    age: Annotated[int, Meta(ge=0, le=5000)] | None = None
    """The number of annuli, unless the reader gave another."""
    readability: Literal["AQ1", "AQ2", "AQ3"] = "AQ1"
    note: Annotated[str, Meta(max_length=10_000)] = ""
    checked: frozenset[MarkKind] = frozenset()
    """'annuli' covers the age and the first marine circulus too."""
    mm_per_pixel: Annotated[float, Meta(gt=0)] | None = None
    """From a scale bar that the reader measured."""
    model: str | None = None
    """Whose suggestions the reader began with."""
    suggested: frozenset[MarkKind] = frozenset()
    """The kinds of mark that the model suggested."""
    finished: bool = False

    @property
    def length(self) -> float:
        return sum(map(math.dist, self.line, self.line[1:]))

    @property
    def line_key(self) -> str:
        """Marks can be compared only where this is the same."""
        return hash_bytes(repr((self.line, self.width)))

    @property
    def settles_age(self) -> bool:
        """The reader gave an age, or said that there can be none."""
        return "annuli" in self.checked or self.readability == "AQ3"

    @property
    def checked_age(self) -> int | None:
        return self.age if "annuli" in self.checked and self.readability != "AQ3" else None

    @property
    def checked_annuli(self) -> tuple[float, ...] | None:
        """None also where an age was only typed."""
        is_marked = self.line and (self.annuli or self.age == 0)
        return self.annuli if is_marked and self.checked_age is not None else None

    @property
    def checked_circuli(self) -> tuple[float, ...] | None:
        return self.circuli if "circuli" in self.checked and self.circuli else None

    @property
    def checked_edge(self) -> float | None:
        return self.edge if "edge" in self.checked else None

    def by_model(self, name: str | None) -> Self:
        """With all its marks recorded as this model's suggestions."""
        present: dict[MarkKind, object] = {
            "circuli": self.circuli,
            "annuli": self.age is not None,
            "edge": self.edge,
        }
        kinds = frozenset(kind for kind, marks in present.items() if marks)
        return replace(self, model=name if kinds else None, suggested=kinds)

    def fault(self, size: tuple[int, int]) -> str | None:
        """Why this cannot be a reading of an image of this size, if it cannot."""
        marks = [*self.circuli, *self.annuli, self.first_marine or 0]
        faults = {
            "its line needs two points, a pixel or more apart": self.line and self.length < 1,
            "its line leaves the image": not all(
                -1 <= at <= extent + 1
                for point in self.line
                for at, extent in zip(point, size, strict=True)
            ),
            "a mark lies beyond the end of the line": max(*marks, self.edge or 0) > self.length + 1,
            "a mark lies beyond the edge": self.finished and max(marks) > (self.edge or math.inf),
            "its marks are not in order": any(
                (np.diff(each) <= 0).any() for each in (self.circuli, self.annuli)
            ),
            "each circulus needs a score": len(self.scores) != len(self.circuli),
        }
        return next((text for text, is_true in faults.items() if is_true), None)


class ReadImage(msgspec.Struct, frozen=True, kw_only=True):
    """What a reading was made on."""

    id: str
    path: str
    """From the folder that holds `readings`, where they are on one drive."""
    hash: str
    size: tuple[int, int]
    mm_per_pixel: float | None = None
    """As a plain image states it."""
    columns: dict[str, str] = {}
    """The user's own, from --metadata."""


class SavedReading(Marking, frozen=True, kw_only=True):
    version: int = _VERSION
    reader: str
    blind: bool
    """Whether every edit was made with --blind."""
    started: Annotated[datetime, Meta(tz=True)]
    saved: Annotated[datetime, Meta(tz=True)]
    revision: int
    """How many times it was saved, so that a page with an older copy cannot replace it."""
    image: ReadImage

    @property
    def marking(self) -> Marking:
        return Marking(**{name: getattr(self, name) for name in Marking.__struct_fields__})

    @property
    def calibration(self) -> float | None:
        return self.mm_per_pixel or self.image.mm_per_pixel

    def require_made_on(self, image_hash: str) -> None:
        if image_hash != self.image.hash:
            raise InputError(
                f"{self.reader} read another image of this name. Put that image back, or move "
                f"its files out of the folder '{FOLDER}'."
            )


class _Versioned(msgspec.Struct):
    version: int


class ImageReadings(NamedTuple):
    """The finished readings of one image."""

    by_reader: list[SavedReading]
    """The first reader comes first."""
    consensus: SavedReading | None

    @property
    def final(self) -> SavedReading | None:
        """The one that counts: the consensus, or else the first reader's."""
        return self.consensus or next(iter(self.by_reader), None)

    @property
    def ages_differ(self) -> bool:
        """One reader's age beside another's AQ3 is a difference too."""
        aged = [each for each in self.by_reader if each.settles_age]
        return len({each.checked_age for each in aged}) > 1

    @property
    def flags(self) -> list[str]:
        """Why the age that counts needs another look."""
        raised = {
            "unreadable": self.final and self.final.readability == "AQ3",
            "readers_differ": self.ages_differ and not self.consensus,
        }
        return [flag for flag, is_raised in raised.items() if is_raised]


@dataclass(frozen=True)
class ReadingStore:
    """The readings under the folder `root`. A reader of None stands for the consensus."""

    root: Path

    @property
    def folder(self) -> Path:
        return self.root / FOLDER

    def exists(self) -> bool:
        return any(self.folders())

    def path(self, reader: str | None, image_id: str) -> Path:
        return self._folder_of(reader) / f"{image_id}.json"

    def strip_path(self, reading: SavedReading) -> Path:
        return self.folder / "strips" / f"{reading.image.id}_{reading.line_key[:8]}.png"

    def spelling_of(self, reader: str) -> str:
        """Letter case makes no new reader."""
        earlier = next(_files_in(self._folder_of(reader)), None)
        return read_reading(earlier).reader if earlier else reader

    def load(self, reader: str | None, image_id: str) -> SavedReading | None:
        path = self.path(reader, image_id)
        return read_reading(path) if path.exists() else None

    def save(self, reader: str | None, reading: SavedReading) -> None:
        encoded = msgspec.json.encode(reading, order="deterministic")
        path = self.path(reader, reading.image.id)
        with replacing(path) as temporary, temporary.open("wb") as file:
            file.write(encoded + b"\n")
            file.flush()
            # Or a power cut could leave an empty file in the place of the last good one.
            os.fsync(file.fileno())

    def files_of(self, image_id: str) -> list[Path]:
        paths = (folder / f"{image_id}.json" for folder in self.folders())
        return [path for path in paths if path.exists()]

    def files_by_image(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for folder in self.folders():
            for path in _files_in(folder):
                found[path.stem].append(path)
        return dict(sorted(found.items()))

    def finished(self, files: list[Path]) -> ImageReadings:
        """From the files of one image."""
        done = [(path.parts[-3], each) for path in files if (each := read_reading(path)).finished]
        agreed = [each for above, each in done if above != _READERS]
        own = [each for above, each in done if above == _READERS]
        return ImageReadings(sorted(own, key=lambda x: x.started), next(iter(agreed), None))

    def all_finished(self) -> tuple[dict[str, ImageReadings], list[str]]:
        """By image, with a notice about the readings that are not finished."""
        found, unfinished = {}, []
        for image_id, files in self.files_by_image().items():
            readings = self.finished(files)
            unfinished += [image_id] * (len(files) - len(readings.by_reader) - bool(readings[1]))
            if readings.final:
                found[image_id] = readings
        notice = (
            f"Left out {counted(len(unfinished), 'reading')} that nobody has accepted yet: "
            f"{some_of(unfinished, 3)}."
        )
        return found, [notice] if unfinished else []

    def sample_of(self, reading: SavedReading) -> Sample:
        """The photograph."""
        image = reading.image
        path = self.root / image.path
        return Sample(
            id=image.id,
            file=image.id,
            path=path if path.exists() else None,
            specimen=image.id,
            strata=image.columns,
        )

    def _folder_of(self, reader: str | None) -> Path:
        if reader is None:
            return self.folder / "consensus"
        name = fold(reader)
        plain = re.sub(r"[^\w-]", "_", name)[:40]
        unique = plain if plain == name else f"{plain}-{hash_bytes(name)[:8]}"
        return self.folder / _READERS / unique

    def folders(self) -> Iterator[Path]:
        folders = [*sorted((self.folder / _READERS).glob("[!.]*")), self._folder_of(None)]
        return filter(Path.is_dir, folders)


def _files_in(folder: Path) -> Iterator[Path]:
    return folder.glob("[!.]*.json")


def read_reading(path: Path) -> SavedReading:
    content = read_bytes(path, MOST_BYTES)
    try:
        if msgspec.json.decode(content, type=_Versioned).version != _VERSION:
            raise InputError(f"{path} was written by a newer sclerobench. Upgrade to open it.")
        reading = msgspec.json.decode(content, type=SavedReading)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is damaged ({error}). Restore it, or move it away.") from error
    if fault := reading.fault(reading.image.size):
        raise InputError(f"{path} is damaged: {fault}. Restore it, or move it away.")
    if fold(reading.image.id) != fold(path.stem):
        raise InputError(f"{path} is a reading of {reading.image.id}. Rename it, or move it away.")
    return reading


Convert = Callable[[ReadingStore, SavedReading], Annotations | None]
"""One reading as a task's marks. None where the reader did not check what the task is about."""


def marks_by_reader(
    store: ReadingStore, readings: list[SavedReading], convert: Convert
) -> dict[str, Annotations]:
    parts = defaultdict(list)
    for reading in readings:
        if (marks := convert(store, reading)) is not None:
            parts[reading.reader].append(marks)
    return {reader: own[0].concatenate(own) for reader, own in parts.items()}


def readings_dataset(store: ReadingStore, convert: Convert) -> Dataset:
    """The truth is the consensus, or else the first reader who checked these marks.

    Each other reader is a labeller, on the images that they read along the truth's line.
    """
    found, notices = store.all_finished()
    truth, chosen, others = [], [], []
    for by_reader, consensus in found.values():
        for reading in [consensus] if consensus else by_reader:
            if (marks := convert(store, reading)) is not None:
                truth.append(marks)
                chosen.append((reading, reading is consensus))
                others += [(x, reading) for x in by_reader if x is not reading]
                break
    if not truth:
        raise InputError(
            f"No reading in {store.root} has these marks checked. In `bench review`, tick them "
            "under 'I have checked', and accept the image."
        )
    beside = [each for each, true in others if each.line_key == true.line_key]
    suggested = frozenset(
        marks.samples[0].id
        for marks, (each, _) in zip(truth, chosen, strict=True)
        if convert(store, replace(each, checked=each.checked - each.suggested)) is None
    )
    settled = sum(is_consensus for _, is_consensus in chosen)
    counts = {
        "The truth is the consensus on {}, which is not independent of the readers.": settled,
        "The truth began as a model's marks on {}, which favours that model.": len(suggested),
        "Left out {} with none of these marks checked.": len(found) - len(truth),
        "Left out the second reading of {}, as it lies on another line.": len(others) - len(beside),
    }
    notices += [text.format(counted(count, "image")) for text, count in counts.items() if count]
    if any((store.root / "training").glob("*.xml")):
        notices.append(f"Marks corrected in LabelImg or ImageJ are in {store.root / 'training'}.")
    readers = some_of(dict.fromkeys(each.reader for each, agreed in chosen if not agreed))
    if len(truth) > settled:
        notices.insert(0, f"The truth is each image's first reader: {readers}.")
    return Dataset(
        name=store.root.resolve().name,
        truth=truth[0].concatenate(truth).with_notices(*notices, ONE_SPECIMEN_EACH),
        labellers=marks_by_reader(store, beside, convert),
        suggested=suggested,
    )


ONE_SPECIMEN_EACH = "Each image counts as one specimen, unless --specimen says otherwise."
