"""From a torch network to the two files of a model folder."""

import io
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from cascade.networks import Mtcnn
from cascade.outputs import atomic
from tcdcn.networks import Network, Stack
from tcdcn.pyramid import Pixels
from training import int8


def export(network: Network, typical: Pixels, folder: Path, name: str) -> None:
    """Write NAME.safetensors for training and GPUs, then NAME.onnx, from it, for CPUs."""
    weights = folder / f"{name}.safetensors"
    folder.mkdir(parents=True, exist_ok=True)
    with atomic(weights) as file:
        file.write(network.to_bytes())
    stored = Network.load(weights)
    pixels = torch.from_numpy(typical)
    if isinstance(stored, Stack):
        graph = int8.quantise(stored, pixels).SerializeToString()
    else:
        graph = _traced(stored, pixels[:2])
    with atomic(folder / f"{name}.onnx") as file:
        file.write(graph)


def _traced(network: Network, pixels: Tensor) -> bytes:
    """A float graph from "pixels" to "answers", for any number of crops or a P-Net's levels."""
    free = {0: "N", 1: "H", 2: "W"} if isinstance(network, Mtcnn) else {0: "N"}
    file: Any = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # the newer exporter needs one more package
        torch.onnx.export(
            network,
            (pixels,),
            file,
            input_names=["pixels"],
            output_names=["answers"],
            dynamic_axes={"pixels": free},
            opset_version=17,
            dynamo=False,
        )
    return bytes(file.getvalue())
