"""The U-Net of Rutterford et al., with or without its skip connections."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from mmengine.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional


def _block(inputs: int, outputs: int, dropout: float = 0) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1),
        nn.ReLU(inplace=True),
        nn.Conv2d(outputs, outputs, 3, padding=1),
        nn.ReLU(inplace=True),
        nn.Dropout(dropout),
    )


def _up_convolution(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Upsample(scale_factor=2),
        nn.ZeroPad2d((0, 1, 0, 1)),
        nn.Conv2d(inputs, outputs, 2),
        nn.ReLU(inplace=True),
    )


@MODELS.register_module()
class PaperUNet(nn.Module):
    """mmseg's own UNet always has skips, which the paper removed to get smoother lines."""

    def __init__(self, skips: bool, widths: Sequence[int] = (64, 128, 256, 512, 1024)) -> None:
        super().__init__()
        self.skips = skips
        self.down = nn.ModuleList(
            _block(inputs, outputs, dropout=0.5 if outputs in widths[-2:] else 0)
            for inputs, outputs in pairwise([1, *widths])
        )
        steps = list(pairwise(reversed(widths)))
        self.enlarge = nn.ModuleList(_up_convolution(coarse, fine) for coarse, fine in steps)
        self.up = nn.ModuleList(_block(fine * (2 if skips else 1), fine) for _, fine in steps)
        # With no normalisation, torch's default start lets the signal die out in 22 layers.
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d) and layer.bias is not None:
                nn.init.kaiming_normal_(layer.weight)
                nn.init.zeros_(layer.bias)

    def forward(self, image: Tensor) -> tuple[Tensor]:
        levels = [self.down[0](image)]
        for block in self.down[1:]:
            levels.append(block(functional.max_pool2d(levels[-1], 2)))
        features = levels.pop()
        for enlarge, block in zip(self.enlarge, self.up, strict=True):
            features, across = enlarge(features), levels.pop()
            features = block(torch.cat([across, features], dim=1) if self.skips else features)
        return (features,)
