"""The commands as Python functions: `import sclerobench.api as bench`.

Keywords are the commands' flags, with underscores. Faults in the input raise `BenchError`.
"""

from sclerobench.api.agreement import agree
from sclerobench.api.annotations import boxes, labeller, labels, masks, model
from sclerobench.api.benchmarking import (
    check_leaderboard,
    compare,
    gate,
    leaderboard,
    pairs,
    report,
    run,
    run_all,
    score,
    train,
    verify_row,
)
from sclerobench.api.individuals import capture_histories, undo_catalogue, update_catalogue
from sclerobench.api.measuring import (
    measure,
    measure_age,
    measure_annuli,
    measure_coral,
    measure_eggs,
    measure_identity,
    measure_origin,
    measure_scales,
)
from sclerobench.api.reading_page import review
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
    "agree",
    "audit",
    "boxes",
    "capture_histories",
    "catalogue",
    "check_leaderboard",
    "compare",
    "convert",
    "fetch",
    "gate",
    "labeller",
    "labels",
    "leaderboard",
    "masks",
    "measure",
    "measure_age",
    "measure_annuli",
    "measure_coral",
    "measure_eggs",
    "measure_identity",
    "measure_origin",
    "measure_scales",
    "model",
    "pairs",
    "report",
    "review",
    "run",
    "run_all",
    "score",
    "split",
    "train",
    "undo_catalogue",
    "update_catalogue",
    "verify_row",
    "workers",
]
