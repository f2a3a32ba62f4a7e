"""What a user can ask of `measure scales`, and the checks on it."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError, UnknownNameError, counted, some_of
from sclerobench.core.images import Calibration
from sclerobench.core.names import fold
from sclerobench.core.progress import notify
from sclerobench.datasets.reader import read_annotations
from sclerobench.datasets.transects import Point
from sclerobench.measure.inputs import read_pixel_sizes, rows_for
from sclerobench.measure.runner import holds_a_run
from sclerobench.measure.scales.reading import LONGEST
from sclerobench.tasks.detection.annotations import Boxes

Words = Iterable[int | str] | int | str

_EXPORTS = {
    "voc": "review/voc",
    "imagej": "review/imagej",
    "rfishbc": "rfishbc.csv",
    "rwl": "rwl_series.csv",
}
_UM_PER_PIXEL = (0.1, 100)
"""Light shows no detail far below the first, and circuli are closer together than the second."""


def transect_names(angles: Words | None, main: int | str | None) -> tuple[list[str] | None, str]:
    """The transects to lay (None for the default ones), and the one that the summary describes."""
    names = list(dict.fromkeys(map(_transect_name, _words(() if angles is None else angles))))
    choices = names or [LONGEST]
    if main is None:
        return names or None, LONGEST if LONGEST in choices else choices[0]
    if (chosen := _transect_name(fold(str(main)))) not in choices:
        raise InputError(f"The main transect, {chosen}, must be among the --angles.")
    return names or None, chosen


def export_names(asked: Words, out: Path) -> list[str]:
    """Those asked for, and those that an earlier run wrote, which must match the new tables."""
    if unknown := [name for name in _words(asked) if name not in _EXPORTS]:
        raise UnknownNameError("export", unknown[0], _EXPORTS)
    earlier = [name for name, file in _EXPORTS.items() if (out / file).exists()]
    return sorted({*_words(asked), *(earlier if holds_a_run(out) else ())})


def given_calibrations(
    samples: Sequence[Sample], um_per_pixel: float | None, table: Path | None
) -> dict[str, Calibration]:
    """By sample id. The table outranks the one value for all images."""
    given = {}
    if um_per_pixel is not None:
        _require_possible(um_per_pixel, "--um-per-pixel")
        for_all = Calibration(um_per_pixel / 1000, "um-per-pixel option")
        given = {sample.id: for_all for sample in samples}
    if table:
        sizes = read_pixel_sizes(table, samples)
        if absent := [sample.id for sample in samples if sample.id not in sizes]:
            images = counted(len(absent), "image")
            notify(f"The calibration table has no value for {images}: {some_of(absent)}.")
        for name, mm in sizes.items():
            _require_possible(mm * 1000, f"{table}, for '{name}',")
            given[name] = Calibration(mm, "calibration table")
    return given


def _require_possible(um_per_pixel: float, source: str) -> None:
    if not _UM_PER_PIXEL[0] <= um_per_pixel <= _UM_PER_PIXEL[1]:
        raise InputError(
            f"{source} gives {um_per_pixel:g} micrometres a pixel, but a photograph of a scale has "
            f"from {_UM_PER_PIXEL[0]:g} to {_UM_PER_PIXEL[1]:g}. Check the unit: 370 pixels a "
            "millimetre, or 0.0027 millimetres a pixel, is 2.7 micrometres a pixel."
        )


def _words(values: Words) -> list[str]:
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
    marks = read_annotations(path, by_person=True)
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
