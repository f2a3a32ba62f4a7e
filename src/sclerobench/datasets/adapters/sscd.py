"""SSCD's `detections.csv`. It is read like any other table of boxes."""

from collections.abc import Iterator

from sclerobench.tasks.detection.annotations import Boxes

HEADER = (
    *("img_id", "detection_nr", "class_name", "score"),
    *("xmin", "ymin", "xmax", "ymax", "img_prop"),
)


def detection_rows(boxes: Boxes) -> Iterator[list[object]]:
    """Rows under `HEADER`, in the order given. An image with no detection has one empty row."""
    for sample, rows in zip(boxes.samples, boxes.rows_by_sample(), strict=True):
        if not len(rows):
            yield [sample.id, *[None] * (len(HEADER) - 1)]
        for number, row in enumerate(rows, 1):
            left, top, right, bottom = corners = boxes.xyxy[row].tolist()
            area = (right - left) * (bottom - top)
            yield [
                sample.id,
                number,
                str(boxes.classes[boxes.label[row]]),
                None if boxes.score is None else float(boxes.score[row]),
                *(int(each) if each.is_integer() else each for each in corners),
                area / (sample.size[0] * sample.size[1]) if sample.size else None,
            ]
