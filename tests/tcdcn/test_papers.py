"""The papers' networks have the papers' shapes, and their refiners read the answers rightly."""

from itertools import product

import numpy as np
import pytest
import torch
from torch.nn import functional

import cascade
from tcdcn import papers
from tcdcn.geometry import invert, transform
from tcdcn.networks import PaperTcdcn, SunFace, SunPatches
from tcdcn.networks.rectified import LocallyShared

POINTS = np.add([[32, 75], [88, 70], [60, 105], [38, 140], [82, 138]], [[[0]], [[300.0]]])


@pytest.mark.parametrize(
    ("network", "published"),
    [(PaperTcdcn, 78_246 + 8 * 101), (SunFace, 342_110 + 2 * 214_526), (SunPatches, 10 * 17_362)],
)
def test_parameters_as_published(network, published):
    """Not counting gains: those of batch norm fold away, and the counts leave out the pools'."""
    weights = dict(network().named_parameters())
    counted = [name for name in weights if "convolution" in name or "norm.bias" in name]
    counted += [name for name in weights if "layers" not in name]
    assert sum(weights[name].numel() for name in counted) == published


@pytest.mark.parametrize("grid", [(1, 1), (2, 3), (1, 2), (4, 6)])
def test_each_region_of_each_network_has_its_own_kernels(grid):
    torch.manual_seed(0)
    layer = LocallyShared(2, 3, 5, (3, 3), (4, 6), grid).eval()
    maps = torch.randn(7, 2 * 3, 6, 8)
    kernels = layer.convolution.weight.unflatten(0, (grid[1], grid[0], 2 * 5))
    expected = torch.empty(7, 2 * 5, 4, 6)
    for y, x in product(range(4), range(6)):
        own = kernels[x * grid[1] // 6, y * grid[0] // 4]
        expected[..., y, x] = functional.conv2d(maps, own, groups=2)[..., y, x]
    expected = layer.norm.weight[0] * expected + layer.norm.bias[0]
    assert torch.allclose(layer(maps), expected, atol=1e-4)


def test_the_ten_networks_of_a_level_see_only_their_own_patches():
    torch.manual_seed(0)
    network = SunPatches().eval()
    torch.nn.init.normal_(network.towers.weight)
    pixels = torch.randint(256, (1, 150, 15, 3), dtype=torch.uint8).repeat(2, 1, 1, 1)
    pixels[1, 45:60] = 255 - pixels[1, 45:60]
    first, second = network(pixels)
    assert ((first - second).abs() > 1e-5).nonzero().ravel().tolist() == [6, 7]


@pytest.mark.parametrize("refiner", [papers.Tcdcn(), papers.Sun(1), papers.Sun(2), papers.Sun()])
def test_perfect_networks_give_the_true_points(refiner):
    seen = []

    def cut(frames, size):
        seen.append(frames)
        return np.zeros((frames.size // 6, size, size, 3), np.uint8)

    def run(name, pixels):
        if seen[-1].ndim == 4:
            return transform(invert(seen[-1]), POINTS[:, papers.PATCH_POINTS, None]).reshape(2, -1)
        order = papers.LEVEL_1_POINTS if name == "level-1" else range(5)
        return transform(invert(seen[-1]), POINTS[:, order]).reshape(2, -1)

    rough = POINTS + np.random.default_rng(0).normal(0, 4, POINTS.shape)
    assert np.allclose(refiner(run, cut, np.empty((2, 4)), rough).points, POINTS)
    assert len(seen) == getattr(refiner, "levels", 1)


@pytest.mark.parametrize("refiner", ["tcdcn-paper", "sun23"])
def test_shipped_weights_agree_with_the_tuned_refiner(refiner, astronaut, hopper):
    for photo in astronaut, hopper:
        ours, theirs = (cascade.detect(photo, refiner=r).landmarks[0] for r in ("tcdcn", refiner))
        eyes = np.linalg.norm(ours[0] - ours[1])
        assert np.linalg.norm(ours - theirs, axis=1).mean() < 0.08 * eyes
