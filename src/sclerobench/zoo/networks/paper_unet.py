"""The U-Net of Rutterford et al., with or without its skip connections, and their tiling."""

from collections.abc import Sequence
from itertools import pairwise, product
from typing import Any

import torch
from mmengine.registry import MODELS, TRANSFORMS
from torch import Tensor, nn
from torch.nn import functional

import sclerobench.zoo.openmmlab  # noqa: F401  (mmseg's models cannot be imported before it)
from sclerobench.zoo.boundaries import grey_levels
from sclerobench.zoo.openmmlab.transforms import Results

# isort: split
from mmseg.models import EncoderDecoder
from mmseg.models.decode_heads.decode_head import BaseDecodeHead

_AIR_BELOW = 0.25
"""As a share of the typical grey of the skeleton."""


def _convolution(
    inputs: int, outputs: int, side: int, batch_norm: bool
) -> tuple[nn.Module, nn.Module]:
    layer = nn.Conv2d(inputs, outputs, side, padding=(side - 1) // 2)
    # With no normalisation, torch's default start lets the signal die out in 22 layers.
    nn.init.kaiming_normal_(layer.weight)
    assert layer.bias is not None
    nn.init.zeros_(layer.bias)
    normalised = nn.Sequential(layer, nn.BatchNorm2d(outputs)) if batch_norm else layer
    return normalised, nn.ReLU(inplace=True)


def _block(inputs: int, outputs: int, batch_norm: bool, dropout: float = 0) -> nn.Sequential:
    return nn.Sequential(
        *_convolution(inputs, outputs, 3, batch_norm),
        *_convolution(outputs, outputs, 3, batch_norm),
        nn.Dropout(dropout),
    )


def _up_convolution(inputs: int, outputs: int, batch_norm: bool) -> nn.Sequential:
    return nn.Sequential(
        nn.Upsample(scale_factor=2),
        nn.ZeroPad2d((0, 1, 0, 1)),
        *_convolution(inputs, outputs, 2, batch_norm),
    )


@MODELS.register_module()
class PaperUNet(nn.Module):
    """mmseg's own UNet always has skips, which the paper removed to get smoother lines.

    `batch_norm` only speeds up training: in use, it is a fixed scaling of each convolution.
    """

    def __init__(
        self,
        skips: bool,
        batch_norm: bool = False,
        widths: Sequence[int] = (64, 128, 256, 512, 1024),
    ) -> None:
        super().__init__()
        self.skips = skips
        self.down = nn.ModuleList(
            _block(inputs, outputs, batch_norm, dropout=0.5 if outputs in widths[-2:] else 0)
            for inputs, outputs in pairwise([1, *widths])
        )
        steps = list(pairwise(reversed(widths)))
        self.enlarge = nn.ModuleList(_up_convolution(*step, batch_norm) for step in steps)
        self.up = nn.ModuleList(
            _block(fine * (2 if skips else 1), fine, batch_norm) for _, fine in steps
        )

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        """The maps of the last two blocks on the way down, and of each on the way up."""
        levels = [self.down[0](image)]
        for block in self.down[1:]:
            levels.append(block(functional.max_pool2d(levels[-1], 2)))
        maps = [levels[-2], levels.pop()]
        for enlarge, block in zip(self.enlarge, self.up, strict=True):
            features, across = enlarge(maps[-1]), levels.pop()
            maps.append(block(torch.cat([across, features], dim=1) if self.skips else features))
        return tuple(maps)


@MODELS.register_module()
class SideOutput(BaseDecodeHead):
    """For training alone: each cell of a coarse map draws its own square of pixels.

    With no skips and no such heads, the deep layers take thousands of steps to notice a band.
    """

    def __init__(self, stride: int, **settings: Any) -> None:
        super().__init__(channels=settings["in_channels"], num_classes=2, **settings)
        self.conv_seg = nn.Sequential(
            nn.Conv2d(self.in_channels, stride**2, 1), nn.PixelShuffle(stride)
        )

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        logits: Tensor = self.conv_seg(maps[self.in_index])
        return logits


@MODELS.register_module()
class OverlappingTiles(EncoderDecoder):
    """The mean over tiles that overlap, each also turned by a quarter, less their margins.

    With no skips, a line's place depends on the grid of the pooling. The mean smooths that out.
    """

    def inference(self, inputs: Tensor, batch_img_metas: list[dict[str, Any]]) -> Tensor:
        tile, margin, stride = (self.test_cfg[name] for name in ("tile", "margin", "stride"))
        inner, (height, width) = tile - 2 * margin, inputs.shape[2:]
        tops, lefts = (range(0, max(side - inner, 0) + stride, stride) for side in (height, width))
        beyond = (
            margin,
            lefts[-1] + tile - margin - width,
            margin,
            tops[-1] + tile - margin - height,
        )
        padded = functional.pad(inputs, beyond, mode="replicate")
        total, count = torch.zeros_like(padded[:, :1]), torch.zeros_like(padded[:, :1])
        for top, left in product(tops, lefts):
            window = padded[..., top : top + tile, left : left + tile]
            both = torch.cat([window, window.rot90(1, (2, 3))])
            logits = self.encode_decode(both, [{"img_shape": window.shape[2:]}])
            upright, turned = logits.sigmoid()[..., margin:-margin, margin:-margin].chunk(2)
            total[..., top : top + inner, left : left + inner] += upright + turned.rot90(-1, (2, 3))
            count[..., top : top + inner, left : left + inner] += 2
        return (total / count)[..., :height, :width].logit(eps=1e-6)


@TRANSFORMS.register_module()
class StandardiseSkeleton:
    """Zero mean and unit spread, less the air: a whole slice has much, and a patch has none."""

    def __call__(self, results: Results) -> Results:
        image = results["img"]
        skeleton = image[image >= min(_AIR_BELOW * grey_levels(image).skeleton, image.max())]
        return results | {"img": (image - skeleton.mean()) / max(float(skeleton.std()), 1e-2)}
