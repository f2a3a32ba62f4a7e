"""Made-up transect labels and predictions, as COCO files of any size."""

import json
from pathlib import Path

import numpy as np


def write_case(folder: Path, transects: int, seed: int) -> tuple[Path, Path, Path]:
    """The truth, of about 80 rings a transect, and two models' results lists."""
    rng = np.random.default_rng(seed)
    images, rings, results = [], [], ([], [])
    for image in range(1, transects + 1):
        name = f"scale{image // 3}_{image % 3 * 90}.jpg"
        images.append({"id": image, "file_name": name, "width": 2400, "height": 28})
        widths = rng.integers(7, 20, rng.integers(60, 100))
        lefts = np.cumsum(widths + rng.integers(0, 8, len(widths))) - widths
        boxes = np.column_stack([lefts, 0 * lefts + 1, widths, 0 * lefts + 26])
        place = {"image_id": image, "category_id": 1}
        for box in boxes.tolist():
            rings.append(place | {"id": len(rings) + 1, "bbox": box, "area": box[2] * box[3], "iscrowd": 0})
        for found, noise in zip(results, (1.0, 1.3), strict=True):
            kept = boxes[rng.random(len(boxes)) > 0.04]
            false = boxes[rng.random(len(boxes)) < 0.1] + [7, 0, 0, 0]
            moved = np.abs(np.vstack([kept, false]) + rng.normal(0, noise, (len(kept) + len(false), 4)))
            scores = np.append(rng.beta(6, 2, len(kept)), rng.beta(2, 3, len(false)))
            for box, score in zip(moved.round(2).tolist(), scores.round(5).tolist(), strict=True):
                found.append(place | {"bbox": box, "score": score})
    categories = [{"id": 1, "name": "circulus"}]
    truth = {"info": {}, "images": images, "annotations": rings, "categories": categories}
    folder.mkdir(parents=True, exist_ok=True)
    paths = folder / "truth.json", folder / "first.json", folder / "second.json"
    for path, content in zip(paths, (truth, *results), strict=True):
        path.write_text(json.dumps(content))
    return paths
