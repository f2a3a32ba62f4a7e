"""From a photograph to the fixed frame that a classifier sees, the same in training and in use."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.images import read_image
from sclerobench.core.opencv import cv2
from sclerobench.tasks.classification.crops import crop
from sclerobench.zoo.backends.circles import ROUND_ENOUGH, find_eggs, nearest_centre
from sclerobench.zoo.pixels import on_byte_scale, standardised, with_channels

Subject = Literal["whole", "egg", "lengthwise", "corners"]

_IMAGENET = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32) * 255
_CORNER_SHARE = 0.1
_IMAGES_TO_JUDGE = 25


@dataclass(frozen=True, kw_only=True)
class Framing:
    size: tuple[int, int]
    """Height and width."""
    subject: Subject = "whole"
    """'egg': the round egg nearest the centre, if there is one. 'lengthwise': an oval that fills
    the image, laid on its side. 'corners': the background alone."""
    fit_within: tuple[int, int] | None = None
    """A first, Lanczos resizing to within this width and height."""
    grey: bool = False
    z_score: bool = False
    """Standardise each image by its own mean and spread, and not by ImageNet's."""

    def frame(self, image: Array) -> Array:
        """Float32 RGB from 0 to 255."""
        return self.frame_about(image, self.egg_in(image))

    def egg_in(self, image: Array) -> Array | None:
        """The box to crop to, if the subject is an egg and there is one."""
        return central_egg(image) if self.subject == "egg" else None

    def frame_about(self, image: Array, egg: Array | None) -> Array:
        image = image if egg is None else crop(image, egg)
        image = with_channels(image, 1) if self.grey else image
        if self.subject == "corners":
            image = _corners(image)
        if self.fit_within:
            image = _fitted_within(image, self.fit_within)
        if self.subject == "lengthwise":
            framed = _lengthwise(image, self.size)
        else:
            framed = _resized(image, self.size[::-1])
        return with_channels(on_byte_scale(framed), 3)

    def standardised(self, framed: Array) -> Array:
        """Channels first, as a network takes them."""
        mean, spread = _IMAGENET
        levelled = standardised(framed) if self.z_score else (framed - mean) / spread
        return np.asarray(levelled, np.float32).transpose(2, 0, 1)


def central_egg(image: Array) -> Array | None:
    found = find_eggs(image)
    chosen = nearest_centre(found, image.shape, ROUND_ENOUGH)
    return None if chosen is None else np.asarray(found.xyxy[chosen])


def show_round_eggs(paths: Sequence[Path]) -> bool:
    """Whether most of these do. If not, the odd circle that is found is no egg to crop to."""
    judged = paths[:: max(1, len(paths) // _IMAGES_TO_JUDGE)]
    return 2 * sum(central_egg(read_image(path)) is not None for path in judged) >= len(judged)


def _resized(image: Array, size: tuple[int, int]) -> Array:
    shrinks = size[0] < image.shape[1] or size[1] < image.shape[0]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def _fitted_within(image: Array, box: tuple[int, int]) -> Array:
    from PIL import Image

    zoom = min(box[0] / image.shape[1], box[1] / image.shape[0])
    size = (max(1, round(image.shape[1] * zoom)), max(1, round(image.shape[0] * zoom)))
    # Pillow's Lanczos filter widens as it shrinks. OpenCV's does not, and aliases circuli.
    pixels = image if image.dtype == np.uint8 else on_byte_scale(image).round().astype(np.uint8)
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.LANCZOS))


def _corners(image: Array) -> Array:
    rows, columns = (
        np.r_[: (side := max(1, round(length * _CORNER_SHARE))), -side:0]
        for length in image.shape[:2]
    )
    return np.asarray(image[np.ix_(rows, columns)])


def _lengthwise(image: Array, size: tuple[int, int]) -> Array:
    """An oval's long axis runs along most of the edges near it, and spans its box's diagonal."""
    (height, width), (rows, columns) = image.shape[:2], size
    small = _resized(with_channels(image, 1), (32, 32)).astype(np.float32)
    edges = cv2.Sobel(small, -1, 1, 0) / width + 1j * cv2.Sobel(small, -1, 0, 1) / height
    bell = np.exp(-(np.linspace(-1, 1, 32) ** 2) / 0.6)
    angle = np.angle(bell @ (edges**2 / (np.abs(edges) + 1e-6)) @ bell) / 2 + np.pi / 2
    step = np.hypot(width, height) / np.hypot(rows, columns)
    turn = step * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    shift = np.array([width, height]) / 2 - turn @ np.array([columns, rows]) / 2
    return cv2.warpAffine(
        cv2.GaussianBlur(image, (0, 0), 0.45 * step),
        np.column_stack([turn, shift]),
        (columns, rows),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
