"""`bench measure`, for every kind of specimen."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike

from sclerobench.benchmarks.in_memory import image_files
from sclerobench.core.errors import UnknownNameError
from sclerobench.reports.document import Block, to_html, to_text
from sclerobench.reports.views import pandas

PathLike = str | os.PathLike[str]
Kind = Literal["scales", "coral", "eggs", "origin", "identity"]


@dataclass(frozen=True, repr=False)
class Measurements:
    """A finished run. It shows as the command's summary, and its tables are the files in `out`."""

    out: Path
    main_table: str
    failed: int
    """How many images gave no result. The tables say why."""
    summary: Callable[[], Iterable[Block]]

    @property
    def tables(self) -> list[str]:
        return sorted(path.stem for path in self.out.glob("*.csv"))

    def to_frame(self, table: str | None = None) -> Any:
        """One of `tables` as a pandas data frame."""
        name = table or self.main_table
        if name not in self.tables:
            raise UnknownNameError("table", name, self.tables)
        # The first column names the image, and '007' is not 7.
        return pandas().read_csv(self.out / f"{name}.csv", converters={0: str})

    def __repr__(self) -> str:
        return to_text(self.summary())

    def _repr_html_(self) -> str:
        return to_html(self.summary())


def measure(
    kind: Kind,
    images: PathLike | Iterable[PathLike] | Mapping[str, ArrayLike],
    out: PathLike,
    *,
    pictures: bool = True,
    **options: Any,
) -> Measurements:
    """Measure files, folders, or arrays by name. `options` are the flags of that kind's command."""
    if kind not in _KINDS:
        raise UnknownNameError("kind of measurement", kind, _KINDS)
    with ExitStack() as stack:
        if isinstance(images, Mapping):
            images = stack.enter_context(image_files(images))
        paths = [images] if isinstance(images, str | os.PathLike) else list(images)
        return _KINDS[kind](paths, Path(out).expanduser(), pictures, **options)


def _scales(images: list[PathLike], out: Path, pictures: bool, **options: Any) -> Measurements:
    from sclerobench.measure.scales.options import ScaleOptions
    from sclerobench.measure.scales.run import measure_scales
    from sclerobench.reports.scales.pictures import draw_pictures
    from sclerobench.reports.scales.summary import summary_blocks

    run = measure_scales(images, out, ScaleOptions(**options), draw_pictures if pictures else None)
    return Measurements(out, "summary", run.failed, lambda: summary_blocks(run))


def _coral(images: list[PathLike], out: Path, pictures: bool, **options: Any) -> Measurements:
    from sclerobench.measure.coral.run import measure_coral
    from sclerobench.reports.coral import draw_overlay, summary_blocks

    for name in ("boundaries", "regions", "metadata", "standards"):
        options[name] = options.get(name) and Path(options[name])
    run = measure_coral(images, out, overlay=draw_overlay if pictures else None, **options)
    return Measurements(out, "regions", run.failed, lambda: summary_blocks(run))


def _classes(
    kind: str, images: list[PathLike], out: Path, pictures: bool, **options: Any
) -> Measurements:
    from sclerobench.measure.classes.run import measure_eggs, measure_origin
    from sclerobench.reports.classes import draw_heat_map, summary_blocks

    classify = measure_eggs if kind == "eggs" else measure_origin
    run = classify(images, out, draw=draw_heat_map if pictures else None, **options)
    return Measurements(out, "predictions", run.failed, lambda: summary_blocks(run))


def _identity(images: list[PathLike], out: Path, pictures: bool, **options: Any) -> Measurements:
    from sclerobench.measure.identity.run import measure_identity
    from sclerobench.reports.identity import draw_sheet, summary_blocks

    run = measure_identity(images, out=out, sheet=draw_sheet if pictures else None, **options)
    return Measurements(out, "matches", run.failed, lambda: summary_blocks(run))


_KINDS: dict[str, Callable[..., Measurements]] = {
    "scales": _scales,
    "coral": _coral,
    "eggs": partial(_classes, "eggs"),
    "origin": partial(_classes, "origin"),
    "identity": _identity,
}
