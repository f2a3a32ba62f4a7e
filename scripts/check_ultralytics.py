"""Check that what Ultralytics writes is read as Ultralytics means it.

Ultralytics is not a dependency. Install it apart, with `lap` for its tracker, and run:

    python scripts/check_ultralytics.py

Small networks with random weights mark some simulated images. Their boxes, as Ultralytics gives
them in Python, are the truth. Each file that it writes, and each ONNX export, is then scored
against that truth, and must find every box and no other. The exit status is 1 if any does not.
"""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import torch
import yaml
from PIL import Image
from torch.nn import functional

from sclerobench import api
from sclerobench.core.errors import BenchError

CLASSES = ["egg", "larva", "debris"]
SIDE = 160
# Names that are numbers, with zeros in front, and sizes that need padding on either axis.
IMAGES = {"007": (240, 150), "2": (130, 200), "1": (160, 160), "dish a": (301, 173)}
BOXES_KEPT = 25
NETWORKS = {
    "YOLO": ("yolo11n.yaml", {}),
    "YOLO, any input size": ("yolo11n.yaml", {"dynamic": True}),
    "YOLO, with suppression": ("yolo11n.yaml", {"nms": True}),
    "YOLO, segments": ("yolo11n-seg.yaml", {}),
    "YOLO, end to end": ("yolo26n.yaml", {"nms": False}),
    "RT-DETR": ("yolov8n-rtdetr.yaml", {}),
}


class Check(NamedTuple):
    title: str
    truth: Path
    scored: Path
    threshold: float | None = None
    flat: int = 0
    """Boxes that lay in the padding have no area in the image, so cannot be in the truth."""


def write_images(folder: Path) -> None:
    folder.mkdir(parents=True)
    random = np.random.default_rng(0)
    for name, size in IMAGES.items():
        coarse = Image.fromarray(random.integers(256, size=(9, 9, 3), dtype=np.uint8))
        coarse.resize(size, Image.Resampling.BICUBIC).save(folder / f"{name}.png")


def network(config: str, folder: Path) -> Any:
    """An untrained network gives one score everywhere, so its layers are given a spread."""
    from ultralytics import RTDETR, YOLO
    from ultralytics.nn import tasks

    torch.manual_seed(0)
    is_detr = "rtdetr" in config
    kind = tasks.SegmentationModel if "seg" in config else tasks.DetectionModel
    model = (tasks.RTDETRDetectionModel if is_detr else kind)(config, nc=3, verbose=False)
    model.names = dict(enumerate(CLASSES))
    model.eval()
    for name, layer in model.named_modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.train()
            layer.eps = 0.05
            torch.nn.init.constant_(layer.weight, 0.7)
            torch.nn.init.constant_(layer.bias, 0.5)
        elif isinstance(layer, torch.nn.Conv2d) and layer.bias is not None:
            torch.nn.init.normal_(layer.weight, std=0.1)
            torch.nn.init.constant_(layer.bias, -3.0 if "cv3" in name else 1.0)
            if "cv2" in name and layer.out_channels == 64:
                layer.bias.data = -torch.arange(16.0).repeat(4)
    with torch.no_grad():
        model(
            torch.rand(8, 3, SIDE, SIDE) / 4 + functional.interpolate(torch.rand(8, 3, 5, 5), SIDE)
        )
    weights = folder / f"{Path(config).stem}.pt"
    settings = {"imgsz": SIDE, "task": "segment" if "seg" in config else "detect"}
    model.task = settings["task"]
    torch.save({"model": model.eval(), "train_args": settings}, weights)
    return (RTDETR if is_detr else YOLO)(weights)


def write_coco(path: Path, results: list[Any], *, of_outlines: bool = False) -> Path:
    """Ultralytics' own boxes as truth, with image ids that differ from the names."""
    images, objects = [], []
    for key, result in enumerate(results, 1):
        height, width = result.orig_shape
        name = Path(result.path).name
        images.append({"id": key, "file_name": name, "width": width, "height": height})
        boxes = result.boxes.xyxy.numpy().clip(0, [width, height] * 2)
        for row, label in enumerate(result.boxes.cls.tolist()):
            points = result.masks.xy[row] if of_outlines else boxes[row].reshape(2, 2)
            if len(points) >= (3 if of_outlines else 2) and np.ptp(points, axis=0).min() > 0:
                box = np.r_[points.min(axis=0), np.ptp(points, axis=0)].tolist()
                objects.append({"image_id": key, "category_id": int(label) + 1, "bbox": box})
    categories = [{"id": key, "name": name} for key, name in enumerate(CLASSES, 1)]
    path.write_text(
        json.dumps({"images": images, "categories": categories, "annotations": objects})
    )
    return path


def cut_between_scores(results: list[Any]) -> float:
    """A threshold that keeps about the wanted boxes, in a gap that rounding cannot cross."""
    scores = np.sort(np.concatenate([each.boxes.conf.numpy() for each in results]))[::-1]
    near = scores[BOXES_KEPT : 2 * BOXES_KEPT]
    widest = np.argmin(np.diff(near))
    return float(near[widest : widest + 2].mean())


