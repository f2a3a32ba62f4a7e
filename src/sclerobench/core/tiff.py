"""TIFF in all its layouts, for `core.images`. A plane is one picture of a stack."""

import logging
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC, TiffFile, TiffPage

from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.core.files import file_stamp

# Its remarks on odd tags mean nothing to a user, and real damage raises an error.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


class TiffLayout(NamedTuple):
    size: tuple[int, int]
    """Width and height, once the picture is turned as its orientation tag says."""
    planes: list[list[int]]
    """The stored pictures that make each plane: one, or one for each channel."""


@contextmanager
def _opened(path: Path) -> Iterator[TiffFile]:
    try:
        with TiffFile(path) as file:
            yield file
    except (InputError, MemoryError):
        raise
    except Exception as error:
        # Each codec has errors of its own, and a damaged header can raise any.
        raise InputError(f"{path}: the image is truncated or damaged ({error}).") from error


def layout(path: Path) -> TiffLayout:
    return _layout(path, file_stamp(path))


@lru_cache(maxsize=8)
def _layout(path: Path, stamp: object) -> TiffLayout:
    """Cached, since listing a stack's pages takes longer than reading one of them."""
    with _opened(path) as file:
        first = _first_page(file)
        series = next(each for each in file.series if each.keyframe.shape == first.shape)
        # Thumbnails and the levels of a pyramid are smaller than the first page.
        pages = [at for at, page in enumerate(file.pages) if page.shape == first.shape]
        depth = first.imagedepth
        pictures: Array = np.ravel([np.arange(at * depth, (at + 1) * depth) for at in pages])
        stated = series.size // first.size * depth
        if series.is_truncated:
            pictures = np.arange(stated)
        if len(pictures) < (file.imagej_metadata or {}).get("images", 1) // first.samplesperpixel:
            raise InputError(f"{path}: the stack is truncated or damaged.")
        sizes = {axis: size for axis, size in series.sizes.items() if axis not in first.sizes}
        if "channel" in sizes and math.prod(sizes.values()) == len(pictures):
            by_axis = pictures.reshape(list(sizes.values()))
            pictures = np.moveaxis(by_axis, list(sizes).index("channel"), -1)
            pictures = pictures.reshape(-1, sizes["channel"])
        else:
            pictures = pictures[:, None]
        size = (first.imagewidth, first.imagelength)
        return TiffLayout(size[::-1] if _orientation(first) > 4 else size, pictures.tolist())


def read_planes(path: Path, planes: Iterable[int], *, as_shown: bool) -> Iterator[Array]:
    """Each of shape (height, width, channels). The file is opened once, as a long stack needs.

    `as_shown` gives grey or RGB, with palettes, inks and white-is-zero resolved and no alpha.
    Of channels that are not three colours, it gives the first.
    """
    listed = layout(path).planes
    with _opened(path) as file:
        first = _first_page(file)
        turn, in_grey = _orientation(first), (file.imagej_metadata or {}).get("mode") == "grayscale"
        rows, columns = -1 if turn in (3, 4, 7, 8) else 1, -1 if turn in (2, 3, 6, 7) else 1
        for pictures in (listed[plane] for plane in planes):
            is_colour = len(pictures) == 3 and not in_grey
            wanted = pictures[:1] if as_shown and not is_colour else pictures
            pixels = np.dstack([_picture(file, first, each) for each in wanted])
            if as_shown:
                pixels = _shown(pixels, first, path)
            pixels = (pixels.swapaxes(0, 1) if turn > 4 else pixels)[::rows, ::columns]
            yield np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("="))


def _first_page(file: TiffFile) -> TiffPage:
    """A thumbnail may come before it."""
    pages = (page.aspage() for page in file.pages)
    return next((page for page in pages if not page.is_reduced), file.pages.first)


def _orientation(page: TiffPage) -> int:
    turn = int(page.tags.valueof("Orientation", 1))
    return turn if turn <= 8 else 1


