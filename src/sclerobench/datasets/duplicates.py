"""Images that show the same thing: copies, however saved, and crops that overlap."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.fft import dctn
from scipy.ndimage import uniform_filter

from sclerobench.core.arrays import Array, Ints
from sclerobench.core.errors import InputError
from sclerobench.core.images import is_tiff, opened, read_image
from sclerobench.core.progress import progress

# A square thumbnail would blur a transect's rings away, and all transects would look alike.
_SQUARE, _STRIP = (64, 64), (8, 512)
_STRIP_ASPECT = 6
_NEIGHBOURS = 4
_LEAST_CORRELATION, _WORST_TILE = 0.9, 0.75
_LARGEST_CROP_PIXELS = 2**22
_ONE_LANDMARK_IN = 2**10
_LEAST_TEXTURED_PIXELS = 2**10
_TRIES = 4
_THREADS = 4


class Fingerprint(NamedTuple):
    detail: Array
    """A thumbnail, long side across, with lighting and contrast taken out."""
    landmarks: Array
    """Shape (n, 3): the hash, row and column of a few small blocks, chosen by their content."""


def fingerprints(paths: Sequence[Path]) -> list[Fingerprint | InputError]:
    """Read each image once. One that cannot be read gives its error."""
    found = []
    # The outer guard restores the warning filters, which the threads change as they open files.
    with (
        warnings.catch_warnings(),
        ThreadPoolExecutor(_THREADS) as pool,
        progress("Checking images", len(paths)) as advance,
    ):
        for each in pool.map(_fingerprint, paths):
            found.append(each)
            advance()
    return found


def _fingerprint(path: Path) -> Fingerprint | InputError:
    try:
        with _picture(path) as image:
            upright = image.height > image.width
            rows, columns = (
                _STRIP if max(image.size) >= _STRIP_ASPECT * min(image.size) else _SQUARE
            )
            size = (rows, columns) if upright else (columns, rows)
            lossless = image.format not in ("JPEG", "MPO")
            image.draft("L", (size[0] * 4, size[1] * 4))
            grey = _grey(image)
            small = np.asarray(grey.convert("F").resize(size, Image.Resampling.BOX))
    except InputError as error:
        return error
    may_be_crop = lossless and grey.width * grey.height <= _LARGEST_CROP_PIXELS
    landmarks = _landmarks(np.asarray(grey) if may_be_crop else np.empty((0, 0)))
    return Fingerprint(_detail(small.T if upright else small), landmarks)


def _picture(path: Path) -> AbstractContextManager[Image.Image]:
    """Through Pillow where it can be, which decodes a JPEG at a fraction of its size."""
    return Image.fromarray(read_image(path, grey=True)) if is_tiff(path) else opened(path)


def _grey(image: Image.Image) -> Image.Image:
    return image.convert("F" if image.mode.startswith(("I", "F")) else "L")


def _detail(thumbnail: Array) -> Array:
    """Each neighbourhood weighs alike, so a shared rim or scale bar cannot pass for a copy."""
    values = np.nan_to_num(thumbnail.astype(np.float64))
    fine = values - uniform_filter(values, 7)
    power = uniform_filter(fine * fine, 7)
    if power.mean() < 1e-12:
        return np.zeros(values.shape, np.float16)
    # The floor keeps a compressor's noise in flat areas from being raised to full strength.
    detail: Array = (fine / np.sqrt(power + power.mean() / 10)).astype(np.float16)
    return detail


def _landmarks(grey: Array) -> Array:
    if min(grey.shape) < 8:
        return np.empty((0, 3), np.int64)
    low_bytes = np.ascontiguousarray(np.nan_to_num(grey).astype(np.int32, copy=False), np.uint8)
    height, width = low_bytes.shape
    # Eight pixels in a row are one 64-bit word, at every offset.
    words = np.ndarray((height, width - 7), np.uint64, low_bytes, strides=(width, 1))
    hashes = (words[:-4] + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    hashes = (hashes ^ (hashes >> np.uint64(29)) ^ words[4:]) * np.uint64(0xBF58476D1CE4E5B9)
    rows, columns = np.nonzero(hashes < 2**64 // _ONE_LANDMARK_IN)
    values, first, uses = np.unique(hashes[rows, columns], return_index=True, return_counts=True)
    once = first[uses == 1]
    return np.column_stack([values[uses == 1].astype(np.int64), rows[once], columns[once]])


def copies(prints: Sequence[Fingerprint], sides: Ints) -> list[tuple[int, int]]:
    """Pairs from different sides that are one picture: resized, recompressed, flipped or turned."""
    pairs = set()
    for shape in (_SQUARE, _STRIP):
        rows = [
            i for i, each in enumerate(prints) if each.detail.shape == shape and each.detail.any()
        ]
        details = [prints[row].detail for row in rows]
        for first, second in _likeliest(details, sides[rows]):
            if _same_picture(details[first], details[second]):
                pairs.add((rows[first], rows[second]))
    return sorted(pairs)


def _likeliest(details: Sequence[Array], sides: Ints) -> set[tuple[int, int]]:
    """Each image's few nearest on other sides, by a summary that flips and turns leave alone."""
    if len(set(sides.tolist())) < 2:
        return set()
    summaries = np.array([_summary(each) for each in details])
    summaries -= summaries.mean(axis=0)
    summaries /= np.linalg.norm(summaries, axis=1, keepdims=True) + 1e-9
    count, pairs = min(_NEIGHBOURS, len(details) - 1), set()
    for rows in np.array_split(np.arange(len(details)), len(details) ** 2 // 2**22 + 1):
        likeness = np.where(sides[rows, None] == sides, -2, summaries[rows] @ summaries.T)
        for row, nearest in zip(
            rows.tolist(), np.argpartition(-likeness, count)[:, :count], strict=True
        ):
            pairs |= {
                (min(row, j), max(row, j)) for j in nearest.tolist() if sides[j] != sides[row]
            }
    return pairs


def _summary(detail: Array) -> Array:
    spectrum = np.abs(dctn(detail.astype(np.float32), norm="ortho"))
    if detail.shape == _SQUARE:
        spectrum = (spectrum + spectrum.T)[8:24, :24]
    else:
        spectrum = spectrum[0, 64:320]
    summary: Array = spectrum.ravel() / (np.linalg.norm(spectrum) + 1e-9)
    return summary


def _same_picture(first: Array, second: Array) -> bool:
    ours, theirs = first.astype(np.float32), second.astype(np.float32)
    ours, theirs = ours / ours.std(), theirs / theirs.std()
    turns = [theirs, theirs.T] if first.shape == _SQUARE else [theirs]
    views = [each[::down, ::across] for each in turns for down in (1, -1) for across in (1, -1)]
    best = max(views, key=lambda view: float((ours * view).sum()))
    if (ours * best).mean() < _LEAST_CORRELATION:
        return False
    # Two specimens on one background agree everywhere but in one place.
    difference = uniform_filter((ours - best) ** 2, 8)
    return bool(difference.max() < _WORST_TILE)


def overlaps(
    paths: Sequence[Path], prints: Sequence[Fingerprint], sides: Ints
) -> list[tuple[int, int]]:
    """Pairs from different sides that were cut from one image, and agree in every shared pixel."""

    @lru_cache(maxsize=16)
    def pixels(index: int) -> Array:
        with _picture(paths[index]) as image:
            return np.asarray(_grey(image))

    pairs, tries = [], Counter[tuple[int, int]]()
    for first, second, down, across in sorted(set(_shared_landmarks(prints, sides))):
        if tries[second, sides[first]] < _TRIES:
            agree = _agree(pixels(first), pixels(second), down, across)
            # One partner on a side is enough to show the leak.
            tries[second, sides[first]] += _TRIES if agree else 1
            pairs += [(first, second)] if agree else []
    return pairs


def _shared_landmarks(prints: Sequence[Fingerprint], sides: Ints) -> Iterator[tuple[int, ...]]:
    """Two images, and where the second would lie on the first."""
    marks = np.concatenate([np.empty((0, 3), np.int64), *(each.landmarks for each in prints)])
    image = np.repeat(np.arange(len(prints)), [len(each.landmarks) for each in prints])
    _, firsts, which = np.unique(marks[:, 0], return_index=True, return_inverse=True)
    leader = firsts[which]
    crossing = sides[image] != sides[image[leader]]
    found = np.column_stack([image[leader], image, marks[leader, 1:] - marks[:, 1:]])
    return map(tuple, found[crossing].tolist())


def _agree(first: Array, second: Array, down: int, across: int) -> bool:
    ours = first[max(down, 0) :, max(across, 0) :]
    theirs = second[max(-down, 0) :, max(-across, 0) :]
    height, width = np.minimum(ours.shape, theirs.shape)
    shared = ours[:height, :width]
    # Drawn figures and plain backgrounds agree by chance; photographs do not.
    textured = np.count_nonzero(shared[:, 1:] != shared[:, :-1]) >= _LEAST_TEXTURED_PIXELS
    return bool(textured and np.array_equal(shared, theirs[:height, :width]))
