"""Agreement among readers, as a document, as JSON and as a plot."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import msgspec
import numpy as np

from sclerobench.benchmarks.agreement.sources import study_sources
from sclerobench.benchmarks.agreement.study import Agreement, Kind, Readings, Study, TableOptions
from sclerobench.benchmarks.options import Options
from sclerobench.core.errors import InputError, UnknownNameError, counted, some_of
from sclerobench.core.evidence import Estimate
from sclerobench.core.in_memory import DataFrame, Images, PathLike, accepts_frames
from sclerobench.reports.document import (
    UNDEFINED,
    Block,
    Heading,
    Table,
    interval,
    number,
    with_interval,
)
from sclerobench.reports.views import View
from sclerobench.stats.agreement import TESTS, BiasTest, cross_table
from sclerobench.stats.jackknife import MIN_FOR_INTERVAL

_PAIR_COLUMNS = {
    "classes": ("agreement", "cohen_kappa"),
    "river-sea": ("agreement", "cohen_kappa"),
    "ages": ("agreement", "acv", "mean_difference"),
    "counts": ("acv", "mean_difference", "r2"),
    "measurements": ("mean_difference", "lower_limit", "upper_limit", "r2"),
    "marks": ("f1", "mce", "count_diff", "boundary_f", "mean_distance"),
}
_WIDEST_CROSS_TABLE = 14
_MOST_PAIRS_SHOWN = 28


class Agreements(View):
    """`metrics` is among all readers. With more than two, `pairs` has each pair."""

    def __init__(self, study: Study, part: str | None = None) -> None:
        self.study, self.scored, self._part = study, (), part
        self.metrics, self.tests = study.overall.metrics, study.overall.tests
        self.pairs, self.by_reader = study.pairs, study.by_reader
        self.parts = {name: Agreements(each, name) for name, each in study.parts.items()}

    @property
    def notices(self) -> list[str]:
        of_parts = (x for part in self.parts.values() for x in part.notices)
        return list(dict.fromkeys([*self.study.notices, *of_parts]))

    def to_dict(self) -> dict[str, Any]:
        results = msgspec.to_builtins([self.study.overall, *self.pairs])
        return {
            "results": results,
            "by_reader": msgspec.to_builtins(self.by_reader),
            "parts": {name: part.to_dict() for name, part in self.parts.items()},
            "notices": self.notices,
        }

    def plot(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write age-bias plots, Bland-Altman plots or tables of classes, as PNG, SVG or PDF."""
        from sclerobench.core.figures import save_figure
        from sclerobench.reports.agreement_figures import agreement_figure

        if (readings := self.study.readings) is None:
            raise InputError("Marks have no agreement plot. `bench report` draws them.")
        pairs = self.pairs or [self.study.overall]
        save_figure(agreement_figure(readings, pairs), Path(path), overwrite=overwrite)

    def blocks(self) -> list[Block]:
        overall = self.study.overall
        simulated = ", SIMULATED readers" if overall.simulated else ""
        subject = self._part or overall.kind.replace("river-sea", "river and sea ages together")
        blocks: list[Block] = [
            Heading(f"Agreement on {subject} ({overall.dataset}{simulated})"),
            *_extent(overall),
            self._metrics_table(),
        ]
        if overall.tests:
            rows = [[TESTS[name], *_test_cells(test)] for name, test in overall.tests.items()]
            blocks.append(Table(["Test for bias", "Statistic", "df", "p"], rows))
        if self.pairs:
            blocks += self._reader_table() + self._pair_tables()
        elif self.study.readings:
            blocks += _cross_table(self.study.readings)
        return blocks + [block for part in self.parts.values() for block in part.blocks()]

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {"readers": ", ".join(each.readers), "metric": name} | msgspec.structs.asdict(value)
            for each in (self.study.overall, *self.by_reader, *self.pairs)
            for name, value in each.metrics.items()
        ]

    def _metrics_table(self) -> Table:
        rows = [
            [metric.title, number(each.value, metric), interval(each, metric)]
            for name, each in self.metrics.items()
            for metric in [self.study.metrics[name]]
        ]
        width = 3 if any(row[2] for row in rows) else 2
        return Table(["Metric", "Value", "95% interval"][:width], [row[:width] for row in rows])

    def _reader_table(self) -> list[Block]:
        if not self.by_reader:
            return []
        metrics = self.study.metrics
        rows = [
            [
                *each.readers,
                f"{each.samples:,}",
                *(with_interval(value, metrics[name]) for name, value in each.metrics.items()),
            ]
            for each in self.by_reader
        ]
        first = metrics[next(iter(self.by_reader[0].metrics))].title
        centre = "the median" if self.study.overall.kind == "measurements" else "the modal age"
        return [
            f"Each reader beside {centre} of all readers, with 95% intervals:",
            Table(["Reader", "Read", first, "Bias"], rows),
        ]

    def _pair_tables(self) -> list[Block]:
        if len(self.pairs) > _MOST_PAIRS_SHOWN:
            return [f"For each of the {len(self.pairs):,} pairs of readers, see --json."]
        first, metrics = self.pairs[0], self.study.metrics
        names = [name for name in _PAIR_COLUMNS[first.kind] if name in first.metrics]
        rows = [
            [
                *pair.readers,
                f"{pair.samples:,}",
                *(with_interval(pair.metrics.get(x, Estimate(None)), metrics[x]) for x in names),
            ]
            for pair in self.pairs
        ]
        tables: list[Block] = [
            Table(["First", "Second", "Both read", *(metrics[x].title for x in names)], rows)
        ]
        if first.tests:
            rows = [
                [*pair.readers, *(_test_cells(test)[2] for test in pair.tests.values())]
                for pair in self.pairs
            ]
            tables.append(Table(["First", "Second", *(f"{TESTS[x]} p" for x in first.tests)], rows))
            tables.append("Each p stands alone: none is adjusted for the number of pairs.")
        return tables


