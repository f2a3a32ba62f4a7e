"""PNG and TIFF masks, alone or beside their images, as in mmseg's folders."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.core.images import image_size, read_stored
from sclerobench.core.names import IMAGE_FOLDER
from sclerobench.datasets.image_finder import MASK_FOLDER
from sclerobench.datasets.source import Part, Source
from sclerobench.tasks.segmentation.annotations import IGNORED, Masks

_MASK_NAME = re.compile(
    r"(.+)[-_. ](labels?|masks?|gt|seg|segmentation|pred|predict|prediction|prob|skel|skeleton)",
    re.IGNORECASE,
)
_LOSSY = (".jpg", ".jpeg")
# Above this, a value beside 255 is more likely a grey than the index of a class.
_HIGHEST_CLASS = 31


def read(source: Source) -> Iterator[Part]:
    marked = [file for file in source.files if _is_marked(source, file)]
    files = marked or [file for file in source.files if file.suffix.lower() not in _LOSSY]
    if not files:
        raise _no_labels(source.root)
    source.images.exclude(files)
    masks = {file: _stored_values(file) for file in files}
    ignore_value = _ignore_value(source, masks)
    for file, mask in masks.items():
        if source.as_truth and not marked and _is_photograph(mask):
            raise _no_labels(source.root)
        bare = _MASK_NAME.fullmatch(file.stem)
        name = bare[1] if bare and not source.knows(file.stem) else file.stem
        size = (mask.shape[1], mask.shape[0])
        image = source.images.find(name, file) if source.as_truth else None
        if image is not None:
            _require_same_size(file, size, image)
        sample = Sample(name, image.name if image else name, size=size, path=image)
        yield Part(file, Masks(samples=(sample,), arrays=(mask,), ignore_value=ignore_value))


def _ignore_value(source: Source, masks: dict[Path, Array]) -> int | None:
    """Among class indices, 255 means 'not labelled'. Anywhere else it is white."""
    # A model's probabilities may take any low value, but never only 0, 1 and 255.
    highest = _HIGHEST_CLASS if source.as_truth else 1
    if any(((mask > highest) & (mask != IGNORED)).any() for mask in masks.values()):
        return None
    white = {file for file, mask in masks.items() if (mask == IGNORED).any()}
    indexed = {
        f for f, mask in masks.items() if _is_more_than_specks((mask > 0) & (mask <= highest))
    }
    if not (white and indexed):
        return None
    in_mmseg_folder = all("ann_dir" in file.parts for file in masks)
    if not (white & indexed or source.layout == "mmseg" or in_mmseg_folder):
        if not source.as_truth:
            return None
        raise InputError(
            f"{min(indexed)} has class numbers such as 1, but {min(white)} has only 0 and 255. "
            "If 255 marks areas to ignore, pass --format mmseg. If it marks lines, save every "
            "mask with the same values."
        )
    for file in sorted(white):
        source.remark("mask", "were read with 255 as the value of areas to ignore:", file.name)
    return IGNORED


def _is_more_than_specks(pixels: Array) -> bool:
    """Whether any three of these pixels touch in a row, column or diagonal."""
    height, width = pixels.shape
    padded = np.pad(pixels, 1)
    return any(
        (
            pixels
            & padded[row : row + height, column : column + width]
            & padded[2 - row : 2 - row + height, 2 - column : 2 - column + width]
        ).any()
        for row, column in ((0, 0), (0, 1), (0, 2), (1, 0))
    )


def _is_marked(source: Source, file: Path) -> bool:
    """Whether a file's name, or its nearest telling folder, says that it is a mask."""
    inner = file.relative_to(source.root).parts[:-1]
    telling = (each for each in reversed(inner) if _tells(each))
    in_mask_folder = MASK_FOLDER.fullmatch(next(telling, ""))
    return file == source.root or bool(_MASK_NAME.fullmatch(file.stem) or in_mask_folder)


def _tells(folder: str) -> bool:
    return bool(MASK_FOLDER.fullmatch(folder) or IMAGE_FOLDER.fullmatch(folder))


def _is_photograph(pixels: Array) -> bool:
    """A mask is flat nearly everywhere, however many values it has."""
    flat = (pixels[:, 1:] == pixels[:, :-1]).sum() > pixels.size / 2
    return not flat and pixels.size > 64 * 64 and len(np.unique(pixels)) > 32


def _no_labels(root: Path) -> InputError:
    return InputError(
        f"{root}: it holds images, but no labels. Pass the file or folder of labels, or put the "
        "masks in a folder called 'masks'."
    )


def _require_same_size(file: Path, size: tuple[int, int], image: Path) -> None:
    try:
        width, height = image_size(image)
    except InputError:
        return  # Scoring needs no image, and the audit reports unreadable ones.
    if (width, height) != size:
        raise InputError(
            f"{file} is {size[0]}x{size[1]}, but its image {image} is {width}x{height}. "
            "Save the mask at the image's size."
        )


def _stored_values(path: Path) -> Array:
    """One value a pixel: a palette's index, a grey level, or a colour as 0xRRGGBB."""
    pixels = read_stored(path)
    if pixels.ndim == 3:
        pixels = _one_channel(pixels)
    return _from_floats(pixels, path) if pixels.dtype.kind == "f" else pixels


def _one_channel(pixels: Array) -> Array:
    has_alpha = pixels.shape[2] in (2, 4)
    colour, alpha = (pixels[..., :-1], pixels[..., -1]) if has_alpha else (pixels, None)
    if alpha is not None and np.ptp(alpha) and (colour == colour[0, 0]).all():
        return alpha  # One colour painted on a clear layer.
    if (colour == colour[..., :1]).all():
        return colour[..., 0]
    red, green, blue = np.moveaxis(colour.astype(np.int64), 2, 0)
    bits = 8 * colour.itemsize
    packed: Array = (red << 2 * bits) | (green << bits) | blue
    return packed


def _from_floats(pixels: Array, path: Path) -> Array:
    if np.isfinite(pixels).all() and pixels.min() >= 0:
        if not (pixels % 1).any() and pixels.max() < 2**31:
            return pixels.astype(np.min_scalar_type(int(pixels.max())))
        if pixels.max() <= 1:
            return np.asarray(np.rint(pixels * 255), dtype=np.uint8)
    raise InputError(
        f"{path}: a mask must hold whole numbers, or probabilities from 0 to 1. If these are a "
        "network's logits, apply a sigmoid and save it again."
    )
