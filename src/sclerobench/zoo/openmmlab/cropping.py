"""Random crops that favour objects, for images in which they are rare."""

import numpy as np
from mmengine.registry import TRANSFORMS

from sclerobench.zoo.openmmlab.transforms import Results


@TRANSFORMS.register_module()
class RandomCropNearObject:
    """A random square. All but the share `anywhere` of them hold an object."""

    def __init__(self, side: int, anywhere: float) -> None:
        self.side, self.anywhere = side, anywhere

    def __call__(self, results: Results) -> Results:
        return cropped(results, (self.side, self.side), self.anywhere)


def cropped(results: Results, size: tuple[int, int], anywhere: float) -> Results:
    """A piece of at most this width and height, with the boxes whose centres lie in it."""
    image, boxes = results["img"], results["gt_bboxes"]
    whole, centres = np.array(image.shape[1::-1]), boxes.centers.numpy()
    sides = np.minimum(size, whole)
    on_object = len(centres) and np.random.rand() >= anywhere
    inside = centres[np.random.randint(len(centres))] if on_object else np.random.rand(2) * whole
    start = np.clip(np.floor(inside) - np.random.randint(sides), 0, whole - sides)
    kept = ((centres >= start) & (centres < start + sides)).all(axis=1)
    (left, top), (width, height) = start.astype(int).tolist(), sides.tolist()
    boxes = boxes[kept]
    boxes.translate_((-left, -top))
    boxes.clip_((height, width))
    return results | {
        "img": image[top : top + height, left : left + width],
        "img_shape": (height, width),
        "gt_bboxes": boxes,
        "gt_bboxes_labels": results["gt_bboxes_labels"][kept],
        "gt_ignore_flags": results["gt_ignore_flags"][kept],
    }
