"""Ringnet's network: it follows ridges across a strip, then reads along it."""

from torch import Tensor, nn
from torch.nn import functional

from sclerobench.zoo.backends.ringnet import OUTPUTS
from sclerobench.zoo.ridge_maps import HEIGHT

_STRIDE = 2
_CHANNELS = 80
_DILATIONS = (1, 2, 4, 8, 16, 32, 1)
_PRIORS = (-2.0, 0.0, 2.7, 0.0, 1.0)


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


PREDICTOR = Ringnet
EXAMPLE_SHAPES = ((1, 1, HEIGHT, 301), (2, 1, HEIGHT, 64))
