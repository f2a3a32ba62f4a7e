"""The public types and functions that need no wrapper of their own."""

from sclerobench.benchmarks.curation import audit, convert, split
from sclerobench.core.errors import BenchError, TrainingFailedError
from sclerobench.core.workers import workers
from sclerobench.datasets.card_data import fetch
from sclerobench.reports.catalogue import catalogue
from sclerobench.reports.measurements import Measurements
from sclerobench.reports.views import Comparisons, Decision, Results
from sclerobench.zoo.model import Chosen, Detections, Model

__all__ = [
    "BenchError",
    "Chosen",
    "Comparisons",
    "Decision",
    "Detections",
    "Measurements",
    "Model",
    "Results",
    "TrainingFailedError",
    "audit",
    "catalogue",
    "convert",
    "fetch",
    "split",
    "workers",
]
