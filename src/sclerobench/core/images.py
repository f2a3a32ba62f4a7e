"""Reading images, in the frame that a labeller sees."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.core.files import hash_bytes, hash_file
from sclerobench.core.jpeg_damage import is_garbled

MAX_PIXELS = 170_000_000
_QUARTER_TURNS = (5, 6, 7, 8)

Size = tuple[int, int]


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """An image's header, with every failure to read it turned into an `InputError`."""
    too_large = InputError(f"{path}: more than {MAX_PIXELS:,} pixels. Crop or shrink it.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            image = Image.open(path)
        with image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            yield image
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path}: not a readable image ({error}).") from error


def image_size(path: Path, labelled_as: Size | None = None) -> Size:
    """Width and height in the labeller's frame (see `read_image`), from the header alone."""
    with opened(path) as image:
        turned = _is_turned(image) and labelled_as != image.size
        return (image.height, image.width) if turned else image.size


def _is_turned(image: Image.Image) -> bool:
    # Pillow already reports a TIFF's size as turned. Asking a PNG for absent EXIF decodes it.
    has_exif = image.format != "TIFF" and "exif" in image.info
    return has_exif and image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS


def read_image(path: Path, *, grey: bool = False, labelled_as: Size | None = None) -> Array:
    """Pixels at their stored depth: (height, width) if grey, else (height, width, 3) RGB.

    A photograph is turned as its EXIF says, unless the size that its labels give
    (`labelled_as`) shows that the labeller's tool did not turn it.
    """
    from sclerobench.core.opencv import cv2

    with opened(path) as image:
        flags = cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_ANYCOLOR)
        if labelled_as == image.size and image.width != image.height and _is_turned(image):
            flags |= cv2.IMREAD_IGNORE_ORIENTATION
        stored = path.read_bytes()
        garbled = image.format in ("JPEG", "MPO") and is_garbled(stored)
        pixels = None if garbled else cv2.imdecode(np.frombuffer(stored, np.uint8), flags)
    if pixels is None:
        raise InputError(f"{path}: the image is truncated or damaged.")
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


def image_hashes(path: Path) -> tuple[str, str]:
    """Hashes of the file and of its pixels: the second outlives a lossless change of format."""
    pixels = read_image(path, grey=True)
    return hash_file(path), hash_bytes(str(pixels.shape), pixels.tobytes())


def png_bytes(pixels: Array) -> bytes:
    """A PNG of 8- or 16-bit grey, or 8-bit RGB."""
    from sclerobench.core.opencv import cv2

    # Eight times as fast as Pillow, for a file that is a third larger.
    stored = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".png", stored)[1].tobytes()
