"""The slices of a run: single images, pages of a stack, means of several, or slabs along a core."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import structs

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError, counted
from sclerobench.core.images import Voxel, count_planes, read_grey_planes, stated_voxel
from sclerobench.core.names import without_image_suffix
from sclerobench.core.progress import notify
from sclerobench.measure.coral.cores import Core, find_cores
from sclerobench.measure.coral.dicom import find_series, is_dicom, read_frames

_SECTIONS = 24
"""Cross-sections that are read to find a core."""


class Page(NamedTuple):
    path: Path
    number: int


@dataclass(frozen=True)
class Slice:
    sample: Sample
    scan: Sample
    """The image or stack that it comes from, by which the user's tables name it."""
    pages: tuple[Page, ...]
    stated: Voxel | None = None
    fault: str | None = None
    """Why it cannot be read. It fails on its own, and the others go on."""
    places_in_stack: range | None = None
    """From 1, as ImageJ counts them. None for an image on its own."""
    core: Core | None = None

    @property
    def named(self) -> Sample:
        """As a table names it. A page of 'a.tif' is named like the file 'a_0001' beside it."""
        ending = self.sample.id.removeprefix(self.scan.id)
        file = without_image_suffix(self.scan.file or "") + ending
        return structs.replace(self.sample, file=file) if ending else self.scan

    @property
    def pixel_mm(self) -> float | None:
        """The shorter side of a pixel, as the file states it."""
        return min(self.stated[:2]) if self.stated else None

    def sides(self, voxel_mm: float | None, slice_mm: float | None) -> tuple[float, float, float]:
        """A voxel's (across, down, between) in pixels. Where nothing says, it is a cube."""
        stated = [
            side / self.pixel_mm if side and self.pixel_mm else 1 for side in self.stated or ()
        ]
        across, down, between = (1 if abs(x - 1) < 0.002 else x for x in stated or (1, 1, 1))
        return across, down, slice_mm / voxel_mm if slice_mm and voxel_mm else between

    def read(self, sides: Sequence[float], thickness: float) -> Array:
        """Grey values as stored. A slab holds their mean."""
        if self.fault:
            raise InputError(self.fault)
        pages = read_pages(self.pages)
        if self.core:
            return self.core.slabs(pages, len(self.pages), sides, thickness)
        if len(self.pages) == 1:
            return next(pages)
        mean: Array = sum(pages, start=np.zeros((), np.float32)).astype(np.float32)
        return mean / len(self.pages)

    def part(self, ending: str, pages: Sequence[Page]) -> "Slice":
        sample = structs.replace(self.scan, id=self.scan.id + ending, path=pages[0].path)
        return replace(self, sample=sample, pages=tuple(pages))


def list_slices(
    images: Sequence[Sample],
    *,
    slab: int,
    one_stack: bool,
    core: bool | None = None,
    voxel_mm: float | None = None,
    slice_mm: float | None = None,
) -> list[Slice]:
    """Cut each stack along its cores, or else into slabs of `slab` slices.

    With `one_stack`, the files together are one stack. A `core` of None is told by its shape.
    """
    scans = _dicom_scans([image for image in images if is_dicom(_path(image))])
    if others := [image for image in images if not is_dicom(_path(image))]:
        scans += [_stacked(others)] if one_stack else map(_scan, others)
    if not scans:
        raise InputError("These DICOM files hold no slices. Name the folder of the CT series.")
    slices = []
    for scan in scans:
        length = len(scan.pages) * scan.sides(voxel_mm or scan.pixel_mm, slice_mm)[2]
        may_be_core = core or (core is None and slab == 1 and len(scan.pages) > _SECTIONS)
        try:
            cores = _cores(scan, None if core else length) if may_be_core and not scan.fault else []
        except InputError as error:
            # The pages of a TIFF stack may still be measured one by one.
            is_whole = core or is_dicom(scan.pages[0].path)
            cores = [replace(scan, fault=str(error))] if is_whole else []
        slices += cores or _slabs(scan, slab)
    if len({each.sample.id.casefold() for each in slices}) < len(slices):
        raise InputError("A file is named like a page or series of another. Rename it.")
    return slices


def _path(image: Sample) -> Path:
    assert image.path is not None
    return image.path


def _scan(image: Sample) -> Slice:
    path = _path(image)
    try:
        count, stated = count_planes(path), stated_voxel(path)
    except InputError:
        count, stated = 1, None  # It fails on its own when it is read, and the others go on.
    return Slice(image, image, tuple(Page(path, number) for number in range(count)), stated)


