"""The one reader of images: pictures, masks, the planes of a stack, and the size of a pixel.

Everything is given in the frame that a labeller sees, turned as its orientation tag says.
"""

import math
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageOps
from PIL.PngImagePlugin import PngImageFile

from sclerobench.core.arrays import Array
from sclerobench.core.bit_depth import standard_depth
from sclerobench.core.errors import InputError
from sclerobench.core.files import hash_bytes, hash_file
from sclerobench.core.names import fold

if TYPE_CHECKING:
    from sclerobench.core.tiff import StatedSize

MAX_PIXELS = 170_000_000
_QUARTER_TURNS = (5, 6, 7, 8)
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_JPEG_END = b"\xff\xd9"
_SPARE_BYTES = 10

_MM_IN = {
    **dict.fromkeys(["um", "μm", "\\u00b5m", "micron", "microns", "micrometer"], 1e-3),
    **dict.fromkeys(["mm", "millimeter"], 1.0),
    **dict.fromkeys(["cm", "centimeter"], 10.0),
    **{"nm": 1e-6, "m": 1000.0, "inch": 25.4},
}
_PRINT_DPI = (1, 72, 75, 96, 100, 120, 144, 150, 180, 200, 240, 254, 300, 350, 400, 600, 1200)
_FINEST_PRINT_DPI = 1500

SLACK_PX = 2
"""Labelling tools are often a pixel off in the sizes and the corners that they write."""

Size = tuple[int, int]


class Calibration(NamedTuple):
    mm_per_pixel: float
    source: str


class Voxel(NamedTuple):
    """Its sides in millimetres."""

    across: float
    down: float
    between: float | None
    """From one slice to the next."""


def read_image(path: Path, *, grey: bool = False, labelled_as: Size | None = None) -> Array:
    """A picture for a model, at `standard_depth`: (height, width) if grey, else RGB.

    A photograph is not turned if the size that its labels give (`labelled_as`) shows that the
    labeller's tool did not turn it. Of a stack, this is the first plane.
    """
    pixels = standard_depth(_shown(path, grey, labelled_as))
    return _grey(pixels) if grey else pixels


def read_grey_planes(path: Path, planes: Sequence[int] = (0,)) -> Iterator[Array]:
    """Brightness in the file's own units and type, as a density calibration needs it."""
    if not is_tiff(path):
        return iter([_grey(_shown(path, grey=True))])
    if len(_tiff_planes(path)[0]) > 1:
        raise InputError(
            f"{path}: its pages are channels, not slices. Save one channel, or save them as slices."
        )
    return map(_grey, _tiff_pixels(path, planes, as_shown=True))


def read_stored(path: Path) -> Array:
    """A mask's numbers as stored: (height, width), or with its colours and alpha as a last axis.

    A palette gives its indices, and white-is-zero (as ImageJ saves masks) is not inverted.
    """
    if (planes := count_planes(path)) > 1:
        raise InputError(f"{path}: it is a stack of {planes} pages. Save one mask in each file.")
    if is_tiff(path):
        (pixels,) = _tiff_pixels(path, [0], as_shown=False)
    else:
        with opened(path) as image:
            # Pillow keeps only the high byte of 16-bit colour.
            deep = isinstance(image, PngImageFile) and ";16" in str(image.tile[0].args)
            pixels = np.asarray(ImageOps.exif_transpose(image))
            if deep and pixels.ndim == 3:
                import imagecodecs

                pixels = imagecodecs.png_decode(path.read_bytes())
    return pixels.astype(np.uint8 if pixels.dtype.kind == "b" else pixels.dtype.newbyteorder("="))


def count_planes(path: Path) -> int:
    """The pictures in a TIFF stack. Colour channels, thumbnails and pyramid levels are none."""
    return len(_tiff_planes(path)) if is_tiff(path) else 1


def image_size(path: Path, labelled_as: Size | None = None) -> Size:
    """Width and height as `read_image` gives them, from the header alone."""
    if is_tiff(path):
        from sclerobench.core import tiff

        return _within_limit(tiff.layout(path).size, path)
    with opened(path) as image:
        turned = _is_turned(image) and labelled_as != image.size
        return (image.height, image.width) if turned else image.size


def stated_calibration(path: Path) -> Calibration | None:
    """The size of a square pixel as a TIFF states it, unless that is only a default for print."""
    stated = _stated_size(path)
    return _calibration(stated) if stated and math.isclose(*stated[:2], rel_tol=0.002) else None


def stated_voxel(path: Path) -> Voxel | None:
    """As `stated_calibration`, for a scan whose voxels may be oblong."""
    stated = _stated_size(path)
    if not (stated and stated.down > 0 and (found := _calibration(stated))):
        return None
    mm = found.mm_per_pixel / stated.across
    return Voxel(
        found.mm_per_pixel, stated.down * mm, stated.between * mm if stated.between else None
    )


def _stated_size(path: Path) -> "StatedSize | None":
    if not is_tiff(path):
        return None
    from sclerobench.core import tiff

    return tiff.stated_pixel_size(path)


def _calibration(stated: "StatedSize") -> Calibration | None:
    # Exactly one unit a pixel is what programs write when they were never told.
    if stated.across == 1:
        return None
    unit = fold(stated.unit)
    mm = stated.across * _MM_IN.get(unit, math.nan)
    if not 0 < mm < math.inf:
        return None
    dpi = 25.4 / mm
    # ImageJ copies the unit of the resolution tags, and other programs convert those tags to
    # micrometres. A person types a round number, such as 0.1 mm, although that is also 254 dpi.
    in_print_units = stated.source == "TIFF resolution" or unit in ("inch", "cm")
    may_be_typed = stated.source != "TIFF resolution" and unit != "inch" and dpi > 2
    if may_be_typed and math.isclose(mm, float(f"{mm:.3g}"), rel_tol=1e-6):
        return Calibration(mm, stated.source)
    if any(math.isclose(dpi, each, rel_tol=1e-4) for each in _PRINT_DPI):
        return None
    if in_print_units:
        return Calibration(mm, "TIFF resolution") if dpi >= _FINEST_PRINT_DPI else None
    return Calibration(mm, stated.source)


