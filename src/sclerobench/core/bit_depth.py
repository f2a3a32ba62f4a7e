"""One scale of brightness for every bit depth, so that how a picture was saved changes nothing."""

import numpy as np

from sclerobench.core.arrays import Array

_WHITE = 65_535
_NEARLY_WHITE = 255 << 8
_CAMERA_BITS = (8, 10, 12, 14, 16)
_LARGEST_LABEL = 0.25
"""The share of a picture that a scale bar or caption may cover."""


def standard_depth(pixels: Array) -> Array:
    """Uint8 where that loses nothing, and otherwise uint16 with the camera's white at 65,535."""
    if pixels.dtype == np.uint8:
        return pixels
    pixels = _as_uint16(pixels)
    # In parts, since counting widens each value to eight bytes.
    parts = np.array_split(pixels.ravel(), 1 + pixels.size // 2**20)
    counts = np.asarray(sum(np.bincount(part, minlength=_WHITE + 1) for part in parts))
    levels = np.flatnonzero(counts)
    bits = _camera_bits(counts) if (levels % 257).any() else 16
    table = np.minimum(np.arange(_WHITE + 1) << (16 - bits), _WHITE).astype(np.uint16)
    high, low = np.divmod(table[levels[levels < 2**bits]], 256)
    # Eight bits are widened by shifting them, or by scaling them to the full range.
    if len(np.unique(high)) == len(high) and (low <= high + 32).all():
        table = (table >> 8).astype(np.uint8)
    return np.asarray(table[pixels])


def eight_bit(pixels: Array) -> Array:
    """From `standard_depth`. A deep picture of low contrast is stretched, to keep its detail."""
    if pixels.dtype == np.uint8:
        return pixels
    sample = pixels[:: max(1, len(pixels) // 400)]
    sample = sample[(sample > 0) & (sample < _NEARLY_WHITE)]
    low, high = np.percentile(sample, [0.05, 99.95]) if sample.size else (0, _WHITE)
    # In coarse steps, so that a label on the picture does not move the rest of it.
    step = 2 ** int(np.clip(np.ceil(np.log2(max(high - low, 1) / 192)), 0, 8))
    black = 0 if step == 256 else low // (32 * step) * (32 * step)
    table = np.clip((np.arange(_WHITE + 1) - black) // step, 0, 255).astype(np.uint8)
    return np.asarray(table[pixels])


def _as_uint16(pixels: Array) -> Array:
    if pixels.dtype == np.uint16:
        return pixels
    if pixels.dtype in (np.int8, np.int16) and pixels.min() < 0:
        return (pixels.astype(np.int32) - np.iinfo(pixels.dtype).min).astype(np.uint16)
    finite = pixels[np.isfinite(pixels)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0, 0)
    whites = [white for white in (1, 255, _WHITE, 2**32 - 1) if high <= white]
    # Values that fit no usual range, such as densities or Hounsfield units, set their own.
    if low >= 0 and whites and (high <= 1 or high > whites[0] / 16 or whites[0] == _WHITE):
        low, high = 0, whites[0]
    scaled = (pixels.astype(np.float32) - low) * np.float32(_WHITE / (high - low or 1))
    return np.asarray(np.clip(np.nan_to_num(scaled), 0, _WHITE).round(), np.uint16)


def _camera_bits(counts: Array) -> int:
    """Cameras put 12 bits in a 16-bit file, and their programs then draw labels in pure white."""
    white, most = counts[_NEARLY_WHITE:].sum(), _LARGEST_LABEL * counts.sum()
    return next(bits for bits in _CAMERA_BITS if counts[2**bits :].sum() <= min(2 * white, most))
