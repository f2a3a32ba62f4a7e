"""Writing YOLO's text files and its list of classes. The `text` adapter reads them."""

from collections.abc import Sequence

import numpy as np
import yaml

from sclerobench.core.boxes import Boxes, Category
from sclerobench.datasets.rle import require_size


def label_text(boxes: Boxes) -> str:
    """The file for the boxes of one sample, with any score last, as Ultralytics puts it."""
    if not len(boxes):
        return ""
    size = require_size(boxes.samples[0].size, f"YOLO's fractions of '{boxes.samples[0].id}'")
    fractions = np.hstack([boxes.centres, boxes.xyxy[:, 2:] - boxes.xyxy[:, :2]]) / (size * 2)
    rows = fractions if boxes.score is None else np.column_stack([fractions, boxes.score])
    return "".join(
        f"{label} {' '.join(np.format_float_positional(each, trim='0') for each in row)}\n"
        for label, row in zip(boxes.label, rows, strict=True)
    )


def data_yaml(classes: Sequence[Category], image_folders: dict[str, str]) -> str:
    names = {"names": dict(enumerate(map(str, classes)))}
    return yaml.safe_dump(image_folders | names, allow_unicode=True, sort_keys=False)
