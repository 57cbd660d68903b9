"""The papers' systems. docs/papers.md says where these recipes depart from them."""

from collections.abc import Callable, Collection
from functools import partial

from numpy.random import Generator

from cascade.models import Look, Model, Scan
from cascade.mtcnn import LAYERS, Mtcnn
from tcdcn import papers
from tcdcn.networks import Network, PaperTcdcn, SunFace, SunPatches
from tcdcn.refiner import ATTRIBUTES
from training import tasks
from training.calibration import Calibration
from training.jobs import Job, Recipe, Workspace
from training.loop import Review, Schedule
from training.losses import Alignment, Detection
from training.mining import mine
from training.samples import Sampler
from training.samples.boxed import Boxed, Patches
from training.samples.crops import Crops
from training.samples.windows import Cells, Mosaics, Windows, head_frames

PNET = Scan("pnet", window=12, stride=2, first=6, margin=2, threshold=-1.5, overlap=0.5)
RNET = Look("rnet", size=24, context=1, threshold=-2.5, overlap=0.7)
ONET = Look("onet", size=48, context=1, threshold=-3, overlap=0.7, of_smaller=True)
MODEL = Model(12, 0.709, (PNET,), overlap=0.7, looks=(RNET, ONET), weights=(0, 1))

SCENES, LANDMARK_FACES, MTFL = {"wider": 1}, {"mtfl": 0.85, "celeba": 0.15}, {"mtfl": 1}


def tcdcn(
    schedule: Schedule,
    auxiliary: Collection[str] = ATTRIBUTES,
    threshold: float = tasks.THRESHOLD,
    local: bool = False,
    faces: str = "mtfl",
) -> Recipe:
    """TCDCN, with these auxiliary tasks and this threshold for stopping them."""

    def samples(space: Workspace) -> Boxed:
        return Boxed(space.pack({faces: 1}), papers.TCDCN_SIZE)

    def review(space: Workspace, network: Network, loss: tasks.TasksConstrained) -> Review:
        held_out = Boxed(space.pack({"mtfl-aside": 1}), papers.TCDCN_SIZE)
        return tasks.early_stopping(held_out, space, network, loss)

    refiner = papers.Tcdcn()
    network, loss = (
        partial(PaperTcdcn, local),
        partial(tasks.TasksConstrained, auxiliary, threshold),
    )
    return Recipe(
        [refiner], [Job("tcdcn", refiner.network, network, samples, loss, schedule, review)]
    )


def sun_level(level: int, schedule: Schedule) -> Job:
    """All the networks of one level, trained side by side on the same faces."""

    def samples(space: Workspace) -> Sampler:
        if level > 1:
            return Patches(space.pack(MTFL), level)
        place = partial(papers.box_frames, margin=papers.MARGIN)
        return Boxed(space.pack(MTFL), papers.LEVEL_1, place, papers.LEVEL_1_POINTS)

    name, network = f"level-{level}", SunPatches if level > 1 else SunFace
    return Job(name, name, network, samples, partial(Alignment, 0), schedule)


def pnet_samples(space: Workspace) -> Mosaics:
    tiles = Cells(space.pack(SCENES), PNET, heights=(10, 15), natural=6, steep=0.08, size=36)
    return Mosaics(tiles, _landmark_faces(space, 12), share=0.04)


def rnet_samples(space: Workspace) -> Windows:
    pack = space.pack(SCENES)
    mined = mine(pack, space.out, looks=0, seed=0, every=3, scale=_any_scale)
    crops = Crops(pack, RNET, mined, shake=0.12, shares=(0.3, 0.18, 0.52), favour=0.5)
    return Windows(crops, _landmark_faces(space, RNET.size), share=0.06)


def onet_samples(space: Workspace, every: int = 2) -> Windows:
    pack = space.pack(SCENES)
    mined = mine(pack, space.out, looks=1, seed=1, every=every, scale=_any_scale)
    crops = Crops(pack, ONET, mined, shake=0.09, shares=(0.38, 0.22, 0.4), favour=0.8)
    return Windows(crops, _landmark_faces(space, ONET.size), share=0.125)


def mtcnn_stage(
    name: str,
    samples: Callable[[Workspace], Sampler],
    schedule: Schedule,
    landmarks: float,
    hardest: float = 0.7,
) -> Job:
    """One of MTCNN's networks, with this weight on its landmark task."""
    loss = partial(Detection, (1, 0.5, landmarks), hardest, squared=True)
    return Job(name, name, partial(Mtcnn, LAYERS[name]), samples, loss, schedule)


def _landmark_faces(space: Workspace, size: int) -> Boxed:
    return Boxed(space.pack(LANDMARK_FACES), size, head_frames, drift=0.04)


def _any_scale(rng: Generator) -> float:
    """Mostly small, as this P-Net is dear on a large level."""
    return 1.2 / 7 ** rng.random()


TCDCN = tcdcn(Schedule(4000, 128))
SUN = Recipe(
    [papers.Sun()],
    [
        sun_level(1, Schedule(2000, 64)),
        sun_level(2, Schedule(2000, 64)),
        sun_level(3, Schedule(1500, 64)),
    ],
)
MTCNN = Recipe(
    [MODEL],
    [
        mtcnn_stage("pnet", pnet_samples, Schedule(3500, 96), landmarks=0.5),
        mtcnn_stage("rnet", rnet_samples, Schedule(3000, 256, rate=8e-3), landmarks=0.5),
        mtcnn_stage("onet", onet_samples, Schedule(5000, 128, rate=7e-3), landmarks=1),
        Calibration(),
    ],
)
