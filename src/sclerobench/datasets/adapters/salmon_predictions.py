"""The table of farmed or wild among the files of `salmon-scale-predictions`."""

from pathlib import Path

from sclerobench.core.dataset import Dataset
from sclerobench.tasks.classification.label_tables import read_label_tables


def read_dataset(path: Path) -> Dataset:
    return read_label_tables([path / "y_pred_oppdrett.csv"], None, None, None)
