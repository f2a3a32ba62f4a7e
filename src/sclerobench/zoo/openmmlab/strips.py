"""Pipeline steps for transects: long, low images whose objects span their whole height."""

import numpy as np
from mmengine.registry import TRANSFORMS

from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2
from sclerobench.zoo.openmmlab.transforms import Results, cropped


@TRANSFORMS.register_module()
class ResizeStrip:
    """Bring a strip to `height`, and multiply its length by `stretch`. For testing only."""

    def __init__(self, height: int, stretch: float) -> None:
        self.height, self.stretch = height, stretch

    def __call__(self, results: Results) -> Results:
        image = results["img"]
        return results | _resized(image, max(1, round(image.shape[1] * self.stretch)), self.height)


@TRANSFORMS.register_module()
class RandomStripCrop:
    """A random piece, resized as `ResizeStrip` would but with up to `jitter` times the stretch.

    `anywhere` is the share of pieces that are not placed on an object. A strip runs on past the
    specimen, so pieces taken evenly would mostly be empty.
    """

    def __init__(
        self, height: int, length: int, stretch: float, jitter: float, anywhere: float
    ) -> None:
        self.height, self.length, self.stretch = height, length, stretch
        self.jitter, self.anywhere = jitter, anywhere

    def __call__(self, results: Results) -> Results:
        stretch = self.stretch * self.jitter ** np.random.uniform(-1, 1)
        span = round(self.length / stretch)
        piece = cropped(results, (span, results["img"].shape[0]), self.anywhere)
        length = min(round(piece["img"].shape[1] * stretch), self.length)
        piece |= _resized(piece["img"], length, self.height)
        piece["gt_bboxes"].rescale_(piece["scale_factor"])
        return piece


def _resized(image: Array, length: int, height: int) -> Results:
    # Rows first, by area: averaging a tall strip's rows is what takes out its noise.
    rows = cv2.resize(image, (image.shape[1], height), interpolation=cv2.INTER_AREA)
    return {
        "img": cv2.resize(rows, (length, height), interpolation=cv2.INTER_LINEAR),
        "img_shape": (height, length),
        "scale_factor": (length / image.shape[1], height / image.shape[0]),
    }