def _stacked(images: Sequence[Sample]) -> Slice:
    def in_numeric_order(image: Sample) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), _path(image).name.casefold())

    scans = [_scan(image) for image in sorted(images, key=in_numeric_order)]
    first = scans[0].pages[0].path
    if any(_path(image).parent != first.parent for image in images):
        raise InputError("--stack takes the slices of one scan, which lie in one folder.")
    sample = Sample(id=first.parent.name or "stack", file=first.parent.name, path=first)
    return Slice(sample, sample, tuple(x for scan in scans for x in scan.pages), scans[0].stated)


def _dicom_scans(images: Sequence[Sample]) -> list[Slice]:
    """A series is named after its folder, and after its number where the folder holds several."""
    by_path = {_path(image): image for image in images}
    found = find_series(list(by_path)) if images else []
    folders = Counter(series.frames[0].path.parent for series in found)
    namesakes = Counter(folder.name for folder in folders)
    numbers = Counter((series.frames[0].path.parent, series.number) for series in found)
    scans = []
    for index, series in enumerate(found, start=1):
        pages = tuple(Page(frame.path, frame.number) for frame in series.frames)
        folder = pages[0].path.parent
        name = folder.name if namesakes[folder.name] == 1 else "_".join(folder.parts[-2:])
        if folders[folder] > 1:
            is_shared = numbers[folder, series.number] > 1
            name += f"_series{series.number}" + (f"-{index}" if is_shared else "")
        sample = Sample(id=name, file=name, path=pages[0].path)
        if pages[0].path == pages[-1].path and not series.fault:
            image = by_path[pages[0].path]
            sample = structs.replace(image, id=re.sub(r"\.dcm$", "", image.id, flags=re.I))
        scans.append(Slice(sample, sample, pages, series.voxel, series.fault))
    return scans


def _cores(scan: Slice, length_px: float | None) -> list[Slice]:
    """Given the stack's length, only what is plainly a core counts as one."""
    if len(scan.pages) <= _SECTIONS:
        raise InputError(f"It has {counted(len(scan.pages), 'slice')}, too few for a core.")
    places = (np.arange(_SECTIONS) + 0.5) / _SECTIONS
    cores = find_cores(read_pages([scan.pages[int(x * len(scan.pages))] for x in places]), places)
    if length_px and not any(core.is_long(length_px) for core in cores):
        return []
    if not cores:
        raise InputError("No core stands out from the air in its cross-sections.")
    whole = replace(scan, fault=None if is_dicom(scan.pages[0].path) else _missing_file(scan.pages))
    if len(cores) == 1:
        return [replace(whole, core=cores[0])]
    cores.sort(key=lambda core: core.first)
    return [replace(whole.part(f"_core{n}", scan.pages), core=x) for n, x in enumerate(cores, 1)]


def _missing_file(pages: Sequence[Page]) -> str | None:
    """A gap in the numbers of a stack's files, which would shorten a year."""
    files = list(dict.fromkeys(page.path for page in pages))
    steps = np.diff([int(["0", *re.findall(r"\d+", file.stem)][-1]) for file in files])
    for (before, after), step in zip(pairwise(files), steps, strict=True):
        if step > np.median(steps) > 0:
            return f"A slice is missing between {before.name} and {after.name}."
    return None


def _slabs(scan: Slice, slab: int) -> list[Slice]:
    count = len(scan.pages)
    if scan.fault or count == slab == 1:
        return [scan]
    if count < slab:
        raise InputError(
            f"{scan.sample.id} has {counted(count, 'slice')}, too few for a slab of {slab}. "
            "Where each slice is a file, add --stack."
        )
    if spare := count % slab:
        notify(f"{scan.sample.id}: skipped the last {counted(spare, 'slice')}, too few for a slab.")
    slices = []
    for start in range(0, count - spare, slab):
        numbers = f"_{start + 1:04}" + (f"-{start + slab:04}" if slab > 1 else "")
        part = scan.part(numbers, scan.pages[start : start + slab])
        slices.append(replace(part, places_in_stack=range(start + 1, start + slab + 1)))
    return slices


def read_pages(pages: Sequence[Page]) -> Iterator[Array]:
    form = None
    for path, own in groupby(pages, key=lambda page: page.path):
        read = read_frames if is_dicom(path) else read_grey_planes
        for pixels in read(path, [page.number for page in own]):
            if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
                raise InputError(
                    f"{path}: some pixels are not numbers. Set them to the grey of air."
                )
            form = form or (pixels.shape, pixels.dtype)
            if (pixels.shape, pixels.dtype) != form:
                raise InputError(f"{path.name} differs in size or depth from the other slices.")
            yield pixels
