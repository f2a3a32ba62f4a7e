"""What a user can ask of `measure scales`, and the checks on it."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from sclerobench.core.annotations import Sample
from sclerobench.core.boxes import Boxes
from sclerobench.core.errors import InputError, UnknownNameError
from sclerobench.core.naming import fold
from sclerobench.datasets.reading import read_annotations
from sclerobench.datasets.transects import Point
from sclerobench.measure.scales.reading import LONGEST
from sclerobench.measure.user_tables import rows_for
from sclerobench.zoo.model import Model

EXPORTS = ("voc", "imagej", "rfishbc", "rwl")


@dataclass(frozen=True, kw_only=True)
class ScaleOptions:
    """The flags of `bench measure scales`, with underscores."""

    angles: Sequence[int | str] | None = None
    """Whole degrees (0 points right and 90 up) or 'longest'. None: the longest and four more."""
    foci: Path | str | None = None
    um_per_pixel: float | None = None
    calibration: Path | str | None = None
    metadata: Path | str | None = None
    model: str | Model | None = None
    threshold: float | None = None
    export: Sequence[str] = ()
    main_transect: int | str | None = None
    max_circuli: int | None = None
    separate_files: bool = False

    def __post_init__(self) -> None:
        if self.um_per_pixel is not None and not 0 < self.um_per_pixel < math.inf:
            raise InputError(f"--um-per-pixel must be above 0, not {self.um_per_pixel:g}.")
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise InputError(f"--threshold must be from 0 to 1, not {self.threshold:g}.")
        if self.max_circuli is not None and self.max_circuli < 1:
            raise InputError(f"--max-circuli must be 1 or more, not {self.max_circuli}.")
        if unknown := [name for name in self.exports if name not in EXPORTS]:
            raise UnknownNameError("export", unknown[0], EXPORTS)
        if self.main not in (self.transects or [LONGEST]):
            raise InputError(f"The main transect, {self.main}, must be among the --angles.")

    @property
    def exports(self) -> list[str]:
        return sorted(set(_words(self.export)))

    @property
    def transects(self) -> list[str] | None:
        return list(dict.fromkeys(map(_transect_name, _words(self.angles or ())))) or None

    @property
    def main(self) -> str:
        """The transect that the summary and the exports describe."""
        if self.main_transect is not None:
            return _transect_name(fold(str(self.main_transect)))
        names = self.transects or [LONGEST]
        return LONGEST if LONGEST in names else names[0]


def _words(values: Iterable[object] | str | int) -> list[str]:
    listed = [values] if isinstance(values, str | int) else values
    return [word for value in listed for word in re.findall(r"[^,\s]+", fold(str(value)))]


def _transect_name(word: str) -> str:
    if word == LONGEST:
        return word
    if not re.fullmatch(r"-?\d{1,3}(\.0*)?", word) or abs(float(word)) > 360:
        raise InputError(f"'{word}' is not an angle. Give whole degrees up to 360, or {LONGEST}.")
    degrees = int(float(word))
    return str(degrees if degrees >= 0 else degrees + 360)


def read_foci(path: Path, samples: Sequence[Sample]) -> dict[str, Point]:
    """By sample id, from a table of image, x and y, or from points or boxes in any format."""
    marks = read_annotations(path)
    if not isinstance(marks, Boxes):
        raise InputError(f"{path} holds no points or boxes. Give a table of image, x and y.")
    if named := [index for index, each in enumerate(marks.classes) if fold(str(each)) == "focus"]:
        marks = marks.rows(marks.label == named[0])
    rows, centres = marks.rows_by_sample(), marks.centres.tolist()
    foci = {}
    for name, found in rows_for(samples, [x.file or x.id for x in marks.samples], path).items():
        points = {(centres[row][0], centres[row][1]) for index in found for row in rows[index]}
        if len(points) > 1:
            raise InputError(f"{path}: '{name}' has {len(points)} foci. Keep one.")
        if points:
            foci[name] = points.pop()
    return foci
