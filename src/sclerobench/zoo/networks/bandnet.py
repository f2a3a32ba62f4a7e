"""Bandnet's network."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

FEATURES = 4
"""Channels of the output, which has half the input's height and width."""


def _convolution(inputs: int, outputs: int, *, halve: bool = False) -> nn.Sequential:
    # An even kernel keeps a halved map centred, so that flips do not shift the lines.
    kernel, stride = (4, 2) if halve else (3, 1)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(_convolution(width, width), _convolution(width, width)[:2])

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.branch(features))


class BandNet(nn.Module):
    """A U-Net that starts at a quarter of full size, since bands are tens of pixels wide.

    What that saves buys a view of several bands at once, along which faint ones are followed.
    """

    def __init__(self, widths: Sequence[int] = (32, 64, 80, 96)) -> None:
        super().__init__()
        first, steps = widths[0], list(pairwise(widths))
        self.stem = nn.Sequential(
            nn.PixelUnshuffle(4), _convolution(2 * 4**2, first), _convolution(first, first)
        )
        self.down = nn.ModuleList(
            nn.Sequential(_convolution(fine, coarse, halve=True), _Residual(coarse))
            for fine, coarse in steps
        )
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in steps)
        self.up = nn.ModuleList(_Residual(fine) for fine, _ in steps)
        self.out = nn.Sequential(
            nn.Conv2d(first, FEATURES * 2**2, 3, padding=1), nn.PixelShuffle(2)
        )

    def forward(self, channels: Tensor) -> tuple[Tensor]:
        """From `boundaries.levelled`, with sides that are multiples of 32."""
        levels = [self.stem(channels)]
        for stage in self.down:
            levels.append(stage(levels[-1]))
        features = levels.pop()
        for level in reversed(range(len(levels))):
            context = functional.interpolate(self.narrow[level](features), scale_factor=2)
            features = self.up[level](levels[level] + context)
        return (self.out(features),)


class _Segmenter(nn.Module):
    """Nearness to a boundary, from 0 to 1. Its parts are named as in mmseg's EncoderDecoder."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = BandNet()
        self.decode_head = nn.ModuleDict({"conv_seg": nn.Conv2d(FEATURES, 1, 1)})

    def forward(self, channels: Tensor) -> Tensor:
        logits: Tensor = self.decode_head["conv_seg"](*self.backbone(channels))
        return logits.sigmoid()


PREDICTOR = _Segmenter
EXAMPLE_SHAPES = ((1, 2, 64, 96), (2, 2, 128, 32))
