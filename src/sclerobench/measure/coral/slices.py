"""A slice (an image, a page of a stack, or the mean of several), and the air around its colony."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array, Bools
from sclerobench.core.bit_depth import standard_depth
from sclerobench.core.errors import InputError, counted
from sclerobench.core.filters import blurred, shrunk, split_level
from sclerobench.core.images import count_planes, read_grey_values
from sclerobench.core.names import without_image_suffix
from sclerobench.core.opencv import cv2
from sclerobench.core.progress import notify

_STEP = 2
_LARGEST_HOLE = 2500
"""In pixels. A smaller dark patch is a pore or a boring, and part of the skeleton."""
_SURFACE_PX = 6


class Page(NamedTuple):
    path: Path
    number: int


@dataclass(frozen=True)
class Slice:
    sample: Sample
    scan: Sample
    """The image or stack that it comes from, by which the user's tables name it."""
    pages: tuple[Page, ...]
    places_in_stack: range | None
    """From 1, as ImageJ counts them. None for an image on its own."""

    @property
    def named(self) -> Sample:
        """As a table names it. A page of 'a.tif' is named like the file 'a_0001' beside it."""
        ending = self.sample.id.removeprefix(self.scan.id)
        file = without_image_suffix(self.scan.file or "") + ending
        return msgspec.structs.replace(self.sample, file=file) if ending else self.scan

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
        notify(f"{scan.id}: skipped the last {counted(spare, 'slice')}, too few for a slab.")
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
        count = count_planes(path)
    except InputError:
        count = 1  # It fails on its own when it is read, and the others go on.
    return [Page(path, number) for number in range(count)]


def _read_page(page: Page) -> Array:
    pixels = read_grey_values(*page)
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise InputError(f"{page.path}: some pixels are not numbers. Set them to the grey of air.")
    return pixels


def find_air(image: Array) -> Bools:
    """Large areas under half as bright as the skeleton. A crop from inside a colony has none."""
    # Signed values, such as Hounsfield units, have air below zero already.
    smooth = blurred(shrunk(image if image.min() < 0 else standard_depth(image), _STEP), 1)
    dark = smooth < split_level(smooth)
    low, high = (smooth[side].mean() if side.any() else np.nan for side in (dark, ~dark))
    if not low < high / 2:
        return np.zeros(image.shape, dtype=bool)
    dark = smooth < (low + high) / 2
    _, patches, stats, _ = cv2.connectedComponentsWithStats(dark.astype(np.uint8))
    is_air = stats[:, cv2.CC_STAT_AREA] * _STEP**2 > _LARGEST_HOLE
    # At the image's edge, a small patch may be the corner of a large one.
    is_air[np.concatenate([patches[0], patches[-1], patches[:, 0], patches[:, -1]])] = True
    air = (is_air[np.asarray(patches, np.int32)] & dark).astype(np.uint8)
    return cv2.resize(air, image.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0


def band_lines(lines: Bools, air: Bools) -> Bools:
    """Without the colony's surface, which ends a band that was still growing."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _SURFACE_PX + 1,) * 2)
    inside: Bools = cv2.dilate(air.astype(np.uint8), disc) == 0
    return lines & inside
