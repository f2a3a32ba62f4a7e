"""Ringnet, our compact circuli detector: it follows ridges across a strip, then reads along it.

It runs on plain torch, which starts seconds sooner than the mmdet that trains it.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.zoo.devices import device, fuse_batch_norms, inference_precision, speed_up
from sclerobench.zoo.model import Detections
from sclerobench.zoo.ridge_maps import HEIGHT, ridge_map
from sclerobench.zoo.weights import load_own

OUTPUTS = ("centre", "offset", "log_width", "top", "bottom")
"""A column's logit of being a centre; then its box: in columns, and as shares of the height."""
_STRIDE = 2
_CHANNELS = 80
_DILATIONS = (1, 2, 4, 8, 16, 32, 1)
_PRIORS = (-2.0, 0.0, 2.7, 0.0, 1.0)

SCORE_FLOOR = 0.02


class _Layer(nn.Module):
    """Convolution, batch norm and ReLU, round a skip connection where the shape allows one."""

    def __init__(
        self,
        channels: tuple[int, int],
        kernel: tuple[int, int],
        stride: tuple[int, int] = (1, 1),
        dilation: int = 1,
    ) -> None:
        super().__init__()
        padding = (max(0, kernel[0] - stride[0] + 1) // 2, kernel[1] // 2 * dilation)
        self.conv = nn.Conv2d(*channels, kernel, stride, padding, (1, dilation), bias=False)
        self.norm = nn.BatchNorm2d(channels[1])
        self.skips = channels[0] == channels[1] and stride == (1, 1)
        if self.skips:
            nn.init.constant_(self.norm.weight, 0.3)

    def forward(self, features: Tensor) -> Tensor:
        output = self.norm(self.conv(features))
        return functional.relu_(output + features if self.skips else output)


class Ringnet(nn.Module):
    """From a ridge map of shape (batch, 1, HEIGHT, length) to (batch, len(OUTPUTS), length)."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            _Layer((16, 32), (3, 3)),
            _Layer((32, 32), (3, 3)),
            _Layer((32, 48), (3, 5), stride=(2, 1)),
            _Layer((48, 48), (3, 3)),
            _Layer((48, _CHANNELS), (HEIGHT // 8, 3), stride=(HEIGHT // 8, 1)),
            *(_Layer((_CHANNELS, _CHANNELS), (1, 3), dilation=each) for each in _DILATIONS),
        )
        self.stem = _Layer((1, 16), (6, 7), stride=(4, _STRIDE))
        self.head = nn.Conv2d(_CHANNELS, len(OUTPUTS) * _STRIDE, (1, 3), padding=(0, 1))
        nn.init.normal_(self.head.weight, std=0.005)

    def forward(self, ridges: Tensor) -> Tensor:
        cells = self.head(self.body(self.stem(ridges)))
        # Each cell speaks for its own columns, since river circuli can be four columns apart.
        columns = cells.unflatten(1, (len(OUTPUTS), _STRIDE)).squeeze(3).transpose(2, 3).flatten(2)
        outputs: Tensor = columns[..., : ridges.shape[-1]] + ridges.new_tensor(_PRIORS)[:, None]
        return outputs


class RingnetModel:
    def __init__(self, card: ModelCard, weights: Path | None) -> None:
        self.network = Ringnet()
        load_own(self.network, card, weights)
        fuse_batch_norms(self.network)
        speed_up(self.network.to(device()), ["stem", "body"], inference_precision())

    def predict(self, images: Sequence[Array]) -> list[Detections]:
        return [self._detect(image) for image in images]

    @torch.inference_mode()
    def _detect(self, strip: Array) -> Detections:
        outputs = self.network(torch.from_numpy(ridge_map(strip))[None, None].to(device()))
        return decode(outputs[0].cpu().numpy(), (strip.shape[1], strip.shape[0]))


def load(card: ModelCard, weights: Path | None) -> RingnetModel:
    return RingnetModel(card, weights)


class ColumnTargets(NamedTuple):
    heat: Array
    """Shape (length,): 1 at a centre, falling away to 0 before the next."""
    box: Array
    """Shape (4, length): the nearest box, as in `OUTPUTS`."""


def encode(boxes: Array, length: int) -> ColumnTargets:
    """`boxes` has shape (n, 4), in the ridge map's pixels."""
    if len(boxes) == 0:
        return ColumnTargets(np.zeros(length, np.float32), np.zeros((4, length), np.float32))
    left, top, right, bottom = boxes[np.argsort(boxes[:, 0] + boxes[:, 2])].T
    centres, widths = (left + right) / 2, right - left
    gaps = np.diff(centres, prepend=-np.inf, append=np.inf)
    # A wide box far from its neighbours is still a hit when its centre is a few columns out.
    spread = np.clip(np.minimum(0.2 * np.minimum(gaps[:-1], gaps[1:]), 0.17 * widths), 1.1, 3.5)
    columns = np.arange(length) + 0.5
    nearest = np.searchsorted((centres[1:] + centres[:-1]) / 2, columns)
    offset = centres[nearest] - columns
    heat = np.exp(-0.5 * (np.maximum(np.abs(offset) - 0.5, 0) / spread[nearest]) ** 2)
    box = np.stack([offset, *np.stack([np.log(widths), top / HEIGHT, bottom / HEIGHT])[:, nearest]])
    return ColumnTargets(heat.astype(np.float32), box.astype(np.float32))


def decode(outputs: Array, size: tuple[int, int]) -> Detections:
    """Boxes from the focus outwards, on a strip of this width and height."""
    if not np.isfinite(outputs).all():
        return Detections.broken()
    logit, offset, log_width, top, bottom = outputs.astype(np.float64)
    heat = (1 + np.tanh(logit / 2)) / 2
    beside = np.pad(logit, 1, constant_values=-np.inf)
    peaks = np.flatnonzero((logit > beside[:-2]) & (logit >= beside[2:]) & (heat >= SCORE_FLOOR))

    # A peak's neighbours see the same ridge, and their mean is steadier than any one of them.
    near = np.clip(peaks[:, None] + [-1, 0, 1], 0, len(heat) - 1)
    centres = np.average(near + 0.5 + offset[near], axis=1, weights=heat[near])
    widths = np.exp(log_width[peaks])
    kept = _distinct(centres, widths, heat[peaks])
    peaks, centres, half = peaks[kept], centres[kept], widths[kept] / 2

    corners = np.column_stack([centres - half, top[peaks], centres + half, bottom[peaks]])
    to_strip = np.tile([size[0] / len(heat), size[1]], 2)
    return Detections(np.clip(corners * to_strip, 0, np.tile(size, 2)), heat[peaks])


def _distinct(centres: Array, widths: Array, scores: Array) -> Array:
    """Drop the weaker of two marks on one ridge. Overlap cannot tell: slanted boxes overlap."""
    reach = np.clip(0.25 * widths, 2.5, 5)
    kept = np.ones(len(centres), dtype=bool)
    for step in (1, 2, 3):
        close = np.abs(centres[step:] - centres[:-step]) < np.minimum(reach[step:], reach[:-step])
        later_wins = scores[step:] > scores[:-step]
        kept[:-step] &= ~(close & later_wins)
        kept[step:] &= ~(close & ~later_wins)
    return kept
