"""A `Stack` as an int8 ONNX graph that reads a photo's bytes as they lie in memory.

The graph is written directly: an exporter and a quantiser would leave a cast and a rescaling of
the whole photo in front of it, which cost as much as the network.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_weights

from tcdcn.networks import Stack

# Without VNNI, x86 adds two products in 16 bits. Seven-bit weights cannot overflow that, so every
# processor gives the same answer.
MOST_WEIGHT = 63
CLIPPED = 2e-5  # the share of a layer's activations that may saturate
MOST_PATCHES = 30_000  # of a layer's input, from which its rounding is chosen
DAMPING = 1e-3  # keeps that choice from trusting the sample too far
RUNTIMES_OWN = "com.microsoft"  # the domain of ONNX Runtime's fused operators


def quantise(stack: Stack, pixels: Tensor) -> ModelProto:
    """The graph from "pixels" to "answers", with ranges measured on typical pixels (N, H, W, 3)."""
    graph = _Graph()
    rows = graph.add("Reshape", "pixels", np.array([0, 0, -1, 3 * stack.PATCH]))
    maps = graph.add("Transpose", rows, perm=[0, 3, 1, 2])  # ONNX Runtime cancels this
    step, zero = np.float32(1 / stack.SPREAD), np.uint8(stack.MEAN)
    with torch.no_grad():
        before, *activations = stack.rows(pixels), *stack.maps(pixels)
    # Each channel gets its own range, which the next layer's weights undo.
    ranges = np.ones(3 * stack.PATCH, np.float32)
    for convolution, norm, seen in zip(stack.convolutions, stack.norms, activations, strict=True):
        weights, biases = _folded(convolution, norm)
        weights = weights * ranges[:, None, None]
        patches = _patches(before / torch.from_numpy(ranges)[:, None, None], convolution)
        before, ranges = seen, _ranges(seen)
        rounded, steps = _rounded(weights / ranges[:, None, None, None], patches)
        maps = graph.add(
            "QLinearConv",
            *(maps, step, zero),
            *(rounded, steps, np.zeros(len(steps), np.int8)),
            *(np.float32(1 / 255), np.uint8(0)),  # saturating at zero is the ReLU
            np.round(biases / ranges / steps / step).astype(np.int32),
            strides=convolution.stride,
            pads=np.tile(np.array(convolution.padding), 2).tolist(),
        )
        step, zero = np.float32(1 / 255), np.uint8(0)

    features = before.movedim(1, -1).flatten(0, 2) / torch.from_numpy(ranges)
    rounded, steps = _rounded(stack.head.weight.detach().numpy() * ranges, features)
    cells, biases = (
        graph.add("Transpose", maps, perm=[0, 2, 3, 1]),
        stack.head.bias.detach().numpy(),
    )
    head = cells, rounded.T, step, steps, "", "", biases  # no zero points
    graph.add("MatMulIntegerToFloat", *head, domain=RUNTIMES_OWN)
    return graph.model()


def _folded(convolution: nn.Module, norm: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    statistics = norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
    weights, biases = fuse_conv_bn_weights(convolution.get_parameter("weight"), None, *statistics)
    return weights.detach().numpy(), biases.detach().numpy()


def _ranges(activations: Tensor) -> NDArray[np.float32]:
    """(C,) the value that 255 stands for. A channel that is quiet here may not be so elsewhere."""
    tops = np.quantile(activations.transpose(0, 1).flatten(1).numpy(), 1 - CLIPPED, axis=1) * 1.1
    return np.maximum(tops, max(np.median(tops) / 2, 1e-3)).astype(np.float32)


def _patches(maps: Tensor, convolution: Any) -> Tensor:
    """(P, M) what a convolution's M weights meet, at some of its places in maps (N, C, h, w)."""
    shape = convolution.kernel_size, 1, convolution.padding, convolution.stride
    places = functional.unfold(maps[:1], *shape).shape[2]
    every = 1 + len(maps) * places // MOST_PATCHES
    return functional.unfold(maps[::every], *shape).transpose(1, 2).flatten(0, 1)


def _rounded(
    weights: NDArray[Any], patches: Tensor
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Whole weights for typical inputs (P, M), and the step of each output channel.

    Weights are rounded in turn, and those still to come make up for each error, as in Frantar et
    al.'s GPTQ. Neighbouring pixels are so alike that this undoes most of it.
    """
    flat = weights.reshape(len(weights), -1).astype(np.float64)
    steps = np.maximum(np.abs(flat).max(axis=1), 1e-5) / MOST_WEIGHT
    moments = (patches.T @ patches).double().numpy()
    moments += (DAMPING * moments.diagonal().mean() + 1e-9) * np.eye(len(moments))
    shifts = np.linalg.cholesky(np.linalg.inv(moments)).T
    wanted = np.ascontiguousarray(flat.T / steps)
    for turn, shift in enumerate(shifts):
        error = wanted[turn] - wanted[turn].round().clip(-MOST_WEIGHT, MOST_WEIGHT)
        wanted[turn:] -= np.outer(shift[turn:] / shift[turn], error)
    return wanted.T.round().astype(np.int8).reshape(weights.shape), steps.astype(np.float32)


class _Graph:
    """A chain of ONNX nodes, whose inputs are the names of earlier ones or constants."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def model(self) -> ModelProto:
        self.nodes[-1].output[0] = "answers"
        pixels = helper.make_tensor_value_info("pixels", TensorProto.UINT8, ["N", "H", "W", 3])
        answers = helper.make_tensor_value_info("answers", TensorProto.FLOAT, ["N", "h", "w", "C"])
        graph = helper.make_graph(self.nodes, "stack", [pixels], [answers], self.constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIMES_OWN, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
