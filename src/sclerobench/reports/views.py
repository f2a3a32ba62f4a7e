"""What the Python functions return: results that print, show in a notebook, convert and save."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from sclerobench.benchmarks.compare import Comparison
from sclerobench.benchmarks.data import location
from sclerobench.benchmarks.records import save_runs
from sclerobench.benchmarks.rescore import Rescored
from sclerobench.benchmarks.results import Metrics, Result, Scored
from sclerobench.core.errors import InputError, UnknownNameError
from sclerobench.core.files import require_apart
from sclerobench.core.in_memory import DataFrame, PathLike
from sclerobench.core.progress import notify
from sclerobench.reports import comparisons, results
from sclerobench.reports.document import Block, Heading, Table, to_html, to_markdown, to_text
from sclerobench.stats.verdicts import Outcome

if TYPE_CHECKING:
    from sclerobench.tasks.figures import Chart

Part = TypeVar("Part", Table, "Chart")
Files = Mapping[str, PathLike | list[PathLike]]
"""Where to save tables or figures, by their names. The name '' is the main one's."""


class Document(ABC):
    """Its tables save as CSV, Markdown or LaTeX, and its figures as SVG, PDF or PNG."""

    inputs: Sequence[object] = ()
    """What it was made from, which nothing that it saves may replace."""

    @abstractmethod
    def blocks(self) -> Iterable[Block]:
        """What every format is made from."""

    def charts(self) -> Iterable["Chart"]:
        return ()

    @property
    def notices(self) -> list[str]:
        return []

    @property
    def tables(self) -> dict[str, Table]:
        """By name, with the main one first."""
        found = [block for block in self.blocks() if isinstance(block, Table)]
        return _by_name(sorted(found, key=lambda table: table.name != "models"))

    @property
    def figures(self) -> dict[str, "Chart"]:
        """By name. `draw()` of each gives a matplotlib figure."""
        return _by_name(self.charts())

    def save_table(self, path: PathLike, name: str = "", *, overwrite: bool = False) -> list[Path]:
        """By default the main table. With the name 'all', each goes to a file of its own."""
        chosen = self._chosen(self.tables, "table", name, path)
        return [table.save(file, overwrite=overwrite) for file, table in chosen.items()]

    def save_figure(self, path: PathLike, name: str = "", *, overwrite: bool = False) -> list[Path]:
        """By default the first figure. With the name 'all', each goes to a file of its own."""
        from sclerobench.core.figures import save_figure

        chosen = self._chosen(self.figures, "figure", name, path)
        for file, chart in chosen.items():
            save_figure(chart.draw(), file, overwrite=overwrite)
        return list(chosen)

    def _chosen(
        self, parts: dict[str, Part], kind: str, name: str, path: PathLike
    ) -> dict[Path, Part]:
        file = Path(path).expanduser()
        if not parts:
            raise InputError(f"This result has no {kind} to save in {file}.")
        if name == "all":
            chosen = {file.with_stem(f"{file.stem}-{own}"): part for own, part in parts.items()}
        elif name in parts or not name:
            chosen = {file: parts[name or next(iter(parts))]}
        else:
            raise UnknownNameError(kind, name, [*parts, "all"])
        for each in chosen:
            # In a folder of labels, these could be read as labels or images next time.
            require_apart(each, *self.inputs, read_back=each.suffix.lower() in (".csv", ".png"))
        return chosen

    def to_markdown(self) -> str:
        return to_markdown([*self.blocks(), *self.notices])

    def __str__(self) -> str:
        return to_text(self.blocks())

    def __repr__(self) -> str:
        return to_text([*self.blocks(), *self.notices])

    def _repr_html_(self) -> str:
        return to_html([*self.blocks(), *self.notices])


def save_parts(
    document: Document, tables: Files | None, figures: Files | None, overwrite: bool
) -> None:
    for save, files in ((document.save_table, tables), (document.save_figure, figures)):
        for name, paths in (files or {}).items():
            for path in paths if isinstance(paths, list) else [paths]:
                for file in save(path, name, overwrite=overwrite):
                    notify(f"Wrote {file}")


def _by_name(parts: Iterable[Part]) -> dict[str, Part]:
    """Names are made safe for files, and those that repeat are numbered."""
    named: dict[str, Part] = {}
    for part in parts:
        stem = re.sub(r"\W+", "-", part.name.lower()).strip("-") or "table"
        names = (f"{stem}-{place}" if place > 1 else stem for place in count(1))
        named[next(name for name in names if name not in named)] = part
    return named


def inputs_of(runs: Iterable[Scored]) -> list[object]:
    return [
        each
        for run in runs
        for each in (
            location(run.evaluation.source),
            *run.submission.sources,
            *run.evaluation.options.inputs,
        )
    ]


class View(Document):
    """A document that is also JSON and a data frame."""

    has_failures = False

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""

    @abstractmethod
    def _rows(self) -> Iterable[dict[str, Any]]: ...

    def to_frame(self) -> DataFrame:
        """A pandas data frame with a row for each metric of each result."""
        return _frame(self._rows())


