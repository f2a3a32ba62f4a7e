"""Eggnet's network: a mobile backbone, and one map of centres and boxes."""

from torch import Tensor, nn
from torch.nn import functional

from sclerobench.zoo.classifiers.backbones import TimmStages

OUTPUTS = ("centre", "x", "y", "log_width", "log_height")
"""A cell's logit of being a centre; then its box, in cells and from the cell's own middle."""
_BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
_STAGES = (2, 3)
_BLOCKS = 3
_CHANNELS = 48
_PRIORS = (-2.5, 0.0, 0.0, 1.8, 1.8)


def _layer(channels: int, kernel: int, dilation: int = 1) -> nn.Sequential:
    padding = kernel // 2 * dilation
    conv = nn.Conv2d(channels, _CHANNELS, kernel, 1, padding, dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(_CHANNELS), nn.ReLU(inplace=True))


class Eggnet(nn.Module):
    """From RGB to (batch, len(OUTPUTS), rows, columns), a cell for 8 by 8 pixels.

    Both sides of the input are multiples of 16.
    """

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone = TimmStages(_BACKBONE, _STAGES, pretrained)
        # timm would run the later blocks too, and throw their output away.
        del self.backbone.trunk.blocks[_BLOCKS:]
        fine, coarse = self.backbone.trunk.feature_info.channels()
        self.fine = _layer(fine, 1)
        self.coarse = nn.Sequential(_layer(coarse, 1), _layer(_CHANNELS, 3))
        self.merged = nn.Sequential(_layer(_CHANNELS, 3), _layer(_CHANNELS, 3, dilation=2))
        self.head = nn.Conv2d(_CHANNELS, len(OUTPUTS), 3, padding=1)
        nn.init.normal_(self.head.weight, std=0.005)

    def forward(self, images: Tensor) -> Tensor:
        fine, coarse = self.backbone(images)
        context = functional.interpolate(self.coarse(coarse), scale_factor=2.0, mode="bilinear")
        outputs: Tensor = self.head(self.merged(self.fine(fine) + context))
        return outputs + outputs.new_tensor(_PRIORS)[:, None, None]


PREDICTOR = Eggnet
EXAMPLE_SHAPES = ((1, 3, 64, 96), (2, 3, 128, 16))
