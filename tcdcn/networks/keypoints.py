"""The networks that the two keypoint studies compare. All read their crops in grey."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from tcdcn.networks.base import Network
from tcdcn.networks.rectified import LUMA


class Plain(Network):
    """Blocks of an unpadded convolution, ReLU and max pooling, then fully connected layers.

    Args:
        size: the crop's side.
        kernels, channels: of each block.
        hidden: the widths of the fully connected layers before the last, which gives (N, 2 K).
        dropouts: if given, each block also has batch norm and ends with its dropout.
    """

    def __init__(
        self,
        points: int,
        size: int,
        kernels: Sequence[int],
        channels: Sequence[int],
        hidden: Sequence[int],
        dropouts: Sequence[float] = (),
    ) -> None:
        shape = {"kernels": kernels, "channels": channels, "hidden": hidden, "dropouts": dropouts}
        super().__init__(points=points, size=size, **shape)
        layers: list[nn.Module] = []
        for block, (before, after) in enumerate(pairwise([1, *channels])):
            layers += [nn.Conv2d(before, after, kernels[block])]
            layers += [nn.BatchNorm2d(after)] if dropouts else []
            layers += [nn.MaxPool2d(2), nn.ReLU()]  # the same as ReLU first, and cheaper
            layers += [nn.Dropout(dropouts[block])] if dropouts else []
            size = (size - kernels[block] + 1) // 2
        self.blocks = nn.Sequential(*layers)
        self.head = _Head([channels[-1] * size * size, *hidden], points)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.head(self.blocks(_grey(pixels)).flatten(1))  # type: ignore[no-any-return]


class Transfer(Network):
    """One of timm's backbones, fed the grey crop three times over, and a head that gives (N, 2 K).

    It is built without the pretrained weights, so that loading a trained one downloads nothing.
    """

    def __init__(self, points: int, backbone: str, frozen: bool, **options: int) -> None:
        import timm

        super().__init__(points=points, backbone=backbone, frozen=frozen, **options)
        self.backbone = timm.create_model(backbone, num_classes=0, **options)  # type: ignore[arg-type]
        self.backbone.requires_grad_(not frozen)
        self.head = _Head([self.backbone.num_features, 512], points)  # type: ignore[list-item]

    def forward(self, pixels: Tensor) -> Tensor:
        return self.head(self.backbone(_grey(pixels).expand(-1, 3, -1, -1)))  # type: ignore[no-any-return]


class UNet(Network):
    """The logits of a heatmap a point (N, K, S, S). Each of `widths` after the first halves S."""

    def __init__(self, points: int, widths: Sequence[int] = (24, 32, 64, 96, 128, 160)) -> None:
        super().__init__(points=points, widths=widths)
        self.first = _block(1, widths[0])
        self.downs, self.ups, self.merges = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        for fine, coarse in pairwise(widths):
            self.downs.append(_block(fine, coarse, stride=2) + _block(coarse, coarse))
            self.ups.insert(0, nn.ConvTranspose2d(coarse, fine, 2, 2))
            self.merges.insert(0, _block(2 * fine, fine))
        self.last = nn.Conv2d(widths[0], points, 1)

    def forward(self, pixels: Tensor) -> Tensor:
        skipped, maps = [], self.first(_grey(pixels))
        for down in self.downs:
            skipped.append(maps)
            maps = down(maps)
        for up, merge in zip(self.ups, self.merges, strict=True):
            maps = merge(torch.cat([up(maps), skipped.pop()], dim=1))
        return self.last(maps)  # type: ignore[no-any-return]


class _Head(nn.Module):
    """Fully connected layers with Xavier's initialisation, from `widths[0]` features to points."""

    UNIT = 0.1  # of the crop's side, for an output of 1: the optimizer's steps stay fine

    def __init__(self, widths: Sequence[int], points: int) -> None:
        super().__init__()
        layers = [nn.Linear(*pair) for pair in pairwise([*widths, 2 * points])]
        for layer in layers:
            nn.init.xavier_uniform_(layer.weight)
        self.hidden, self.last = nn.ModuleList(layers[:-1]), layers[-1]

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):  # coordinates need every bit
            features = features.float()
            for layer in self.hidden:
                features = layer(features).relu()
            return self.UNIT * self.last(features)  # type: ignore[no-any-return]


def _block(before: int, after: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(before, after, 3, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.GELU())


def _grey(pixels: Tensor) -> Tensor:
    """Crops (N, H, W, 3) in grey (N, 1, H, W), on about the scale that ImageNet's models expect."""
    grey = (pixels.float() * torch.tensor(LUMA, device=pixels.device)).sum(3, keepdim=True)
    return ((grey - 114) / 58).permute(0, 3, 1, 2)  # channels last, or every layer copies its input
