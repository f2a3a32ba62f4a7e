"""The user's options, as the engine receives them. Each field is a keyword and a flag."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

from sclerobench.core.annotations import Annotations
from sclerobench.core.dataset import Dataset
from sclerobench.core.files import existing
from sclerobench.datasets.table_columns import Columns
from sclerobench.tasks.task import Reading

Data = str | os.PathLike[str] | Dataset | Annotations
"""A data set's name, the path of some labels, or labels in memory."""


@dataclass(frozen=True, kw_only=True)
class Options:
    # How to read the truth
    images: Path | None = None
    format: str | None = None
    columns: Columns | None = None
    metadata: Path | None = None
    specimen: str | None = None
    split: str | None = None
    difficult: str | None = None
    positive: str | None = None
    # How to read the predictions
    predictions_format: str | None = None
    predictions_columns: Columns | None = None
    first_class_id: int | None = None
    # How to score
    evaluator: str | None = None
    iou: float | None = None
    tolerance: float | None = None
    threshold: float | None = None
    val_data: Data | None = None
    trained_on: Data | None = None
    by: Sequence[str] | None = None
    # How to run a zoo model
    seed: int | None = None
    schedule: str | None = None
    cross_validate: bool = False
    folds: int | None = None
    no_cache: bool = False

    @classmethod
    def among(cls, keywords: Mapping[str, Any]) -> Self:
        """The options among a function's arguments, as `locals()` gives them."""
        given = {each.name: keywords[each.name] for each in fields(cls) if each.name in keywords}
        for name in ("images", "metadata"):
            given[name] = existing(given[name]) if given.get(name) else None
        if isinstance(given.get("by"), str):
            given["by"] = [given["by"]]
        return cls(**given)

    @property
    def reading(self) -> Reading:
        return Reading(self.format, self.images, self.columns)

    @property
    def inputs(self) -> list[object]:
        """The options that name files to read, which no output may replace."""
        return [self.images, self.metadata, self.val_data, self.trained_on]
