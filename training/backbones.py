"""Pretrained backbones, by their names on Hugging Face, under a new head."""

from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor

from tcdcn.networks import Network, Transfer

# DINOv2 is published under the names that `transformers` gives its layers. These are timm's.
_RENAMED = {
    "embeddings.cls_token": "cls_token",
    "embeddings.position_embeddings": "pos_embed",
    "embeddings.patch_embeddings.projection": "patch_embed.proj",
    "encoder.layer": "blocks",
    "attention.attention": "attn",
    "attention.output.dense": "attn.proj",
    "layer_scale": "ls",
    "lambda1": "gamma",
    "layernorm": "norm",
}


def resnet(points: int) -> Transfer:
    """ResNet-18 from ImageNet, frozen."""
    network = Transfer(points, "resnet18", frozen=True)
    weights = _download("timm/resnet18.a1_in1k")
    network.backbone.load_state_dict({k: v for k, v in weights.items() if not k.startswith("fc.")})
    return network


def dino(points: int) -> Transfer:
    """The small DINOv2, for 224-pixel crops, frozen."""
    from timm.layers.pos_embed import resample_abs_pos_embed  # timm takes seconds to import

    weights = {}
    for name, tensor in _download("facebook/dinov2-small").items():
        for theirs, ours in _RENAMED.items():
            name = name.replace(theirs, ours)
        weights[name] = tensor
    for name in [name for name in weights if ".query." in name]:
        parts = [weights.pop(name.replace("query", part)) for part in ("query", "key", "value")]
        weights[name.replace("query", "qkv")] = torch.cat(parts)
    del weights["embeddings.mask_token"]
    weights["pos_embed"] = resample_abs_pos_embed(weights["pos_embed"], [16, 16])
    network = Transfer(points, "vit_small_patch14_dinov2", frozen=True, img_size=224)
    network.backbone.load_state_dict(weights)
    return network


def thawed(file: Path) -> Transfer:
    """The network in a file, with its backbone free to learn."""
    frozen = Network.load(file)
    frozen.arguments["frozen"] = False
    network = Transfer(**frozen.arguments)
    network.load_state_dict(frozen.state_dict())
    return network


def _download(name: str) -> dict[str, Tensor]:
    return load_file(hf_hub_download(name, "model.safetensors"))
