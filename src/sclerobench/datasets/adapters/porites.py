"""The overlapping patches of Rutterford et al., stitched back into the regions they were cut from.

Scored as they come, the patches would count most pixels dozens of times.
"""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError
from sclerobench.core.files import hash_bytes, list_files, write_file
from sclerobench.core.images import png_bytes, read_image
from sclerobench.core.settings import cache_folder
from sclerobench.tasks.segmentation.annotations import Masks, drawn_pixels

_STRIDES = {
    "RS0030_yz_0625": 20,
    "RS0030_yz_0642": 20,
    "RS0116_0414": 40,
    "RS0116_0500": 30,
    "RS0128_yz_0451": 20,
    "RS0130_xz_0820": 10,
}
# An odd copy is the even one before it, turned by 90 degrees.
_PATCH = re.compile(rf"({'|'.join(_STRIDES)})_(\d+)_(\d+)_([02])")
_PATCH_PX = 256


class _Patch(NamedTuple):
    path: Path
    left: int
    top: int


def recognises(path: Path) -> bool:
    """Whether a folder holds the published patches, laid out as they were published."""
    files = list_files(path, {".png"})
    return any(_PATCH.fullmatch(file.stem) and _label_of(file).exists() for file in files)


def read_dataset(path: Path) -> Dataset:
    """One sample a region, with its colony as the specimen. The images go in the cache."""
    regions: dict[str, list[_Patch]] = defaultdict(list)
    for file in list_files(path, {".png"}):
        if name := _PATCH.fullmatch(file.stem):
            slice_name, column, row, copy = name.groups()
            stride = _STRIDES[slice_name]
            patch = _Patch(file, int(column) * stride, int(row) * stride)
            regions[f"{slice_name}_{copy}"].append(patch)
    if not regions:
        raise InputError(f"{path}: it has no patches with names like RS0030_yz_0625_0_0_0.png.")
    samples, masks = [], []
    for region, patches in sorted(regions.items()):
        image = _stitched(region, patches)
        label = _stitched(region, [each._replace(path=_label_of(each.path)) for each in patches])
        samples.append(_cached_sample(region, image))
        masks.append(drawn_pixels(label, region).astype(np.uint8) * 255)
    return Dataset(name=path.name, truth=Masks(samples=tuple(samples), arrays=tuple(masks)))


def _label_of(image: Path) -> Path:
    return image.parent.with_name("label") / f"{image.stem}_label.png"


def _stitched(region: str, patches: list[_Patch]) -> Array:
    height = max(patch.top for patch in patches) + _PATCH_PX
    width = max(patch.left for patch in patches) + _PATCH_PX
    whole = np.full((height, width), -1, np.int16)
    for path, left, top in patches:
        pixels = read_image(path, grey=True)
        place = whole[top : top + _PATCH_PX, left : left + _PATCH_PX]
        if pixels.shape != place.shape or ((place >= 0) & (place != pixels)).any():
            raise InputError(
                f"{path}: it does not fit the patches that it overlaps. Download it again."
            )
        place[:] = pixels
    if (whole < 0).any():
        raise InputError(
            f"{region}: some of its patches are missing. Name the folder that holds train, val "
            "and test, since the published splits share regions."
        )
    return whole.astype(np.uint8)


def _cached_sample(region: str, image: Array) -> Sample:
    path = cache_folder() / "stitched" / hash_bytes(image.tobytes()) / f"{region}.png"
    if not path.exists():
        write_file(path, png_bytes(image), overwrite=True)
    return Sample(
        id=region,
        file=path.name,
        size=(image.shape[1], image.shape[0]),
        path=path,
        specimen=region.partition("_")[0],
    )
