import numpy as np
import pytest
import torch
from huggingface_hub import try_to_load_from_cache

from tcdcn.dense import READINGS
from tcdcn.networks import Network, Transfer
from training import backbones
from training.recipes.designs import DESIGNS

BACKBONES = {"resnet": "timm/resnet18.a1_in1k", "dino": "facebook/dinov2-small"}


@pytest.mark.parametrize("name", DESIGNS)
def test_each_network_answers_and_learns(name):
    if name in BACKBONES and not try_to_load_from_cache(BACKBONES[name], "model.safetensors"):
        pytest.skip(f"{BACKBONES[name]} has not been downloaded")
    torch.manual_seed(0)
    design = DESIGNS[name]
    network = design.network(3)
    pixels = torch.randint(256, (1, design.size, design.size, 3), dtype=torch.uint8)
    answers = network(pixels)
    assert READINGS[design.reading](answers.detach().numpy())[:, -3:].shape == (1, 3, 2)
    sum(design.loss()(answers, {"points": torch.rand(1, 8, 2) - 0.5}).values()).backward()
    for layer, weight in network.named_parameters():
        assert (weight.grad is None) == layer.startswith("backbone")


def test_thawing_keeps_the_weights_and_frees_them(tmp_path):
    (tmp_path / "frozen").write_bytes(Transfer(2, "resnet10t", frozen=True).to_bytes())
    frozen, thawed = Network.load(tmp_path / "frozen"), backbones.thawed(tmp_path / "frozen").eval()
    assert not any(weight.requires_grad for weight in frozen.backbone.parameters())
    assert all(weight.requires_grad for weight in thawed.parameters())
    pixels = torch.randint(256, (1, 32, 32, 3), dtype=torch.uint8)
    np.testing.assert_array_equal(frozen(pixels).detach(), thawed(pixels).detach())
