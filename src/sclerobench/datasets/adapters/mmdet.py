"""The files that mmdet's `DetInferencer` saves in `preds`, one for each image."""

from collections.abc import Iterator, Sequence

import msgspec

from sclerobench.core.errors import InputError, counted
from sclerobench.datasets import rle
from sclerobench.datasets.adapters.yolo import find_class_list
from sclerobench.datasets.parsers import read_json
from sclerobench.datasets.shapes import Collector
from sclerobench.datasets.source import Part, Source
from sclerobench.tasks.detection.annotations import Category


class _Mask(msgspec.Struct):
    size: tuple[int, int]
    counts: str


class _File(msgspec.Struct):
    labels: list[int]
    scores: list[float]
    bboxes: list[tuple[float, float, float, float]]
    masks: list[_Mask] | None = None


def read(source: Source) -> Iterator[Part]:
    class_list, names = find_class_list(source.root, source.files[0]) or (None, {})
    classes = {number: Category(name, f"#{number}") for number, name in names.items()}
    for file in source.files:
        found, marks = read_json(file, _File, "mmdet predictions"), Collector(classes.values())
        masks: Sequence[_Mask | None] = found.masks or [None] * len(found.labels)
        if not len(found.labels) == len(found.scores) == len(found.bboxes) == len(masks):
            raise InputError(
                f"{file}: its lists of labels, scores, bboxes and masks differ in length. "
                "Run the model again."
            )
        size = rle.require_size(found.masks[0].size[::-1], str(file)) if found.masks else None
        marks.image(file.stem, size)
        objects = zip(found.labels, found.scores, found.bboxes, masks, strict=True)
        for number, (label, score, corners, mask) in enumerate(objects, 1):
            place = f"{file}, object {number}"
            if class_list and label not in classes:
                raise InputError(
                    f"{place}: class {label} is not in {class_list}, which lists "
                    f"{counted(len(classes), 'class', 'classes')}, counted from 0. Fix the list."
                )
            kind = classes.get(label, Category(key=f"#{label}"))
            traits = source.attributes.traits({"score": score}, place)
            if mask is None:
                marks.box(place, kind, corners, **traits)
            else:
                marks.runs(place, kind, msgspec.structs.asdict(mask), corners, **traits)
        yield Part(file, marks.boxes())
