"""A graph answers as its torch network does, at other sizes than it was traced with."""

from functools import partial

import numpy as np
import pytest
import torch

from cascade.models import SHIPPED
from cascade.mtcnn import LAYERS, Mtcnn
from cascade.runner import on_onnx, on_torch
from tcdcn.networks import Network, PaperTcdcn, SunFace, SunPatches
from training.export import export


@pytest.mark.parametrize(
    ("make", "traced", "used"),
    [
        (PaperTcdcn, (40, 40), (40, 40)),
        (partial(PaperTcdcn, local=True), (40, 40), (40, 40)),
        (SunFace, (39, 39), (39, 39)),
        (SunPatches, (150, 15), (150, 15)),
        (partial(Mtcnn, LAYERS["pnet"]), (36, 36), (23, 41)),
        (partial(Mtcnn, LAYERS["rnet"], rising=False), (24, 24), (24, 24)),
        (partial(Mtcnn, LAYERS["onet"]), (48, 48), (48, 48)),
    ],
)
def test_onnx_answers_as_torch(make, traced, used, tmp_path):
    torch.manual_seed(0)
    rng, network = np.random.default_rng(0), make()
    typical = rng.integers(256, size=(4, *traced, 3), dtype=np.uint8)
    with torch.no_grad():
        for weights in network.parameters():
            weights += 0.1 * torch.randn_like(weights)
        for layer in network.modules():
            layer.momentum = 1  # of batch norm, which one batch then fills
        network(torch.tensor(typical))
    export(network, typical, tmp_path, "net")

    for count in 1, 3:
        pixels = rng.integers(256, size=(count, *used, 3), dtype=np.uint8)
        expected = on_torch(tmp_path / "net.safetensors", "cpu")(pixels)
        answers = on_onnx(tmp_path / "net.onnx", 1)(pixels)
        np.testing.assert_allclose(answers, expected, atol=1e-3 * abs(expected).max())
    assert np.ptp(expected, axis=0).max() > 0.003 * abs(expected).max()


def test_int8_logits_stay_near_the_float_ones(hopper, tmp_path):
    tiles = hopper[:576, :480].reshape(6, 96, 5, 96, 3).swapaxes(1, 2).reshape(-1, 96, 96, 3)
    export(Network.load(SHIPPED / "cascade/pnet-fine.safetensors"), tiles, tmp_path, "net")
    pixels = hopper[None, ::2, ::-2].copy()
    expected = on_torch(tmp_path / "net.safetensors", "cpu")(pixels)[..., 0]
    assert np.median(abs(on_onnx(tmp_path / "net.onnx", 1)(pixels)[..., 0] - expected)) < 0.15