def _extent(overall: Agreement) -> list[str]:
    noun = "image" if overall.kind == "marks" else "item"
    grouped = overall.specimens not in (None, overall.samples)
    source = f" from {counted(overall.specimens or 0, 'specimen')}" if grouped else ""
    lines = [f"{counted(overall.samples, noun)}{source}, read by {some_of(overall.readers, 6)}."]
    first, second, *others = overall.readers
    if overall.kind == "marks":
        lines.append("The mean over pairs:" if others else f"{second} is scored against {first}.")
    elif others and "agreement" in overall.metrics:
        lines.append("Agreement is the share of items on which all who read them agree.")
    elif not others and "mean_difference" in overall.metrics:
        lines.append(f"A difference is {second} minus {first}.")
    if overall.specimens and overall.specimens < MIN_FOR_INTERVAL:
        lines.insert(1, f"No intervals: they need {MIN_FOR_INTERVAL} specimens.")
    return lines


def _test_cells(test: BiasTest) -> list[str]:
    if test.p is None:
        return [UNDEFINED] * 3
    return [f"{test.statistic:.4f}", str(test.df), f"{test.p:.3g}"]


def _cross_table(readings: Readings) -> list[Block]:
    both = readings.values[np.isfinite(readings.values).all(axis=1)]
    if readings.kind == "measurements" or len(np.unique(both)) > _WIDEST_CROSS_TABLE:
        return []
    values, counts = cross_table(both[:, 0], both[:, 1])
    names = [readings.classes[int(x)] if readings.classes else f"{x:g}" for x in values]
    rows = [
        [name, *(f"{count:,}" if count else "." for count in row)]
        for name, row in zip(names, counts.tolist(), strict=True)
    ]
    first, second = readings.readers
    return [
        f"Items, with {first} down the side and {second} along the top:",
        Table(["", *names], rows),
    ]


@accepts_frames
def agree(
    *sources: PathLike | DataFrame,
    columns: Sequence[str] = (),
    kind: str | None = None,
    missing: Sequence[str] = (),
    key: Sequence[str] = (),
    reader: str | None = None,
    suggestions: bool = False,
    specimen: str | None = None,
    metadata: PathLike | DataFrame | None = None,
    evaluator: str | None = None,
    iou: float | None = None,
    tolerance: float | None = None,
    threshold: float | None = None,
    first_class_id: int | None = None,
    images: Images | None = None,
    format: str | None = None,
) -> Agreements:
    """Measure agreement, from a table with a column a reader or from each reader's files."""
    options = Options.among(locals() | {"columns": None})
    kinds: dict[str, Kind] = {each: each for each in get_args(Kind)}
    if kind is not None and kind not in kinds:
        raise UnknownNameError("kind of reading", kind, kinds)
    for_tables = TableOptions(
        columns=_listed(columns),
        key=_listed(key),
        reader=reader,
        suggestions=suggestions,
        kind=kinds.get(kind or ""),
        missing=_listed(missing),
        specimen=specimen,
        metadata=options.metadata,
    )
    return Agreements(study_sources([os.fspath(each) for each in sources], for_tables, options))


def _listed(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