def text_files(root: Path) -> Iterator[Check]:
    images = root / "images" / "val"
    common = {"imgsz": SIDE, "project": root / "runs", "verbose": False, "save_txt": True}
    for config in ("yolo11n.yaml", "yolo11n-seg.yaml"):
        model, segments = network(config, root), "seg" in config
        conf = cut_between_scores(model.predict(images, imgsz=SIDE, conf=0.01, verbose=False))
        for mode in ("predict", "track"):
            for save_conf in (False, True):
                name = f"{mode} save_txt{' save_conf' * save_conf}{', segments' * segments}"
                options = {"tracker": str(root / "tracker.yaml")} if mode == "track" else {}
                results = getattr(network(config, root), mode)(
                    images, conf=conf, name=name, save_conf=save_conf, **common, **options
                )
                truth = write_coco(root / f"{name}.json", results, of_outlines=segments)
                labels = root / "runs" / name / "labels"
                (labels / "classes.txt").write_text("\n".join(CLASSES))
                yield Check(name, truth, labels)


def validation(root: Path) -> Iterator[Check]:
    """`val` pads images in its own way, so the truth is its own text files, with no scores."""
    data = root / "data.yaml"
    data.write_text(yaml.safe_dump({"train": "images/val", "val": "images/val", "names": CLASSES}))
    labels = root / "labels" / "val"
    labels.mkdir(parents=True)
    (labels / "1.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    model = network("yolo11n.yaml", root)
    first = model.predict(root / "images" / "val", imgsz=SIDE, conf=0.01, verbose=False)
    options = {"data": data, "imgsz": SIDE, "conf": cut_between_scores(first), "plots": False}
    options |= {"project": root / "runs", "save_txt": True, "verbose": False}
    model.val(name="truth", **options)
    shutil.rmtree(labels)
    shutil.copytree(root / "runs" / "truth" / "labels", labels)
    model.val(name="val", save_json=True, save_conf=True, **options)
    results = root / "runs" / "val" / "predictions.json"
    yield Check("val JSON, against data.yaml", data, results)
    yield Check("val save_txt, against data.yaml", data, results.with_name("labels"))
    older = [
        {k: v for k, v in x.items() if k != "file_name"} for x in json.loads(results.read_text())
    ]
    (root / "older.json").write_text(json.dumps(older))
    yield Check("val JSON with no file_name", data, root / "older.json")


def exports(root: Path) -> Iterator[Check]:
    images = root / "images" / "val"
    for name, (config, options) in NETWORKS.items():
        folder = root / name
        folder.mkdir()
        model = network(config, folder)
        onnx = model.export(format="onnx", imgsz=SIDE, simplify=False, conf=0.01, **options)
        # Given one image at a time, Ultralytics pads it as it would in use.
        exported = type(model)(onnx)
        first = exported.predict(images, imgsz=SIDE, conf=0.01, verbose=False)
        conf = cut_between_scores(first)
        results = exported.predict(images, imgsz=SIDE, conf=conf, verbose=False)
        truth = write_coco(folder / "truth.json", results)
        flat = sum(int((each.boxes.xywh[:, 2:] == 0).any(dim=1).sum()) for each in results)
        yield Check(f"ONNX: {name}", truth, Path(onnx), conf, flat)


def passes(check: Check, images: Path) -> bool:
    title, truth, marks, threshold, flat = check
    try:
        (result,) = api.score(
            data=truth,
            predictions=marks,
            evaluator="voc50",
            iou=0.9,
            images=images,
            threshold=threshold,
        )
    except BenchError as error:
        print(f"{title:<40} refused: {error}")
        return False
    hits, false, missed = (result.metrics[name].value for name in ("tp", "fp", "fn"))
    false -= flat
    print(f"{title:<40} {hits:4.0f} found, {missed:.0f} missed, {false:.0f} false")
    return bool(hits and not false and not missed)


def main() -> int:
    with TemporaryDirectory() as folder:
        root = Path(folder)
        os.environ.update(
            YOLO_OFFLINE="true",
            YOLO_AUTOINSTALL="false",
            YOLO_VERBOSE="false",
            YOLO_CONFIG_DIR=folder,
        )
        import ultralytics

        ultralytics.settings.update(sync=False)
        (ultralytics.utils.USER_CONFIG_DIR / "Arial.ttf").touch()  # Otherwise it is downloaded.
        print(f"Ultralytics {ultralytics.__version__}")
        write_images(root / "images" / "val")
        usual = Path(ultralytics.__file__).parent / "cfg" / "trackers" / "bytetrack.yaml"
        eager = dict.fromkeys(("track_high_thresh", "track_low_thresh", "new_track_thresh"), 0.01)
        (root / "tracker.yaml").write_text(
            yaml.safe_dump(yaml.safe_load(usual.read_text()) | eager)
        )
        checks = (each for part in (text_files, validation, exports) for each in part(root))
        outcomes = [passes(check, root / "images" / "val") for check in checks]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
