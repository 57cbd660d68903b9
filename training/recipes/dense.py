"""The 68-point refiner: taught by 300-W, then also by its own answers on five-point faces."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from cascade.models import SHIPPED
from cascade.runner import MOST_CROPS, Runner
from tcdcn.dense import Dense
from tcdcn.geometry import MIRRORED_68, five_points, upright
from tcdcn.networks import Network, Stack
from tcdcn.pyramid import cut
from training.jobs import Job, Recipe, Workspace
from training.loop import Schedule
from training.pack import Pack
from training.point_losses import Votes
from training.samples.dense import DenseSamples, worth

REFINER = Dense("dense", size=96, context=3.0, points=68)
TEACHER = replace(REFINER, mirrored=True)
AGREED = 0.09  # eye-to-mouth distances between a face's five labels and the model's, at most


def from_tcdcn() -> Stack:
    """The shipped TCDCN's convolutions, then new ones whose cells vote for 5 + 68 points."""
    tcdcn = Network.load(SHIPPED / "tcdcn/tcdcn.safetensors")
    assert isinstance(tcdcn, Stack)
    kept = tcdcn.arguments["layers"][:-1]
    layers = [*kept, (3, 160, 1), (3, 160, 1), (1, 256, 1)]
    stack = Stack(tcdcn.arguments["stem"], layers, outputs=3 * (5 + REFINER.points))
    for layer in range(1 + len(kept)):
        stack.convolutions[layer] = tcdcn.convolutions[layer]
        stack.norms[layer] = tcdcn.norms[layer]
    return stack


def model_labelled(pack: Pack, run: Runner) -> Pack:
    """The pack with the model's 68 points on those five-point faces where it agrees with the five.

    It answers from a clean crop that the labels place, and is then asked for the same answer on a
    shaken, covered and blurred one. This carries 300-W's points over to faces unlike 300-W's.
    """
    landmarks = pack.landmarks.copy()
    lacking = np.flatnonzero((worth(pack) > 0) & np.isnan(landmarks[:, -1, 0]))
    for start in range(0, len(lacking), MOST_CROPS):
        faces = lacking[start : start + MOST_CROPS]
        five, cutter = landmarks[faces, :5], partial(cut, pack.pyramids, pack.photos[faces])
        points = TEACHER(run, cutter, pack.boxes[faces], five).points
        apart = np.linalg.norm(five_points(points) - five, axis=2).mean(axis=1)
        agreed = apart < np.linalg.norm(upright(five, AGREED)[..., 0], axis=1)
        landmarks[faces[agreed], 5:] = points[agreed]
    return replace(pack, landmarks=landmarks)


def coarse(space: Workspace) -> DenseSamples:
    """Wide crops, well shaken, from which the new layers learn where the points are."""
    pack = space.pack({"300w": 0.72, "300w-lp": 0.12, "wider": 0.11, "mtfl": 0.05})
    return DenseSamples(pack, replace(REFINER, context=3.2), MIRRORED_68)


def fine(space: Workspace) -> DenseSamples:
    """Crops more like those of use, a quarter of them with the first job's points."""
    pack = space.pack({"300w": 0.68, "300w-lp": 0.08, "wider": 0.13, "mtfl": 0.11})
    pack = model_labelled(pack, Runner(space.out))
    return DenseSamples(pack, REFINER, MIRRORED_68, hardship=0.21, shake=0.75)


def varied(space: Workspace) -> DenseSamples:
    """Crops as rough as O-Net's points make them, and more of the faces unlike 300-W's."""
    pack = space.pack({"300w": 0.62, "300w-lp": 0.07, "wider": 0.17, "mtfl": 0.14})
    pack = model_labelled(pack, Runner(space.out))
    return DenseSamples(pack, REFINER, MIRRORED_68, hardship=0.24, shake=0.95)


def job(turn: int, samples: Callable[[Workspace], DenseSamples], steps: int) -> Job:
    loss, rate = (Votes, 6e-3) if turn == 1 else (partial(Votes, 0.3), 3e-3)
    schedule = Schedule(steps, 48, rate, 0.08, seed=turn)
    return Job(f"dense-{turn}", REFINER.network, from_tcdcn, samples, loss, schedule)


RECIPE = Recipe([REFINER], [job(1, coarse, 4800), job(2, fine, 7000), job(3, varied, 13000)])
