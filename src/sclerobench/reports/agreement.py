"""Agreement among readers, as a document, as JSON and as a plot."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from sclerobench.benchmarks.agreement.study import Agreement, Readings, Study
from sclerobench.core.errors import counted, some_of
from sclerobench.core.in_memory import PathLike
from sclerobench.reports.document import Block, Heading, Number, Table, formatted, with_interval
from sclerobench.reports.results import metrics_table
from sclerobench.reports.views import View
from sclerobench.stats.agreement import TESTS, cross_table
from sclerobench.stats.jackknife import MIN_FOR_INTERVAL

if TYPE_CHECKING:
    from sclerobench.tasks.figures import Chart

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
    """`metrics` is among all readers. With more than two, see also `pairs` and `by_reader`."""

    def __init__(self, study: Study, subject: str = "", inputs: Sequence[object] = ()) -> None:
        self.study, self.inputs = study, inputs
        self.subject = subject or study.overall.kind.replace("river-sea", "river and sea ages")
        self.metrics, self.tests = study.overall.metrics, study.overall.tests
        self.pairs, self.by_reader = study.pairs, study.by_reader
        self.parts = {name: Agreements(each, name, inputs) for name, each in study.parts.items()}

    @property
    def notices(self) -> list[str]:
        of_parts = (notice for part in self.parts.values() for notice in part.notices)
        return list(dict.fromkeys([*self.study.notices, *of_parts]))

    def to_dict(self) -> dict[str, Any]:
        return {
            "results": msgspec.to_builtins([self.study.overall, *self.pairs]),
            "by_reader": msgspec.to_builtins(self.by_reader),
            "parts": {name: part.to_dict() for name, part in self.parts.items()},
            "notices": self.notices,
        }

    def plot(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write age-bias plots, Bland-Altman plots or tables of classes, as PNG, SVG or PDF."""
        self.save_figure(path, overwrite=overwrite)

    def charts(self) -> Iterator["Chart"]:
        from sclerobench.reports.agreement_figures import agreement_figure
        from sclerobench.tasks.figures import Chart

        for each in (self, *self.parts.values()):
            readings = each.study.readings
            # The marks of a large exchange have too many pairs to draw.
            if readings and (each is self or len(each.pairs) <= _MOST_PAIRS_SHOWN):
                draw = partial(agreement_figure, readings, each.pairs or [each.study.overall])
                yield Chart(each.subject, f"Agreement on {each.subject}", "", draw)

    def blocks(self) -> Iterator[Block]:
        overall = self.study.overall
        simulated = ", SIMULATED readers" if overall.simulated else ""
        yield Heading(f"Agreement on {self.subject} ({overall.dataset}{simulated})")
        yield from _extent(overall)
        yield metrics_table(self.metrics, self.study.metrics)
        if self.tests:
            rows = [
                [TESTS[name], formatted(x.statistic, ".4f"), formatted(x.df), formatted(x.p, ".3g")]
                for name, x in self.tests.items()
            ]
            yield Table(["Test for bias", "Statistic", "df", "p"], rows, "tests")
        if self.by_reader:
            yield from self._reader_blocks()
        if len(self.pairs) > _MOST_PAIRS_SHOWN:
            yield f"For each of the {len(self.pairs):,} pairs of readers, see --json."
        elif self.pairs:
            yield from self._pair_blocks()
        elif self.study.readings:
            yield from _cross_table(self.study.readings)
        for part in self.parts.values():
            yield from part.blocks()

    def _rows(self) -> Iterator[dict[str, Any]]:
        for each in (self.study.overall, *self.by_reader, *self.pairs):
            for name, value in each.metrics.items():
                yield {"readers": ", ".join(each.readers), "metric": name} | msgspec.structs.asdict(
                    value
                )

    def _row(self, each: Agreement, names: Sequence[str]) -> list[str]:
        cells = [with_interval(each.metrics.get(x), self.study.metrics[x]) for x in names]
        return [*each.readers, formatted(each.samples), *cells]

    def _reader_blocks(self) -> Iterator[Block]:
        names = list(self.by_reader[0].metrics)
        centre = "the median" if self.study.overall.kind == "measurements" else "the modal age"
        yield f"Each reader compared with {centre} of all readers, with 95% intervals:"
        header = ["Reader", "Readings", self.study.metrics[names[0]].title, "Bias"]
        yield Table(header, [self._row(each, names) for each in self.by_reader], "readers")

    def _pair_blocks(self) -> Iterator[Block]:
        first = self.pairs[0]
        names = [name for name in _PAIR_COLUMNS[first.kind] if name in first.metrics]
        header = ["First", "Second", "Both read", *(self.study.metrics[x].title for x in names)]
        yield Table(header, [self._row(pair, names) for pair in self.pairs], "pairs", keys=2)
        if first.tests:
            rows = [
                [*pair.readers, *(formatted(test.p, ".3g") for test in pair.tests.values())]
                for pair in self.pairs
            ]
            header = ["First", "Second", *(f"{TESTS[name]} p" for name in first.tests)]
            yield Table(header, rows, "tests", keys=2)
            yield "No p is adjusted for the number of pairs."


def _extent(overall: Agreement) -> Iterator[str]:
    items = counted(overall.samples, "image" if overall.kind == "marks" else "item")
    if overall.specimens and overall.specimens != overall.samples:
        items += f" from {counted(overall.specimens, 'specimen')}"
    yield f"{items}, read by {some_of(overall.readers, 6)}."
    if overall.specimens and overall.specimens < MIN_FOR_INTERVAL:
        yield f"No intervals: they need {MIN_FOR_INTERVAL} specimens."
    first, second, *others = overall.readers
    if overall.kind == "marks":
        yield "The mean over pairs:" if others else f"{second} is scored against {first}."
    elif others and "agreement" in overall.metrics:
        yield "Agreement is the share of items on which all who read them agree."
    elif "mean_difference" in overall.metrics:
        yield f"A difference is {second} minus {first}."


def _cross_table(readings: Readings) -> Iterator[Block]:
    both = readings.values[np.isfinite(readings.values).all(axis=1)]
    if readings.kind == "measurements" or len(np.unique(both)) > _WIDEST_CROSS_TABLE:
        return
    values, counts = cross_table(both[:, 0], both[:, 1])
    names = [readings.classes[int(x)] if readings.classes else f"{x:g}" for x in values]
    rows = [
        [name, *(formatted(count) if count else Number.of(".", {"": 0}) for count in row)]
        for name, row in zip(names, counts.tolist(), strict=True)
    ]
    first, second = readings.readers
    yield f"Items, with {first} down the side and {second} along the top:"
    yield Table(["", *names], rows, "counts")
