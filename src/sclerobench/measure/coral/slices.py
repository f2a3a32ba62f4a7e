"""What is measured as one picture: an image, a page of a stack, or the mean of several."""

import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import tifffile

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError, counted
from sclerobench.core.images import MAX_PIXELS, opened, read_image
from sclerobench.core.progress import notify


class Page(NamedTuple):
    path: Path
    number: int | None
    """From 0, in a TIFF. None in any other file."""


@dataclass(frozen=True)
class Slice:
    sample: Sample
    scan: Sample
    """The image or stack that it comes from, by which the user's tables name it."""
    pages: tuple[Page, ...]
    places_in_stack: range | None
    """From 1, as ImageJ counts them. None for an image on its own."""

    def read(self) -> Array:
        """Grey values as stored. A slab holds their mean."""
        first = _read_page(self.pages[0])
        if len(self.pages) == 1:
            return first
        total = first.astype(np.float32)
        for page in self.pages[1:]:
            pixels = _read_page(page)
            if (pixels.shape, pixels.dtype) != (first.shape, first.dtype):
                raise InputError(f"{page.path.name} differs in size or depth from its slab.")
            total += pixels
        total /= len(self.pages)
        return total


def list_slices(images: Sequence[Sample], *, slab: int, one_stack: bool) -> list[Slice]:
    """Cut each stack into slabs of `slab` slices. With `one_stack`, the files together are one."""
    if one_stack:
        ordered = sorted(images, key=_in_numeric_order)
        folder = _path(ordered[0]).parent
        if any(_path(image).parent != folder for image in ordered):
            raise InputError("--stack takes the slices of one scan, which lie in one folder.")
        scan = Sample(id=folder.name or "stack", file=folder.name, path=ordered[0].path)
        return _slabs(scan, [page for image in ordered for page in _pages(_path(image))], slab)
    slices = [each for image in images for each in _slabs(image, _pages(_path(image)), slab)]
    if len({each.sample.id.casefold() for each in slices}) < len(slices):
        raise InputError("A file is named like a page of another, such as a_0001. Rename it.")
    return slices


def _path(image: Sample) -> Path:
    assert image.path is not None
    return image.path


def _in_numeric_order(image: Sample) -> str:
    """So that slice 10 follows slice 9."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), _path(image).name.casefold())


def _slabs(scan: Sample, pages: list[Page], slab: int) -> list[Slice]:
    if len(pages) < slab:
        raise InputError(
            f"{scan.id} has {counted(len(pages), 'slice')}, too few for a slab of {slab}. "
            "Where each slice is a file, add --stack."
        )
    if spare := len(pages) % slab:
        notify(f"{scan.id}: passed over the last {counted(spare, 'slice')}, too few for a slab.")
    slices = []
    for start in range(0, len(pages) - spare, slab):
        numbers = f"_{start + 1:04}" + (f"-{start + slab:04}" if slab > 1 else "")
        name = scan.id + (numbers if len(pages) > 1 else "")
        sample = msgspec.structs.replace(scan, id=name, path=pages[start].path)
        places = range(start + 1, start + slab + 1) if len(pages) > 1 else None
        slices.append(Slice(sample, scan, tuple(pages[start : start + slab]), places))
    return slices


def _pages(path: Path) -> list[Page]:
    try:
        with tifffile.TiffFile(path) as file:
            count = _stack_depth(file)
    except (OSError, ValueError, IndexError, struct.error):
        # Another format, or a damaged file, which is reported when it is read.
        count = 1
    return [Page(path, number) for number in range(count)] if count > 1 else [Page(path, None)]


def _stack_depth(file: tifffile.TiffFile) -> int:
    """Slices in the first series: thumbnails and pyramid levels are none."""
    series = file.series[0]
    return int(series.size // series.keyframe.size)


def _read_page(page: Page) -> Array:
    pixels = read_image(page.path, grey=True) if page.number is None else _stack_page(page)
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise InputError(f"{page.path}: some pixels are not numbers. Set them to the grey of air.")
    return pixels


def _stack_page(page: Page) -> Array:
    with tifffile.TiffFile(page.path) as file:
        series = file.series[0]
        shape = series.keyframe.shape
        if series.keyframe.size > MAX_PIXELS:
            raise InputError(f"{page.path}: more than {MAX_PIXELS:,} pixels. Crop or shrink it.")
        if len(shape) != 2 or "C" in series.axes:
            raise InputError(f"{page.path}: a stack must be grey, with one channel.")
        if series.dataoffset is None:
            # Pillow, since tifffile needs a further package for LZW, the usual compression.
            with opened(page.path) as image:
                image.seek(page.number or 0)
                return np.asarray(image).astype(series.dtype)
    # ImageJ's stacks past 4 GB list only their first page, so the pixels are found by position.
    stack = tifffile.memmap(page.path, mode="r").reshape(-1, *shape)
    return np.array(stack[page.number], dtype=series.dtype)