def image_hashes(path: Path) -> tuple[str, str]:
    """Hashes of the file and of its pixels: the second outlives a lossless change of format.

    Checkpoints store these, so the grey must stay as each of OpenCV's decoders rounds it.
    """
    if not is_tiff(path):
        pixels = standard_depth(_decoded(path, grey=True))
    elif (pixels := read_image(path)).ndim == 3:
        weighted = pixels @ np.array([4899, 9617, 1868], np.uint32)
        pixels = ((weighted + 2**13) >> 14).astype(pixels.dtype)
    return hash_file(path), hash_bytes(str(pixels.shape), pixels.tobytes())


def png_bytes(pixels: Array) -> bytes:
    """A PNG of 8- or 16-bit grey, or 8-bit RGB."""
    from sclerobench.core.opencv import cv2

    # Eight times as fast as Pillow, for a file that is a third larger.
    stored = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".png", stored)[1].tobytes()


def is_tiff(path: Path) -> bool:
    """By its first bytes, whatever its name."""
    try:
        with path.open("rb") as file:
            return file.read(4) in _TIFF_STARTS
    except OSError as error:
        raise InputError(f"{path}: not a readable image ({error.strerror}).") from error


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """The header of any image but a TIFF, with every failure turned into an `InputError`."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            image = Image.open(path)
        with image:
            _within_limit(image.size, path)
            yield image
    except Image.DecompressionBombError as error:
        raise _too_large(path) from error
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path}: not a readable image ({error}).") from error


def _within_limit(size: Size, path: Path) -> Size:
    if math.prod(size) > MAX_PIXELS:
        raise _too_large(path)
    return size


def _too_large(path: Path) -> InputError:
    return InputError(f"{path}: it has more than {MAX_PIXELS:,} pixels. Crop or shrink it.")


def _is_turned(image: Image.Image) -> bool:
    # Asking a PNG for absent EXIF decodes it.
    return "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS


def _shown(path: Path, grey: bool, labelled_as: Size | None = None) -> Array:
    if is_tiff(path):
        (pixels,) = _tiff_pixels(path, [0], as_shown=True)
        return pixels
    # A JPEG stores its grey apart from its colour. Others get one rounding, from `_grey`.
    with opened(path) as image:
        stored_grey = grey and image.format in ("JPEG", "MPO")
    return _decoded(path, stored_grey, labelled_as)


def _tiff_planes(path: Path) -> list[list[int]]:
    from sclerobench.core import tiff

    return tiff.layout(path).planes


def _tiff_pixels(path: Path, planes: Sequence[int], *, as_shown: bool) -> Iterator[Array]:
    from sclerobench.core import tiff

    _within_limit(tiff.layout(path).size, path)
    for pixels in tiff.read_planes(path, planes, as_shown=as_shown):
        if pixels.dtype.kind not in "buif":
            raise InputError(f"{path}: its pixels are not grey levels or colours.")
        yield pixels[..., 0] if pixels.shape[2] == 1 else pixels


def _decoded(path: Path, grey: bool, labelled_as: Size | None = None) -> Array:
    from sclerobench.core.opencv import cv2

    with opened(path) as image:
        grey = grey or image.mode == "LA"
        flags = cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_ANYCOLOR)
        if labelled_as == image.size and image.width != image.height and _is_turned(image):
            flags |= cv2.IMREAD_IGNORE_ORIENTATION
        stored = path.read_bytes()
        garbled = image.format in ("JPEG", "MPO") and _is_garbled(stored)
        pixels = None if garbled else cv2.imdecode(np.frombuffer(stored, np.uint8), flags)
    if pixels is None:
        raise InputError(f"{path}: the image is truncated or damaged.")
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


def _grey(pixels: Array) -> Array:
    from sclerobench.core.opencv import cv2

    if pixels.ndim == 2:
        return pixels
    usual = pixels if pixels.dtype in (np.uint8, np.uint16) else pixels.astype(np.float32)
    return cv2.cvtColor(usual, cv2.COLOR_RGB2GRAY)


def _is_garbled(jpeg: bytes) -> bool:
    """OpenCV reads on through a damaged stretch, and shifts all that follows it.

    A JPEG has no checksum, so damage that leaves valid codes still passes.
    """
    try:
        simplejpeg.decode_jpeg_header(jpeg, strict=True)
    except ValueError:
        return False  # Many a camera's header draws a warning, which hides any later one.
    for version in _without_padding(jpeg):
        with suppress(ValueError):
            # At the smallest size, which is the least work that still reads every code.
            simplejpeg.decode_jpeg(version, "GRAY", min_height=1, min_width=1, strict=True)
            return False
    return True


def _without_padding(jpeg: bytes) -> Iterator[bytes]:
    """The file, and then its picture without the zeros or spare bytes that cameras leave."""
    yield jpeg
    # Thumbnails come first, and have ends of their own.
    for end in islice(re.finditer(_JPEG_END, jpeg), 4):
        last = len(jpeg[: end.start()].rstrip(b"\0"))
        for cut in range(min(last + 2, end.start()), last - _SPARE_BYTES, -1):
            yield jpeg[:cut] + _JPEG_END
