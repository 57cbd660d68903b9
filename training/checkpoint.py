"""A run's whole state in one safetensors file: tensors and a step, and no pickled code."""

from collections.abc import Sequence
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import load_file
from safetensors.torch import save as serialise
from torch import Tensor, nn
from torch.optim import Optimizer

from cascade.outputs import atomic

FORMAT = "1"


def save(file: Path, module: nn.Module, optimizers: Sequence[Optimizer], step: int) -> None:
    """Write a checkpoint, or leave the one before it whole."""
    tensors = {f"weights/{name}": tensor for name, tensor in module.state_dict().items()}
    for number, optimizer in enumerate(optimizers):
        for index, state in optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer{number}/{index}/{name}": each for name, each in state.items()}
    tensors = {name: tensor.contiguous().cpu() for name, tensor in tensors.items()}
    file.parent.mkdir(parents=True, exist_ok=True)
    with atomic(file) as opened:
        opened.write(serialise(tensors, {"format": FORMAT, "step": str(step)}))


def restore(file: Path, module: nn.Module, optimizers: Sequence[Optimizer]) -> int:
    """Load a checkpoint into a module and its optimizers, and return the steps that are done."""
    with safe_open(file, "pt") as opened:
        about = opened.metadata() or {}
    if about.get("format") != FORMAT:
        raise ValueError(f"{file}: expected format {FORMAT}, got {about.get('format')}")
    tensors = load_file(file)
    module.load_state_dict(_below("weights", tensors))
    for number, optimizer in enumerate(optimizers):
        weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        for index, weight in enumerate(weights):
            for name, tensor in _below(f"optimizer{number}/{index}", tensors).items():
                # Fused optimizers need a weight's state laid out in memory as the weight is.
                like = weight.detach() if tensor.ndim else tensor.to(weight.device)
                optimizer.state[weight][name] = like.clone().copy_(tensor)
    return int(about["step"])


def _below(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    start = f"{prefix}/"
    return {name.removeprefix(start): t for name, t in tensors.items() if name.startswith(start)}
