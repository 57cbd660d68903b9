"""The networks that can learn any scheme of points, each with its crop, loss and schedule."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from cascade.models import SHIPPED
from tcdcn.dense import Dense
from tcdcn.networks import Network, Plain, Stack, UNet
from training import backbones
from training.jobs import Job, Recipe, Workspace
from training.loop import Review, Schedule, no_review
from training.point_losses import Coordinates, Heatmaps, Votes
from training.samples.dense import DenseSamples, mean_shape, mirror_order

REVIEWED = 48  # crops of set-aside faces
SMOOTH_L1 = partial(Coordinates, smooth=True)


@dataclass(frozen=True)
class Design:
    """How to make, train and read a network.

    Attributes:
        network: makes it for a number of points.
        frozen: for a pretrained backbone, the schedule of a first job that moves only the head.
        hardship: as in `DenseSamples`.
    """

    network: Callable[[int], Network]
    size: int
    schedule: Schedule
    loss: Callable[[], nn.Module] = SMOOTH_L1
    reading: str = "coordinates"
    frozen: Schedule | None = None
    hardship: float = 0

    def recipe(self, refiner: Dense, source: str, out: Path) -> Recipe:
        """Trains `refiner.network` on the `anchored` faces of a source, in the folder `out`."""

        def samples(space: Workspace) -> DenseSamples:
            pack = space.pack({source: 1})
            return DenseSamples(pack, refiner, mirror_order(mean_shape(pack)), self.hardship)

        def job(name: str, network: Callable[[], Network], schedule: Schedule) -> Job:
            return Job(name, name, network, samples, self.loss, schedule, partial(_aside, samples))

        name, new = refiner.network, partial(self.network, refiner.points)
        if not self.frozen:
            return Recipe([refiner], [job(name, new, self.schedule)])
        thawed = partial(backbones.thawed, out / f"{name}-frozen.safetensors")
        jobs = [job(f"{name}-frozen", new, self.frozen), job(name, thawed, self.schedule)]
        return Recipe([refiner], jobs)


def adam(steps: int, batch: int, rate: float) -> Schedule:
    """Plain Adam, for the networks that were published with it."""
    return Schedule(steps, batch, rate, decay=0, muon=False)


def voters(points: int) -> Stack:
    """The shipped 68-point network, with a new head."""
    stack = Network.load(SHIPPED / "dense/dense.safetensors")
    assert isinstance(stack, Stack)
    fresh = Stack(stack.arguments["stem"], stack.arguments["layers"], outputs=3 * (5 + points))
    fresh.convolutions, fresh.norms = stack.convolutions, stack.norms
    return fresh


def five_blocks(points: int, kernel: int = 5) -> Plain:
    """The 68-point study's own CNN."""
    channels, dropouts = (32, 64, 128, 256, 512), (0.1, 0.2, 0.3, 0.4, 0.5)
    return Plain(points, 224, [kernel] * 5, channels, (5000, 1000), dropouts)


def nose_tip(points: int) -> Plain:
    """The IMM study's first network."""
    return Plain(points, 64, (5, 3, 3, 1), (16, 32, 64, 128), (256,))


def whole_face(points: int) -> Plain:
    """The IMM study's second network."""
    return Plain(points, 96, (5, 3, 3, 3, 1), (32, 64, 128, 256, 512), (512,))


DESIGNS = {
    "votes": Design(voters, 96, Schedule(2000, 48, 2e-3), Votes, "votes", hardship=0.3),
    "cnn": Design(five_blocks, 224, adam(3000, 8, 1e-4)),
    "resnet": Design(backbones.resnet, 224, adam(4000, 8, 3e-4), frozen=adam(800, 8, 1e-3)),
    "dino": Design(backbones.dino, 224, adam(1000, 8, 3e-5), frozen=adam(800, 8, 1e-3)),
    "unet": Design(UNet, 224, adam(4800, 4, 2e-3), Heatmaps, "subpixel"),
    "nose": Design(nose_tip, 64, adam(1200, 4, 1e-3), Coordinates),
    "imm": Design(whole_face, 96, adam(1200, 4, 1e-3), Coordinates),
}


def _aside(
    samples: Callable[[Workspace], DenseSamples],
    space: Workspace,
    network: Network,
    loss: nn.Module,
) -> Review:
    """Reports the loss on a fixed batch of the set-aside faces, if there are any."""
    sampler = samples(space)
    if not sampler.pack.ignored.any():
        return no_review
    aside = replace(sampler, pack=replace(sampler.pack, ignored=~sampler.pack.ignored))
    arrays = aside(np.random.default_rng(0), REVIEWED)
    batch = {name: torch.from_numpy(each).to(space.machine.device) for name, each in arrays.items()}

    @torch.no_grad()
    def review(step: int, losses: dict[str, float]) -> dict[str, float]:
        with space.machine.autocast():
            answers = network(batch["pixels"])
        return {"aside": float(loss(answers.float(), batch)["landmarks"])}

    return review
