"""Our numbers in the log of a user's own mmengine training, through `custom_imports`."""

import math
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from sclerobench.benchmarks.contenders import submit
from sclerobench.benchmarks.evaluation import evaluations
from sclerobench.benchmarks.options import Options
from sclerobench.benchmarks.run import score_all
from sclerobench.core.errors import UnknownNameError
from sclerobench.core.progress import notify
from sclerobench.zoo.openmmlab.inference import GatheringMetric, register_metric


@register_metric()
class BenchMetric(GatheringMetric):
    """What `bench score` gives for the validation images, as 'bench/f1', 'bench/f1_low' and so on.

    The truth is read from `data`, since the pipeline's copy may have been resized or filtered.
    Further keywords are that command's flags. An undefined value is NaN: mmengine logs numbers.
    """

    default_prefix = "bench"

    def __init__(
        self, data: str, benchmark: str | None = None, prefix: str | None = None, **options: Any
    ) -> None:
        super().__init__(prefix=prefix)
        known = {each.name for each in fields(Options)}
        if unknown := options.keys() - known:
            raise UnknownNameError("keyword of BenchMetric", min(unknown), known)
        (self.evaluation,) = evaluations(benchmark, data, Options.among(options))
        self.told: set[str] = set()

    def compute_metrics(self, results: Sequence[tuple[str, Any]]) -> dict[str, float]:
        marks = self.evaluation.task.from_mapping(dict(results))
        (scored,) = score_all(self.evaluation, [marks], [submit(marks, self.evaluation)])
        for notice in scored.result.notices:
            if notice not in self.told:
                self.told.add(notice)
                notify(notice)
        values = {}
        for name, found in scored.result.metrics.items():
            values[name] = math.nan if found.value is None else found.value
            if found.low is not None and found.high is not None:
                values |= {f"{name}_low": found.low, f"{name}_high": found.high}
        return values