def _picture(file: TiffFile, first: TiffPage, index: int) -> Array:
    number, depth = divmod(index, first.imagedepth)
    if number < len(file.pages):
        page = file.pages[number]
        ends = np.add(page.dataoffsets, page.databytecounts)
        if ends.max() > file.filehandle.size or not any(page.databytecounts):
            raise ValueError("some of its pixels are missing")
        stored = page.asarray(squeeze=False, maxworkers=1)
    else:
        # ImageJ's stacks past 4 GB list only their first page, and the rest follow its pixels.
        file.filehandle.seek(first.dataoffsets[0] + number * first.nbytes)
        dtype = np.dtype(first.dtype).newbyteorder(file.byteorder)
        stored = file.filehandle.read_array(dtype, first.size).reshape(first.shaped)
    return np.dstack(list(stored[:, depth]))


def _shown(pixels: Array, page: TiffPage, path: Path) -> Array:
    model = page.photometric
    if model == PHOTOMETRIC.PALETTE and page.colormap is not None:
        colours = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        return np.asarray(colours.astype(np.uint8)[pixels[..., 0].astype(np.uint16)])
    if page.bitspersample in range(1, 8):
        pixels = pixels * np.uint8(255 // (2**page.bitspersample - 1))
    white = 2 ** max(int(np.max(page.bitspersample)), 8) - 1
    if model == PHOTOMETRIC.MINISWHITE:
        grey = pixels[..., :1]
        if grey.dtype.kind == "u":
            return np.asarray(grey.dtype.type(white) - grey)
        return max(np.nanmax(grey), 1) - grey if grey.dtype.kind == "f" else ~grey
    if model == PHOTOMETRIC.SEPARATED and pixels.shape[2] >= 4 and pixels.dtype.kind == "u":
        light = white - pixels.astype(np.uint64)
        return np.asarray(light[..., :3] * light[..., 3:4] // white, pixels.dtype)
    if model == PHOTOMETRIC.YCBCR and "JPEG" not in tifffile.COMPRESSION(page.compression).name:
        from sclerobench.core.opencv import cv2

        return cv2.cvtColor(pixels[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)
    if model not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR):
        raise InputError(f"{path}: its colours are not grey or RGB. Save it as one of those.")
    return pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., :1]


class StatedSize(NamedTuple):
    across: float
    down: float
    unit: str
    source: str
    between: float | None = None
    """From one slice to the next, in the same unit."""


def stated_pixel_size(path: Path) -> StatedSize | None:
    """From OME-XML, else ImageJ's unit, else the resolution tags. It may be only a default."""
    with _opened(path) as file:
        if (pixels := _ome_pixels(file)) and "PhysicalSizeX" in pixels:
            across, down = (float(pixels.get(f"PhysicalSize{axis}", "nan")) for axis in "XY")
            units = {pixels.get(f"PhysicalSize{axis}Unit", "µm") for axis in "XY"}
            if len(units) > 1:
                return None
            has_depth = "PhysicalSizeZ" in pixels and pixels.get("PhysicalSizeZUnit", "µm") in units
            between = float(pixels["PhysicalSizeZ"]) if has_depth else None
            return StatedSize(across, down, units.pop(), "OME-TIFF", between)
        page = _first_page(file)
        if "XResolution" not in page.tags or not all(page.resolution):
            return None
        across, down = (1 / each for each in page.resolution)
        if unit := (imagej := file.imagej_metadata or {}).get("unit"):
            between = imagej.get("spacing") if imagej.get("zunit", unit) == unit else None
            return StatedSize(across, down, str(unit), "ImageJ TIFF", between and abs(between))
        unit = tifffile.RESUNIT(page.resolutionunit).name
        return StatedSize(across, down, unit, "TIFF resolution")


def _ome_pixels(file: TiffFile) -> Any:
    if not file.ome_metadata:
        return None
    images = tifffile.xml2dict(file.ome_metadata)["OME"].get("Image", {})
    return (images[0] if isinstance(images, list) else images).get("Pixels")
