"""One reader at work: their queue, what they may see of each image, and the saving of each edit."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any, Literal

import numpy as np
from filelock import FileLock
from msgspec.structs import asdict, replace

from sclerobench.core.errors import BenchError, InputError
from sclerobench.core.files import hash_bytes, write_file
from sclerobench.core.images import png_bytes
from sclerobench.datasets.readings import (
    ImageReadings,
    Marking,
    ReadImage,
    ReadingStore,
    SavedReading,
)
from sclerobench.datasets.tables import column_key
from sclerobench.datasets.transects import cut_along
from sclerobench.measure.index import IndexedImage
from sclerobench.measure.output import make_generated
from sclerobench.measure.runner import content_hash
from sclerobench.review.archive import Archive
from sclerobench.review.suggestions import Suggester

Mode = Literal["open", "blind", "consensus"]

_SAME_ANNULUS = 0.03
"""Two readers' marks that lie closer, as a share of the line, are on one annulus."""
_LOCK_SECONDS = 10
_WHEN_CAUGHT = re.compile("(capture|catch|sample|sampling)?(date|month|quarter|season)")
"""A blind reader needs these to judge the edge, and they say nothing of the age."""


class ConflictError(BenchError):
    """The reading was saved from somewhere else since this page loaded it."""


@dataclass
class Desk:
    archive: Archive
    suggester: Suggester
    reader: str
    mode: Mode

    def __post_init__(self) -> None:
        self.store = ReadingStore(self.archive.root)
        self.reader = self.store.spelling_of(self.reader)
        self.owner = None if self.mode == "consensus" else self.reader
        # The page knows an image only by this key, since a file's name may give its age away.
        self.images = {hash_bytes(each.id): each for each in self.archive.images}
        # Now, so that a folder that cannot be written to is found before any work is done.
        make_generated(self.store.folder)

    @cached_property
    def id(self) -> str:
        """The same whenever this reader opens this folder in this way."""
        return hash_bytes(str(self.archive.root.resolve()), self.reader, self.mode)

    def queue(self) -> dict[str, Any]:
        files, rows = self.store.files_by_image(), []
        for key, image in self.images.items():
            try:
                row = self._row(key, image, files.get(image.id, []))
            except InputError:
                # Opening the image says which file is damaged.
                row = (-1,), {"key": key, "state": "damaged", "remark": ""}
            if row:
                rows.append((row[0], row[1] | {"name": self._name(key)}))
        rows.sort(key=lambda each: each[0])
        return {
            "desk": self.id,
            "folder": self.archive.root.resolve().name,
            "reader": self.reader,
            "mode": self.mode,
            "words": self.suggester.words,
            "can_mark": self.suggester.can_mark and self.mode != "blind",
            "images": [row for _, row in rows],
        }

    def open(self, key: str) -> dict[str, Any]:
        image, blind = self.images[key], self.mode == "blind"
        path = self.archive.path(image)
        size, own = self.archive.size(image), self.store.load(self.owner, image.id)
        readings = self.store.finished(self.store.files_of(image.id))
        others = self._others(readings)
        for each in filter(None, [own, *others]):
            each.require_made_on(content_hash(path))
        suggested, mm_per_pixel = self.suggester.first(image)
        if suggested is None or suggested.fault(size):
            suggested = Marking(width=min(max(8, max(size) // 60), 200))
        columns = image.columns.items()
        return {
            "name": self._name(key),
            "size": size,
            "revision": own.revision if own else 0,
            "marking": own.marking if own else self._start(suggested, others),
            "line_is_fixed": blind and any(each.line for each in others[:1]),
            "mm_per_pixel": mm_per_pixel,
            "flags": [] if blind else image.flags.split(),
            "columns": [
                x for x in columns if not blind or _WHEN_CAUGHT.fullmatch(column_key(x[0]))
            ],
            "others": [] if blind else list(map(_as_shown, others)),
        }

    def marks_along(self, key: str, drawn: Marking) -> Marking:
        image = self.images[key]
        if self.mode == "blind" or not drawn.line:
            raise InputError("The model marks only a line, and not for a blind reader.")
        _require_sound(drawn, self.archive.size(image))
        return self.suggester.along(image, drawn)

    def save(self, key: str, marking: Marking, revision: int) -> int:
        """Replace the reading of this `revision`, and return the new one."""
        image = self.images[key]
        photograph = self._photograph(image)
        _require_sound(marking, photograph.size)
        with FileLock(self.store.folder / ".lock", timeout=_LOCK_SECONDS):
            earlier = self.store.load(self.owner, image.id)
            if earlier and earlier.marking == marking:
                return earlier.revision  # The page is trying again, as our answer was lost.
            if earlier and earlier.revision != revision:
                raise ConflictError("This reading was changed in another tab or window.")
            if earlier:
                earlier.require_made_on(photograph.hash)
            now = datetime.now().astimezone()
            reading = SavedReading(
                **asdict(marking),
                reader=self.reader,
                blind=self.mode == "blind" and (earlier is None or earlier.blind),
                started=earlier.started if earlier else now,
                saved=now,
                revision=revision + 1,
                image=photograph,
            )
            self._write_strip(image, reading)
            self.store.save(self.owner, reading)
        return reading.revision

    def _name(self, key: str) -> str:
        return f"Image {key[:6].upper()}" if self.mode == "blind" else self.images[key].id

    def _others(self, readings: ImageReadings) -> list[SavedReading]:
        return [each for each in readings.by_reader if each.reader != self.owner]

    def _row(
        self, key: str, image: IndexedImage, files: list[Path]
    ) -> tuple[tuple[Any, ...], dict[str, str]] | None:
        """Its place in the queue, and its row. None where there is no consensus to settle."""
        readings = self.store.finished(files)
        others, remark = self._others(readings), ""
        begun = bool(files) and self.store.path(self.owner, image.id) in files
        done = len(others) < len(readings.by_reader) if self.owner else readings.consensus
        place: tuple[Any, ...]
        if self.mode == "blind":
            # In no order that could hint at an age, and first those that make a second reading.
            place = (not others, key)
        elif self.mode == "open":
            doubt = {"failed": 0, "check": 1}.get(image.status, 2)
            place = (bool(others), doubt, -len(image.flags.split()))
            remark = "read" if others else ("failed", "check", "")[doubt]
        elif readings.ages_differ:
            ages = [each.checked_age for each in others if each.settles_age]
            place, remark = (0,), " / ".join("?" if age is None else str(age) for age in ages)
        elif begun or any(_marks_differ(*pair) for pair in combinations(others, 2)):
            place, remark = (1,), "marks"
        else:
            return None
        state = "accepted" if done else "begun" if begun else "new"
        return place, {"key": key, "state": state, "remark": remark}

    def _start(self, suggested: Marking, others: list[SavedReading]) -> Marking:
        """A later reader gets the first reader's line, so that their marks can be compared."""
        first = others[0].marking if others else None
        if first and self.mode == "consensus":
            return replace(first, note="", finished=False)
        lined = first if first and first.line else suggested
        if self.mode == "blind" or lined.line_key != suggested.line_key:
            suggested = Marking(line=lined.line, width=lined.width)
        return replace(suggested, mm_per_pixel=first.mm_per_pixel if first else None)

    def _photograph(self, image: IndexedImage) -> ReadImage:
        path = self.archive.path(image)
        return ReadImage(
            id=image.id,
            path=image.pages[0][0],
            hash=content_hash(path),
            size=self.archive.size(image),
            # A run's calibration is not stored, since the next run may correct it.
            mm_per_pixel=None if self.archive.kind else self.suggester.first(image).mm_per_pixel,
            columns=image.columns,
        )

    def _write_strip(self, image: IndexedImage, reading: SavedReading) -> None:
        """For scoring and training a detector, which expects dark rings, as in `measure`."""
        circuli, path = reading.checked_circuli, self.store.strip_path(reading)
        if not (reading.finished and circuli) or path.exists():
            return
        strip = cut_along(self.archive.grey(image), reading.line, reading.width)
        profile, places = strip.mean(axis=0), np.arange(strip.shape[1]) + 0.5
        on_rings = np.interp(circuli, places, profile)
        between = np.interp(np.add(circuli[1:], circuli[:-1]) / 2, places, profile)
        is_bright = len(between) and (on_rings[1:] > between).mean() > 0.5
        write_file(path, png_bytes(255 - strip if is_bright else strip), overwrite=True)


def _require_sound(marking: Marking, size: tuple[int, int]) -> None:
    if fault := marking.fault(size):
        raise InputError(f"This reading cannot be right: {fault}.")


def _as_shown(reading: SavedReading) -> dict[str, Any]:
    return {"reader": reading.reader, "blind": reading.blind, "marking": reading.marking}


def _marks_differ(first: Marking, second: Marking) -> bool:
    ours, theirs = first.checked_annuli, second.checked_annuli
    if ours is None or theirs is None or first.line_key != second.line_key:
        return False
    if len(ours) != len(theirs):
        return True
    return bool((np.abs(np.subtract(ours, theirs)) > _SAME_ANNULUS * first.length).any())
