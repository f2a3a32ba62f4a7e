"""A finished `measure` run, on screen, as JSON and as data frames."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from heapq import nsmallest
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sclerobench.core.errors import UnknownNameError, counted, some_of
from sclerobench.reports.document import Block, Table, to_html, to_markdown, to_text

if TYPE_CHECKING:
    import pandas

    from sclerobench.measure import runner

_MOST_ROWS = 20
_MOST_FAILURES = 5
_LONGEST_CELL = 30
_URGENCY = {"failed": 0, "check": 1}


@dataclass(frozen=True, repr=False)
class Measurements:
    """It shows as the command's summary. Iterating gives the rows of the first table."""

    run: "runner.Run[Any]"

    @property
    def out(self) -> Path:
        return self.run.folder.root

    @property
    def failed(self) -> int:
        """How many images gave no result. The tables say why."""
        return self.run.counts["failed"]

    @property
    def tables(self) -> list[str]:
        return sorted(path.stem for path in self.out.glob("*.csv"))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return self.run.rows()

    def to_frame(self, table: str | None = None) -> "pandas.DataFrame":
        """One of `tables`. By default it is the one that the summary says to start with."""
        import pandas

        name = table or self._main_table
        if name not in self.tables:
            raise UnknownNameError("table", name, self.tables)
        # Names stay text: '007' is not 7, and the river 'NA' is not missing.
        names = dict.fromkeys(["image", "scale_id", "img_id", "id", "query", "individual"], str)
        return pandas.read_csv(
            self.out / f"{name}.csv", dtype=names, keep_default_na=False, na_values=[""]
        )

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. "results" holds the first table, and other keys the other shown."""
        run = self.run
        counts = {status: run.counts[status] for status in ("ok", "check", "failed")}
        return {
            "out": str(self.out),
            "counts": counts | {"reused": run.reused},
            "method": run.method,
            "results": list(self),
            **{table.name: list(run.rows(table)) for table in run.tables[1:] if table.shown},
        }

    def blocks(self) -> Iterator[Block]:
        """What needs attention comes first in each table."""
        run = self.run
        for table in run.tables:
            yield from self._shown(table)
        yield from self._problems()
        yield from run.kind.remarks(run)
        reused = f" ({run.reused:,} from an earlier run)" if run.reused else ""
        yield (
            f"{counted(len(run.samples), run.kind.noun)}{reused}: {run.counts['ok']:,} ok, "
            f"{run.counts['check']:,} to check, {self.failed:,} failed."
        )
        yield f"The results are in {self.out}. Start with {self._main_table}.csv."

    def to_markdown(self) -> str:
        return to_markdown(self.blocks())

    def __repr__(self) -> str:
        return to_text(self.blocks())

    def _repr_html_(self) -> str:
        return to_html(self.blocks())

    @property
    def _main_table(self) -> str:
        return self.run.kind.start_with or self.run.tables[0].name

    def _shown(self, table: "runner.Table[Any]") -> Iterator[Block]:
        every = self.run.rows(table) if table.shown else ()
        rows = nsmallest(_MOST_ROWS + 1, every, key=_urgency)
        columns = [name for name in table.shown if any(row.get(name) is not None for row in rows)]
        if rows:
            cells = [[_cell(row[name]) for name in columns] for row in rows[:_MOST_ROWS]]
            yield Table([table.shown[name] for name in columns], cells)
        if len(rows) > _MOST_ROWS:
            yield f"These are {_MOST_ROWS} rows of {table.name}.csv, the most urgent first."

    def _problems(self) -> Iterator[str]:
        first = self.run.tables[0]
        name, failures = first.columns[0], []
        flagged: dict[str, dict[str, None]] = defaultdict(dict)
        for row in self:
            if row["status"] == "failed":
                failures.append(f"{row[name]} failed: {row[first.message]}")
            # A flag may name its place, as in 'ringless_field:270'.
            for flag in row["flags"].split():
                flagged[flag.partition(":")[0]][row[name]] = None
        yield from islice(failures, _MOST_FAILURES)
        for flag, advice in self.run.kind.advice.items():
            if flag in flagged:
                yield f"{flag} ({some_of(map(_cell, flagged[flag]), 3)}): {advice}"


def _urgency(row: dict[str, Any]) -> tuple[int, int]:
    return _URGENCY.get(row.get("status", ""), 2), -len((row.get("flags") or "").split())


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    text = "" if value is None else str(value)
    # Names differ at their ends.
    return text if len(text) <= _LONGEST_CELL else "..." + text[3 - _LONGEST_CELL :]
