"""The one design behind all the tuned networks."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from tcdcn.networks.base import Network


class Stack(Network):
    """Convolutions with batch norm and ReLU, and a linear head on each cell that is left.

    Nothing else runs as near to a processor's int8 peak. The first layer reads 4 x 4 patches as
    four rows of twelve bytes, so a photo is neither transposed nor converted on its way in.

    Args:
        stem: the channels of that first layer.
        layers: (kernel, channels, stride) of the others. Stride 0 is a fully connected layer, over
            a map as wide as the kernel.
        outputs: the numbers that each cell answers with.
    """

    PATCH = 4
    MEAN, SPREAD = 128, 64

    def __init__(self, stem: int, layers: Sequence[Sequence[int]], outputs: int) -> None:
        super().__init__(stem=stem, layers=layers, outputs=outputs)
        rows = (self.PATCH, 1)
        convolutions = [nn.Conv2d(3 * self.PATCH, stem, rows, rows, bias=False)]
        for kernel, channels, stride in layers:
            padding = (kernel - 1) // 2 if stride else 0
            before = convolutions[-1].out_channels
            convolutions.append(
                nn.Conv2d(before, channels, kernel, stride or 1, padding, bias=False)
            )
        self.convolutions = nn.ModuleList(convolutions)
        self.norms = nn.ModuleList(nn.BatchNorm2d(each.out_channels) for each in convolutions)
        self.head = nn.Linear(convolutions[-1].out_channels, outputs)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def rows(self, pixels: Tensor) -> Tensor:
        """The first layer's input (N, 12, H, W / 4) for pixels (N, H, W, 3)."""
        rows = pixels.reshape(*pixels.shape[:2], -1, 3 * self.PATCH).permute(0, 3, 1, 2)
        return rows.float().sub_(self.MEAN).div_(self.SPREAD)

    def maps(self, pixels: Tensor) -> list[Tensor]:
        """Each layer's output (N, C, h, w) for pixels (N, H, W, 3), with W a multiple of 4."""
        maps = [self.rows(pixels)]
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            maps.append(norm(convolution(maps[-1])).relu_())
        return maps[1:]

    def forward(self, pixels: Tensor) -> Tensor:
        """Answers (N, h, w, outputs)."""
        features = self.maps(pixels)[-1].permute(0, 2, 3, 1)
        with torch.autocast(pixels.device.type, enabled=False):  # coordinates need every bit
            return self.head(features.float())  # type: ignore[no-any-return]


def tcdcn() -> Stack:
    """The tuned refiner, for 64-pixel crops: five points, five poses and three attributes."""
    layers = [(3, 64, 1), (3, 96, 2), (3, 96, 1), (3, 128, 2), (3, 128, 1), (4, 192, 0)]
    return Stack(32, layers, outputs=18)
