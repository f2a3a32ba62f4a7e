"""Writing COCO JSON, with the fields that pycocotools and mmdet require."""

import math
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.datasets import rle
from sclerobench.datasets.outlines import parse_outline
from sclerobench.tasks.detection.annotations import Boxes, Shape

VERSION = 1


def coco_json(boxes: Boxes, file_names: Sequence[str], *, simulated: bool = False) -> bytes:
    """A whole COCO document. Specimens, splits and strata are extra fields of its images."""
    image_ids, class_ids = _ids(boxes)
    images = zip(boxes.samples, image_ids, file_names, strict=True)
    description = "Simulated images and labels" if simulated else ""
    info = {"description": description, "sclerobench_version": VERSION, "simulated": simulated}
    return msgspec.json.encode({
        "info": info,
        "images": [_image(*each) for each in images],
        "categories": [
            {"id": number, "name": each.name or each.key or ""}
            for each, number in zip(boxes.classes, class_ids, strict=True)
        ],
        "annotations": [{"id": n, **each} for n, each in enumerate(_objects(boxes), 1)],
    })  # fmt: skip


def results_json(boxes: Boxes) -> bytes:
    """A bare results list, numbered as `coco_json` numbers the same samples and classes."""
    return msgspec.json.encode([{"score": 1.0} | each for each in _objects(boxes)])


def _ids(boxes: Boxes) -> tuple[list[int], list[int]]:
    return _numbers([s.key for s in boxes.samples]), _numbers([c.key for c in boxes.classes])


def _numbers(keys: Sequence[str | None]) -> list[int]:
    """The file's own numbers where it had them, so that its results lists still fit."""
    own = {key: int(key) for key in keys if key and key.isdecimal() and len(key) < 19}
    if len(set(own.values())) < len([key for key in keys if key]) or not own:
        return list(range(1, len(keys) + 1))
    spare = iter(range(max(own.values()) + 1, max(own.values()) + 1 + len(keys)))
    return [own[key] if key else next(spare) for key in keys]


def _image(sample: Sample, number: int, file_name: str) -> dict[str, Any]:
    width, height = sample.size or (0, 0)
    known = {"specimen": sample.specimen, "split": sample.split, "strata": sample.strata}
    image = {"id": number, "file_name": file_name, "width": width, "height": height}
    return image | {name: value for name, value in known.items() if value}


def _objects(boxes: Boxes) -> list[dict[str, Any]]:
    image_ids, class_ids = _ids(boxes)
    columns = {name: column.tolist() for name, column in boxes.columns().items()}
    objects = []
    for values in zip(*columns.values(), strict=True):
        row = dict(zip(columns, values, strict=True))
        left, top, right, bottom = row["xyxy"]
        bbox = [left, top, _length(left, right), _length(top, bottom)]
        item = {
            "image_id": image_ids[row["sample"]],
            "category_id": class_ids[row["label"]],
            "bbox": bbox,
            "area": bbox[2] * bbox[3],
            "iscrowd": int(row.get("crowd", 0)),
        }
        shape, outline = row.get("shape"), row.get("outline")
        if shape in (Shape.POINT, Shape.LINE):
            ends = [row["xyxy"][: 2 if shape == Shape.POINT else 4]]
            item["vertices"] = msgspec.Raw(outline) if outline else ends
        elif outline:
            region = parse_outline(outline, boxes.samples[row["sample"]].id)
            item |= {"segmentation": region, "area": _area(region)}
        if not math.isnan(row.get("area", math.nan)):
            item["area"] = row["area"]
        if row.get("ignore"):
            item["ignore"] = 1
        objects.append(item | ({"score": row["score"]} if "score" in row else {}))
    return objects


def _length(start: float, end: float) -> float:
    """The difference without the noise of subtraction, if that still adds up to `end`."""
    tidy = round(end - start, 9)
    return tidy if start + tidy == end else end - start


def _area(region: list[list[float]] | rle.Rle) -> float:
    if isinstance(region, dict):
        return rle.area(region)
    shoelaces = (
        np.dot(path[::2], np.roll(path[1::2], 1)) - np.dot(path[1::2], np.roll(path[::2], 1))
        for path in region
    )
    return float(sum(abs(each) / 2 for each in shoelaces))
