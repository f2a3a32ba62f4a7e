"""What the Python functions return: results that print, show in a notebook and convert."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sclerobench.benchmarks.compare import Comparison
from sclerobench.benchmarks.records import save_runs
from sclerobench.benchmarks.results import Metrics, Result, Scored
from sclerobench.core.errors import InputError, SetupError
from sclerobench.reports.comparisons import (
    comparison_blocks,
    comparison_json,
    conclusion,
    junit_xml,
)
from sclerobench.reports.document import Block, to_html, to_markdown, to_text
from sclerobench.reports.results import (
    image_blocks,
    image_rows,
    result_blocks,
    result_json,
    result_notices,
)
from sclerobench.stats.verdicts import Outcome


class View(ABC):
    scored: Sequence[Scored]

    @abstractmethod
    def blocks(self) -> list[Block]:
        """The document that every format is made from."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""

    @property
    def notices(self) -> list[str]:
        return list(dict.fromkeys(note for each in self.scored for note in result_notices(each)))

    @property
    def has_failures(self) -> bool:
        return any(each.result.failures for each in self.scored)

    def to_markdown(self) -> str:
        return to_markdown([*self.blocks(), *self.notices])

    def to_frame(self) -> Any:
        """A pandas data frame with a row for each model, data set and metric."""
        return data_frame(self._rows())

    def _rows(self) -> list[dict[str, Any]]:
        results = {id(each): each.result for each in self.scored}.values()
        return [row for each in results for row in _metric_rows(each, each.model, each.metrics)]

    def __str__(self) -> str:
        return to_text(self.blocks())

    def __repr__(self) -> str:
        return to_text([*self.blocks(), *self.notices])

    def _repr_html_(self) -> str:
        return to_html([*self.blocks(), *self.notices])


class Results(View):
    """One `Result` for each data set. It can be indexed and iterated."""

    def __init__(self, scored: Sequence[Scored], *, per_image: bool = False) -> None:
        self.scored, self._per_image = scored, per_image

    def __len__(self) -> int:
        return len(self.scored)

    def __getitem__(self, index: int) -> Result:
        return self.scored[index].result

    @property
    def metrics(self) -> Metrics:
        """Of the only data set."""
        if len(self) != 1:
            raise InputError("There is a result for each data set: use results[0].metrics.")
        return self[0].metrics

    def blocks(self) -> list[Block]:
        return [
            block
            for each in self.scored
            for block in result_blocks(each) + (image_blocks(each) if self._per_image else [])
        ]

    def to_dict(self) -> dict[str, Any]:
        return {"results": [result_json(each, per_image=self._per_image) for each in self.scored]}

    def by_image(self) -> Any:
        """A pandas data frame with a row for each image."""
        rows = [{"dataset": x.result.dataset} | row for x in self.scored for row in image_rows(x)]
        return data_frame(rows)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> list[Path]:
        """Write run records: into one .json file, or into a folder with a file for each."""
        return save_runs(self.scored, Path(path), overwrite=overwrite)


class Comparisons(View):
    """One `Comparison` for each data set and pair. It can be indexed and iterated."""

    _GATE = False

    def __init__(self, comparisons: Sequence[Comparison]) -> None:
        self.comparisons = comparisons
        self.scored = [side for each in comparisons for side in (each.first, each.second)]

    def __len__(self) -> int:
        return len(self.comparisons)

    def __getitem__(self, index: int) -> Comparison:
        return self.comparisons[index]

    @property
    def conclusion(self) -> str:
        return "\n".join(conclusion(each, gate=self._GATE) for each in self.comparisons)

    def blocks(self) -> list[Block]:
        return [x for each in self.comparisons for x in comparison_blocks(each, gate=self._GATE)]

    def to_dict(self) -> dict[str, Any]:
        return {"results": [comparison_json(each, gate=self._GATE) for each in self.comparisons]}

    def _rows(self) -> list[dict[str, Any]]:
        return super()._rows() + [
            row
            for each in self.comparisons
            for row in _metric_rows(
                each.second.result,
                f"{each.second.result.model} minus {each.first.result.model}",
                each.differences,
            )
        ]


class Decision(Comparisons):
    """A gate's verdict. It is true only for a PASS, so `assert gate(...)` is safe."""

    _GATE = True

    @property
    def verdict(self) -> Outcome:
        return self[0].verdict.outcome

    def __bool__(self) -> bool:
        return self.verdict == "PASS"

    def to_junit(self) -> str:
        return junit_xml(self[0])


def data_frame(rows: list[dict[str, Any]]) -> Any:
    return pandas().DataFrame(rows)


def pandas() -> Any:
    try:
        import pandas as module
    except ImportError as error:
        raise SetupError("Data frames need pandas: pip install pandas") from error
    return module


def _metric_rows(result: Result, model: str, metrics: Metrics) -> list[dict[str, Any]]:
    place = {"dataset": result.dataset, "simulated": result.simulated, "model": model}
    return [
        place | {"metric": name, "value": each.value, "low": each.low, "high": each.high}
        for name, each in metrics.items()
    ]
