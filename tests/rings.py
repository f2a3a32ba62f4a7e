"""Small made-up ring data, written as the files that users bring."""

import json

import numpy as np
from PIL import Image

from sclerobench.api import Detections

WIDTH, HEIGHT, RINGS = 400, 16, 20


def ring_truth(scales, angles=(0, 90), seed=0):
    """Image id to its (n, 4) boxes."""
    rng = np.random.default_rng(seed)
    truth = {}
    for scale in range(scales):
        for angle in angles:
            left = np.arange(RINGS) * 19 + rng.integers(2, 7, RINGS)
            truth[f"fish{scale}_{angle}"] = np.array([[x, 0, x + 10, HEIGHT] for x in left], float)
    return truth


def found(truth, miss=0.0, seed=1):
    """Predictions that lose a share of the rings and are otherwise right."""
    rng = np.random.default_rng(seed)
    kept = {name: boxes[rng.random(len(boxes)) >= miss] for name, boxes in truth.items()}
    return {name: (boxes, rng.uniform(0.5, 1, len(boxes))) for name, boxes in kept.items()}


def write_coco(path, marks):
    images, annotations = [], []
    for number, (name, given) in enumerate(marks.items()):
        boxes, scores = given if isinstance(given, tuple) else (given, None)
        images.append({"id": number, "file_name": f"{name}.png", "width": WIDTH, "height": HEIGHT})
        for row, (left, top, right, bottom) in enumerate(np.asarray(boxes).tolist()):
            mark = {"id": len(annotations), "image_id": number, "category_id": 1}
            mark["bbox"] = [left, top, right - left, bottom - top]
            annotations.append(mark if scores is None else mark | {"score": float(scores[row])})
    categories = [{"id": 1, "name": "circulus"}]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    return path


def write_images(folder, truth):
    """Each ring is a white bar."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, boxes in truth.items():
        pixels = np.zeros((HEIGHT, WIDTH), np.uint8)
        for left, _, right, _ in boxes.astype(int):
            pixels[:, left:right] = 255
        Image.fromarray(pixels).save(folder / f"{name}.png")
    return folder


class BarFinder:
    """A model that follows the protocol, and is right on `write_images`."""

    def predict(self, images):
        return [self.find(image) for image in images]

    def find(self, image):
        edges = np.flatnonzero(np.diff(image[0].astype(int))).reshape(-1, 2) + 1
        boxes = np.array([[left, 0, right, HEIGHT] for left, right in edges], float)
        return Detections(boxes, np.full(len(boxes), 0.9))
