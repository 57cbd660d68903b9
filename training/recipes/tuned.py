"""The default cascade and its refiner."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from cascade import networks
from cascade.models import Look, Model, Scan
from tcdcn.networks import tcdcn
from tcdcn.refiner import Upright
from training.calibration import Calibration
from training.jobs import Job, Recipe, Step, Workspace
from training.loop import Schedule
from training.losses import Alignment, Detection
from training.mining import mine
from training.narrowing import Narrowing
from training.samples.crops import Crops
from training.samples.landmarks import Landmarks
from training.samples.tiles import Tiles

Shares = Mapping[str, float]

FINE = Scan("pnet-fine", window=16, stride=8, first=4, margin=0, threshold=-2.4)
COARSE = Scan("pnet-coarse", window=24, stride=8, first=4, margin=8, threshold=-3.3)
RNET = Look("rnet", 24, 1.6, threshold=-3.75, overlap=0.4, carry=0.6, lean=1.1, company=0.7)
QUICK = Look("onet-quick", 48, 1.7, -3.25, 0.35, carry=0.15, lean=1, company=0.6, between=(-99, 3))
ONET = Look("onet", 48, 1.7, threshold=-5, overlap=0.4, mirrored=True)
AGAIN = replace(ONET, mirrored=False, between=(-1.6, 2))
LOOKS = RNET, QUICK, ONET, AGAIN
MODEL = Model(10, 0.5, (FINE, COARSE), overlap=0.4, looks=LOOKS, weights=(0, 0.2, 0.4, 0.4))
REFINER = Upright("tcdcn", 64, context=2.8, passes=2, smallest=32, once_under=48, attributes=True)

SCENES = {"wider": 0.66, "actions": 0.17, "portraits": 0.05, "web": 0.07, "voc": 0.05}
CROWDS = {"crowds": 0.3}  # their faces are learnt, but they are never mined for background
FACES = {"wider": 0.45, "mtfl": 0.5, "celeba": 0.05}


def fine(turn: int, steps: int, scenes: Shares) -> Job:
    def samples(space: Workspace) -> Tiles:
        return Tiles(space.pack(scenes), FINE, heights=(8, 28), natural=1, steep=0.05)

    loss, schedule = partial(Detection, (1, 1, 0)), _schedule(turn, steps, 48)
    return Job(f"pnet-fine-{turn}", FINE.network, networks.fine_pnet, samples, loss, schedule)


def coarse(turn: int, steps: int, scenes: Shares) -> Job:
    def samples(space: Workspace) -> Tiles:
        return Tiles(space.pack(scenes), COARSE, heights=(11, 42), natural=4, steep=0.16)

    loss, schedule = partial(Detection, (1, 1, 0)), _schedule(turn, steps, 48)
    return Job(f"pnet-coarse-{turn}", COARSE.network, networks.coarse_pnet, samples, loss, schedule)


def rnet(turn: int, steps: int, scenes: Shares, crowds: Shares) -> Job:
    def samples(space: Workspace) -> Crops:
        mined = mine(space.pack(scenes), space.out, looks=0, seed=turn)
        pack = space.pack({**scenes, **crowds})  # the mined photos keep their numbers
        return Crops(pack, RNET, mined, shake=0.13, shares=(0.3, 0.15, 0.55), favour=0.4)

    loss = partial(Detection, (1, 1.5, 0), quality=(0.2, 0.55))
    return Job(
        f"rnet-{turn}", RNET.network, networks.rnet, samples, loss, _schedule(turn, steps, 512)
    )


def onet(turn: int, steps: int, scenes: Shares) -> Job:
    def samples(space: Workspace) -> Crops:
        pack = space.pack(scenes)
        mined = mine(pack, space.out, looks=1, seed=100 + turn)
        return Crops(pack, ONET, mined, shake=0.09, shares=(0.42, 0.16, 0.42), favour=0.7)

    loss = partial(Detection, (1, 2, 3), quality=(0.3, 0.7))
    return Job(
        f"onet-{turn}", ONET.network, networks.onet, samples, loss, _schedule(turn, steps, 256)
    )


def hard_onet(turn: int, steps: int, scenes: Shares, crowds: Shares) -> Job:
    """A later round, on the candidates that the O-Net of the round before gets wrong."""

    def samples(space: Workspace) -> Crops:
        mined = mine(space.pack(scenes), space.out, looks=1, seed=600 + turn, judge=ONET)
        pack = space.pack({**scenes, **crowds})
        return Crops(pack, ONET, mined, 0.075, (0.38, 0.17, 0.45), favour=0.6, focus=0.6)

    loss, schedule = partial(Detection, (1, 2, 2), quality=(0.3, 0.7)), _schedule(turn, steps, 256)
    return Job(f"onet-{turn}", ONET.network, networks.onet, samples, loss, schedule)


def quick_onet(turn: int, steps: int, scenes: Shares, crowds: Shares) -> Job:
    """A round for the narrow copy of O-Net that spares the whole one half of the candidates."""
    return replace(hard_onet(turn, steps, scenes, crowds), file=QUICK.network)


def missed_onet(turn: int, steps: int, scenes: Shares, crowds: Shares) -> Job:
    """A short round on the faces that O-Net doubts. Taken whole it costs AP, and halfway gains."""
    job = hard_onet(turn, steps, scenes, {name: share / 2 for name, share in crowds.items()})

    def samples(space: Workspace) -> Crops:
        crops = job.samples(space)
        assert isinstance(crops, Crops)
        return replace(crops, shares=(0.36, 0.22, 0.42), favour=1, ease=0.15)

    return replace(job, samples=samples, schedule=replace(job.schedule, rate=2e-3), halfway=True)


def refiner(turn: int, steps: int, faces: Shares) -> Job:
    def samples(space: Workspace) -> Landmarks:
        return Landmarks(space.pack(faces), REFINER)

    loss, schedule = partial(Alignment, 0.005), _schedule(turn, steps, 128)
    return Job(f"tcdcn-{turn}", REFINER.network, tcdcn, samples, loss, schedule)


def recipe(scenes: Shares, crowds: Shares, faces: Shares) -> Recipe:
    """The cascade from the sources `scenes` and `crowds`, and the refiner from `faces`."""
    steps: list[Step] = [
        fine(1, 4000, scenes),
        coarse(1, 4000, scenes),
        rnet(1, 2000, scenes, {}),
        onet(1, 2000, scenes),
        refiner(1, 1200, faces),
        coarse(2, 28000, scenes),
        fine(2, 24000, scenes),
        onet(2, 26000, scenes),
        rnet(2, 14000, scenes, {}),
        refiner(2, 14000, faces),
        hard_onet(3, 26000, scenes, {}),
        rnet(3, 14000, scenes, crowds),
        hard_onet(4, 38000, scenes, crowds),
        Narrowing(quick_onet(5, 14000, scenes, crowds), "onet", (32, 32, 64, 48, 80, 80, 160)),
        Narrowing(coarse(3, 16000, scenes), COARSE.network, (32, 48, 48, 32, 64)),
        Narrowing(fine(3, 14000, scenes), FINE.network, (32, 16, 48, 16, 48)),
        missed_onet(6, 2500, scenes, crowds),
        Calibration(),
    ]
    return Recipe((MODEL, REFINER), steps)


def _schedule(turn: int, steps: int, batch: int) -> Schedule:
    return Schedule(steps, batch, rate={1: 1e-2, 2: 6e-3}.get(turn, 4e-3), decay=0.04, seed=turn)
