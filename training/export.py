"""From a torch network to the two files of a model folder."""

from pathlib import Path

import torch

from tcdcn.networks import Network, Stack
from tcdcn.pyramid import Pixels
from training import int8
from training.checkpoint import write


def export(network: Network, typical: Pixels, folder: Path, name: str) -> None:
    """Write NAME.safetensors for training and GPUs, then NAME.onnx, from it, for CPUs."""
    weights = folder / f"{name}.safetensors"
    write(weights, network.to_bytes())
    stored = Network.load(weights)
    assert isinstance(stored, Stack)
    graph = int8.quantise(stored, torch.from_numpy(typical))
    write(folder / f"{name}.onnx", graph.SerializeToString())
