"""The commands as Python functions: `import sclerobench.api as bench`.

Keywords are the commands' flags, with underscores. Faults in the input raise `BenchError`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from sclerobench.api.benchmarking import compare, gate, leaderboard, run, run_all, score, train
from sclerobench.api.measuring import Measurements, measure
from sclerobench.benchmarks.in_memory import boxes, labels, masks
from sclerobench.core.errors import BenchError
from sclerobench.core.workers import workers
from sclerobench.datasets.download import fetch
from sclerobench.reports.views import Comparisons, Decision, Results
from sclerobench.zoo.model import Chosen, Detections, Model

# Imported on first use, so that scoring does not wait for the libraries that they draw with.
_LAZY = {
    "agree": "reports.agreement",
    "audit": "benchmarks.curation",
    "catalogue": "reports.catalogue",
    "convert": "benchmarks.curation",
    "pairs": "benchmarks.curation",
    "report": "reports.html.page",
    "split": "benchmarks.curation",
}

if TYPE_CHECKING:
    from sclerobench.benchmarks.curation import audit, convert, pairs, split
    from sclerobench.reports.agreement import agree
    from sclerobench.reports.catalogue import catalogue
    from sclerobench.reports.html.page import report
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
        return getattr(import_module(f"sclerobench.{_LAZY[name]}"), name)


__all__ = [
    "BenchError",
    "Chosen",
    "Comparisons",
    "Decision",
    "Detections",
    "Measurements",
    "Model",
    "Results",
    "agree",
    "audit",
    "boxes",
    "catalogue",
    "compare",
    "convert",
    "fetch",
    "gate",
    "labels",
    "leaderboard",
    "masks",
    "measure",
    "pairs",
    "report",
    "run",
    "run_all",
    "score",
    "split",
    "train",
    "workers",
]
