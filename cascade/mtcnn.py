"""Torch definitions of the MTCNN paper's networks, which answer as those in `networks` do."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from tcdcn.networks import Network

LAYERS = {
    "pnet": [(3, 10, 2), (3, 16, 0), (3, 32, 0)],
    "rnet": [(3, 28, 3), (3, 48, 3), (2, 64, 0), (3, 128, 0)],
    "onet": [(3, 32, 3), (3, 64, 3), (3, 64, 2), (2, 128, 0), (3, 256, 0)],
}


class Mtcnn(Network):
    """A network of the MTCNN paper: unpadded convolutions, max pooling that rounds up, and PReLU.

    Args:
        layers: (kernel, channels, side of the pool or 0). A fully connected layer is a kernel as
            wide as its map.
        rising: keep PReLU's slopes positive, so that it can follow the pool, on a quarter of the
            numbers. The authors' weights have slopes of both signs.
    """

    def __init__(self, layers: Sequence[Sequence[int]], rising: bool = True) -> None:
        super().__init__(layers=layers, rising=rising)
        inputs = [3, *(channels for _, channels, _ in layers)]
        self.layers = nn.Sequential(
            *(_Layer(before, layer, rising) for before, layer in zip(inputs, layers, strict=False))
        )
        self.head = nn.Linear(inputs[-1], 15)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        # Places are small numbers, which the optimizer's steps would otherwise drown.
        self.units = nn.Buffer(torch.tensor([1] + [0.2] * 14))

    def forward(self, pixels: Tensor) -> Tensor:
        """Answers (N, h, w, 15)."""
        features = self.layers((pixels.permute(0, 3, 1, 2).float() - 127.5) / 128)
        weight, bias = self.head.weight * self.units[:, None], self.head.bias * self.units
        with torch.autocast(pixels.device.type, enabled=False):  # coordinates need every bit
            answers = functional.conv2d(features.float(), weight[..., None, None], bias)
        return answers.permute(0, 2, 3, 1)


class _Layer(nn.Module):
    """Convolution, PReLU and pool, with channels of zeros up to a multiple of 16 for speed.

    Batch norm serves training only. Having no gain it rises too, and so folds into the kernels.
    """

    def __init__(self, inputs: int, layer: Sequence[int], rising: bool) -> None:
        super().__init__()
        kernel, channels, self.pool = layer
        self.first, self.rising = inputs == 3, rising
        self.convolution = nn.Conv2d(inputs, channels, kernel, bias=False)
        self.bias = nn.Parameter(torch.zeros(channels))
        self.slopes = nn.Parameter(torch.full([channels], 0.25))
        self.mean = nn.Buffer(_widened(torch.zeros(channels), 0))
        self.variance = nn.Buffer(torch.ones_like(self.mean))

    def forward(self, maps: Tensor) -> Tensor:
        kernels = _widened(self.convolution.weight, 0)
        kernels = kernels if self.first else _widened(kernels, 1)
        bias, slopes = _widened(self.bias, 0), _widened(self.slopes, 0)
        if self.training:
            maps = self._pooled(functional.conv2d(maps, kernels))
            maps = functional.batch_norm(maps, self.mean, self.variance, None, bias, training=True)
            return _prelu(maps, slopes.abs())
        gains = (self.variance + 1e-5).rsqrt()
        kernels, bias = kernels * gains[:, None, None, None], bias - self.mean * gains
        maps = functional.conv2d(maps, kernels, bias)
        if self.rising:
            return _prelu(self._pooled(maps), slopes.abs())
        return self._pooled(_prelu(maps, slopes))

    def _pooled(self, maps: Tensor) -> Tensor:
        return functional.max_pool2d(maps, self.pool, 2, ceil_mode=True) if self.pool else maps


def _widened(weights: Tensor, axis: int) -> Tensor:
    """Weights with zeros after them, up to a multiple of 16 along an axis."""
    spare = -int(weights.shape[axis]) % 16
    return torch.cat([weights, 0 * weights.narrow(axis, 0, spare)], axis) if spare else weights


def _prelu(maps: Tensor, slopes: Tensor) -> Tensor:
    """PReLU from ReLU and batch norm's scaling, which torch and ONNX Runtime run far faster."""
    zeros, ones = torch.zeros_like(slopes), torch.ones_like(slopes)
    scaled = partial(functional.batch_norm, running_mean=zeros, running_var=ones, eps=1e-12)
    return scaled(maps, weight=slopes, bias=zeros) + scaled(
        maps.relu(), weight=1 - slopes, bias=zeros
    )