class _ScoredRuns(View):
    def __init__(self, scored: Iterable[Scored]) -> None:
        self.scored = list(dict.fromkeys(scored))
        self.inputs = inputs_of(self.scored)
        self.has_failures = any(each.result.failures for each in self.scored)

    @property
    def notices(self) -> list[str]:
        return list(dict.fromkeys(x for each in self.scored for x in results.result_notices(each)))

    def charts(self) -> Iterator["Chart"]:
        from sclerobench.reports.charts import own_charts, shared_charts

        for group in self._groups():
            yield from shared_charts(group)
            for name, scored in group.items():
                yield from own_charts(name, scored)

    def _groups(self) -> list[dict[str, Scored]]:
        groups = results.comparable(map(Rescored, self.scored))
        return [{name: run.scored for name, run in group.items()} for group in groups]

    def _rows(self) -> Iterator[dict[str, Any]]:
        for each in self.scored:
            yield from _metric_rows(each.result, each.result.model, each.result.metrics)


class Results(_ScoredRuns):
    """One `Result` for each model and data set. It can be indexed and iterated."""

    def __init__(self, scored: Sequence[Scored], *, per_image: bool = False) -> None:
        super().__init__(scored)
        self._per_image = per_image

    def __len__(self) -> int:
        return len(self.scored)

    def __getitem__(self, index: int) -> Result:
        return self.scored[index].result

    @property
    def metrics(self) -> Metrics:
        """Of the only result."""
        if len(self) != 1:
            raise InputError("There is a result for each data set: use results[0].metrics.")
        return self[0].metrics

    def blocks(self) -> Iterator[Block]:
        for each in self.scored:
            yield from results.result_blocks(each)
            if self._per_image:
                yield results.image_table(each)
        for group in self._groups():
            if len(group) > 1:
                yield Heading(f"All models on {results.data_title(next(iter(group.values())))}")
                yield from results.side_by_side(group)

    def to_dict(self) -> dict[str, Any]:
        return {"results": [results.result_json(x, per_image=self._per_image) for x in self.scored]}

    def by_image(self) -> DataFrame:
        """A pandas data frame with a row for each image."""
        return _frame(
            {"dataset": each.result.dataset} | row
            for each in self.scored
            for row in results.image_rows(each)
        )

    def save(self, path: PathLike, *, overwrite: bool = False) -> list[Path]:
        """Write run records: into one .json file, or into a folder with a file for each."""
        return save_runs(self.scored, Path(path), overwrite=overwrite)


class Comparisons(_ScoredRuns):
    """One `Comparison` for each data set and pair. It can be indexed and iterated."""

    _GATE = False

    def __init__(self, found: Sequence[Comparison]) -> None:
        super().__init__(side for each in found for side in (each.first, each.second))
        self.comparisons = found

    def __len__(self) -> int:
        return len(self.comparisons)

    def __getitem__(self, index: int) -> Comparison:
        return self.comparisons[index]

    @property
    def conclusion(self) -> str:
        return "\n".join(comparisons.conclusion(x, gate=self._GATE) for x in self.comparisons)

    def blocks(self) -> Iterator[Block]:
        """Models that cover the same images share one table. A person always gets their own."""
        for _, grouped in groupby(self.comparisons, lambda x: x.against_person or x.first):
            if len(group := list(grouped)) > 1:
                yield from comparisons.several_models(group)
            else:
                yield from comparisons.comparison_blocks(group[0], gate=self._GATE)

    def to_dict(self) -> dict[str, Any]:
        found = [comparisons.comparison_json(each, gate=self._GATE) for each in self.comparisons]
        return {"results": found}

    def _rows(self) -> Iterator[dict[str, Any]]:
        yield from super()._rows()
        for each in self.comparisons:
            name = f"{each.second.result.model} minus {each.first.result.model}"
            gaps = comparisons.shown_differences(each, gate=self._GATE)
            yield from _metric_rows(each.second.result, name, gaps)


class Decision(Comparisons):
    """A gate's verdict. It is true only for a PASS, so `assert gate(...)` is safe."""

    _GATE = True

    @property
    def verdict(self) -> Outcome:
        return self[0].verdict.outcome

    def __bool__(self) -> bool:
        return self.verdict == "PASS"

    def to_junit(self) -> str:
        return comparisons.junit_xml(self[0])


def _frame(rows: Iterable[dict[str, Any]]) -> DataFrame:
    import pandas

    return pandas.DataFrame(list(rows))


def _metric_rows(result: Result, model: str, metrics: Metrics) -> Iterator[dict[str, Any]]:
    place = {"dataset": result.dataset, "simulated": result.simulated, "model": model}
    for name, each in metrics.items():
        yield place | {"metric": name, "value": each.value, "low": each.low, "high": each.high}
