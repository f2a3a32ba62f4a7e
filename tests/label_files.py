"""Writes one scene as each tool would, using none of our own writers.

A scene maps an image's name to its objects: (class, left, top, right, bottom), then any score.
"""

import csv
import json
from xml.sax.saxutils import escape, quoteattr

import numpy as np
import openpyxl
import roifile
from PIL import Image

from sclerobench.datasets import reader
from sclerobench.tasks.task import Reading, load_dataset, task_of

WIDTH, HEIGHT = 640, 200


def read_dataset(path, task=None, **reading):
    """As the commands read --data."""
    return load_dataset(path, Reading(**reading), task)


def read_annotations(path, like=None, by_person=False, **reading):
    """As the commands read --predictions."""
    if like is None:
        return reader.read_annotations(path, by_person=by_person, **reading)
    return task_of(like).read_marks(path, Reading(**reading), like, by_person=by_person)


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict | list):
        content = json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def picture(path, pixels=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.new("L", (WIDTH, HEIGHT)) if pixels is None else Image.fromarray(pixels)
    image.save(path, **options)
    return path


def objects_of(boxes):
    """A scene again, with ids for names, for comparing."""
    scene = {sample.id: [] for sample in boxes.samples}
    for row, corners in enumerate(boxes.xyxy.tolist()):
        score = () if boxes.score is None else (float(boxes.score[row]),)
        mark = (str(boxes.classes[boxes.label[row]]), *corners, *score)
        scene[boxes.samples[boxes.sample[row]].id].append(mark)
    return scene


def _classes(scene):
    return sorted({mark[0] for marks in scene.values() for mark in marks})


def _scored(mark):
    return {"score": mark[5]} if len(mark) > 5 else {}


def voc_text(name, marks, size=(WIDTH, HEIGHT), extra=""):
    objects = "".join(
        f"<object><name>{escape(m[0])}</name>{extra}"
        + "".join(f"<score>{score}</score>" for score in m[5:])
        + f"<bndbox><xmin>{m[1]}</xmin><ymin>{m[2]}</ymin>"
        f"<xmax>{m[3]}</xmax><ymax>{m[4]}</ymax></bndbox></object>"
        for m in marks
    )
    return (
        f"<annotation><filename>{escape(name)}</filename><size><width>{size[0]}</width>"
        f"<height>{size[1]}</height></size>{objects}</annotation>"
    )


def voc(folder, scene):
    for name, marks in scene.items():
        put(folder / f"{name}.xml", voc_text(f"{name}.jpg", marks))
    return folder


def coco_document(scene):
    classes = _classes(scene)
    return {
        "images": [
            {"id": number, "file_name": f"{name}.jpg", "width": WIDTH, "height": HEIGHT}
            for number, name in enumerate(scene)
        ],
        "categories": [{"id": number, "name": name} for number, name in enumerate(classes)],
        "annotations": [
            {
                "id": 0,
                "image_id": number,
                "category_id": classes.index(m[0]),
                "bbox": [m[1], m[2], m[3] - m[1], m[4] - m[2]],
                **_scored(m),
            }
            for number, marks in enumerate(scene.values())
            for m in marks
        ],
    }


def coco(folder, scene):
    return put(folder / "labels.json", coco_document(scene))


def yolo(folder, scene):
    classes = _classes(scene)
    put(folder / "classes.txt", "\n".join(classes))
    for name, marks in scene.items():
        picture(folder / "images" / f"{name}.jpg")
        lines = (
            f"{classes.index(m[0])} {(m[1] + m[3]) / 2 / WIDTH:.6f} "
            f"{(m[2] + m[4]) / 2 / HEIGHT:.6f} {(m[3] - m[1]) / WIDTH:.6f} "
            f"{(m[4] - m[2]) / HEIGHT:.6f} {' '.join(map(str, m[5:]))}\n"
            for m in marks
        )
        put(folder / "labels" / f"{name}.txt", "".join(lines))
    return folder


def cvat(folder, scene):
    images = "".join(
        f'<image name={quoteattr(name + ".jpg")} width="{WIDTH}" height="{HEIGHT}">'
        + "".join(
            f'<box label={quoteattr(m[0])} xtl="{m[1]}" ytl="{m[2]}" xbr="{m[3]}" ybr="{m[4]}">'
            + "".join(f'<attribute name="score">{score}</attribute>' for score in m[5:])
            + "</box>"
            for m in marks
        )
        + "</image>"
        for name, marks in scene.items()
    )
    return put(folder / "annotations.xml", f"<annotations>{images}</annotations>")


def labelme(folder, scene):
    for name, marks in scene.items():
        shapes = [
            {"label": m[0], "shape_type": "rectangle", "points": [m[1:3], m[3:5]], **_scored(m)}
            for m in marks
        ]
        put(folder / f"{name}.json", {"shapes": shapes, "imagePath": f"..\\imgs\\{name}.jpg"})
    return folder


def studio_result(tool, size=(WIDTH, HEIGHT), **value):
    sides = {"original_width": size[0], "original_height": size[1]}
    return {**sides, "from_name": "label", "type": tool, "value": value}


def studio_box(m):
    percent = np.array([m[1], m[2], m[3] - m[1], m[4] - m[2]]) / ([WIDTH, HEIGHT] * 2) * 100
    value = dict(zip(("x", "y", "width", "height"), percent.tolist(), strict=True))
    return studio_result("rectanglelabels", rectanglelabels=[m[0]], **value) | _scored(m)


def label_studio(folder, scene):
    tasks = [
        {
            "annotations": [{"completed_by": 1, "result": [studio_box(m) for m in marks]}],
            "data": {"image": f"/data/upload/3/0a1b2c3d-{name}.jpg"},
        }
        for name, marks in scene.items()
    ]
    return put(folder / "project.json", tasks)


def via_images(scene):
    return {
        f"{name}.jpg1234": {
            "filename": f"{name}.jpg",
            "regions": [
                {
                    "shape_attributes": {"name": "rect", "x": m[1], "y": m[2]}
                    | {"width": m[3] - m[1], "height": m[4] - m[2]},
                    "region_attributes": {"kind of mark": m[0], **_scored(m)},
                }
                for m in marks
            ],
        }
        for name, marks in scene.items()
    }


def via(folder, scene):
    return put(folder / "via.json", via_images(scene))


def imagej(folder, scene):
    folder.mkdir(parents=True, exist_ok=True)
    for name, marks in scene.items():
        rois = [
            roifile.ImagejRoi(
                roitype=roifile.ROI_TYPE.RECT,
                name=f"{number:04d}-0001",
                props=f"class: {m[0]}\n" + "".join(f"score: {score}\n" for score in m[5:]),
                **dict(zip(("left", "top", "right", "bottom"), m[1:5], strict=True)),
            )
            for number, m in enumerate(marks)
        ]
        roifile.roiwrite(folder / f"{name}_RoiSet.zip", rois)
    return folder


def table_rows(scene):
    scored = any(len(mark) > 5 for marks in scene.values() for mark in marks)
    rows = [["image", "label", "xmin", "ymin", "xmax", "ymax", *["score"] * scored]]
    for name, marks in scene.items():
        rows += [[f"{name}.jpg", *mark] for mark in marks] or [[f"{name}.jpg"]]
    return rows


def _delimited(path, scene, delimiter):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows(table_rows(scene))
    return path


def workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    path.parent.mkdir(parents=True, exist_ok=True)
    book.save(path)
    return path


WRITERS = {
    **{each.__name__: each for each in (voc, coco, yolo, cvat, labelme, label_studio, via, imagej)},
    "csv": lambda folder, scene: _delimited(folder / "marks.csv", scene, ","),
    "tsv": lambda folder, scene: _delimited(folder / "marks.tsv", scene, "\t"),
    "excel": lambda folder, scene: workbook(folder / "marks.xlsx", table_rows(scene)),
}


def score(bench, truth, predictions, *options):
    """The metrics' values from `bench score`, which must succeed."""
    outcome = bench("score", "--data", truth, "--predictions", predictions, "--json", *options)
    assert outcome.status == 0, outcome.err
    return {name: each["value"] for name, each in outcome.json["results"][0]["metrics"].items()}


def refusal(bench, truth, predictions, *options):
    """The one line with which `bench score` refuses."""
    outcome = bench("score", "--data", truth, "--predictions", predictions, *options)
    line = outcome.err.splitlines()[-1]
    assert (outcome.status, outcome.out) == (2, "")
    assert line.startswith("error: ")
    assert "unexpected" not in line
    return line
