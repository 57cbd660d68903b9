"""Trains RCPR. Ferns are boosted, one on what the others leave, so this has no use for the loop."""

import logging
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from cascade.outputs import atomic
from tcdcn import rcpr
from tcdcn.geometry import Floats, around_boxes, compose, invert, transform
from tcdcn.pyramid import Pixels, cut
from tcdcn.rcpr import Ferns, Indices, Stage
from training import augment
from training.jobs import Workspace
from training.pack import Pack
from training.samples.dense import heads

log = logging.getLogger(__name__)

FILE = "rcpr.npz"
POOL, DEPTH, VOTERS = 400, 5, 3
REACH = 1.5  # how far along the line through two points a pixel may lie, in half their distance
SHRINK = 0.01  # the share of all samples that a leaf needs for half of its say
COVERED = 0.6  # the share of the faces that get an occluder
PRECISION = 0.9  # of "occluded" on the training faces
EXAMPLES = 1000  # shapes kept to start from


@dataclass(frozen=True)
class Boost:
    """The step that trains RCPR on a source's faces, with occluders pasted on.

    Attributes:
        stages: the workspace's scale multiplies them.
        rounds: of three ferns, in each stage.
        samples: about how many pairs of a face and a start it learns from; at most 20 a face.
    """

    source: str
    name: str = "rcpr"
    stages: int = 100
    rounds: int = 15
    samples: int = 20_000

    def run(self, space: Workspace) -> None:
        pack, rng = space.pack({self.source: 1}), np.random.default_rng(0)
        if space.machine.leads:
            greys, points, covered = occluded_faces(rng, pack)
            starts = int(np.clip(self.samples // len(greys), 1, 20))
            stages = max(round(self.stages * space.scale), 1)
            ferns = fit(rng, greys, points, covered, stages, self.rounds, starts)
            with atomic(space.out / FILE) as file:
                ferns.save(file)


def occluded_faces(rng: Generator, pack: Pack) -> tuple[Pixels, Floats, Floats]:
    """The grey crops of faces with every point, their points (N, 5 + K, 2), and (N, K) flags."""
    faces = np.flatnonzero(~pack.ignored & ~np.isnan(pack.landmarks).any(axis=(1, 2)))
    if not len(faces):
        raise ValueError("RCPR needs faces that have every point labelled, and there are none")
    frames = around_boxes(pack.boxes[faces], rcpr.CONTEXT)
    crops = cut(pack.pyramids, pack.photos[faces], frames, rcpr.SIZE)
    covered = occlude(rng, crops, frames, pack.landmarks[faces])
    return rcpr.grey(crops), transform(invert(frames), pack.landmarks[faces]), covered


def occlude(rng: Generator, crops: Pixels, frames: Floats, points: Floats) -> Floats:
    """Paste occluders in place. (N, K) is 1 under them, for the photos' points (N, 5 + K, 2)."""
    size, into = crops.shape[1], invert(frames)
    x, y = ((transform(into, points[:, 5:]) + 0.5) * size).clip(0, size - 1).astype(int).T
    under = np.arange(len(crops)), y, x
    before = crops[under]
    augment.cover(rng, crops, compose(into, heads(points[:, :5])), COVERED)
    return np.asarray((crops[under] != before).any(axis=2).T, np.float32)


def fit(
    rng: Generator,
    greys: Pixels,
    points: Floats,
    covered: Floats,
    stages: int,
    rounds: int,
    starts: int,
) -> Ferns:
    """A cascade that leads from `starts` random shapes a face to its points and occlusion flags."""
    truth = rcpr.unoccluded(points[:, 5:])
    truth[:, 2] = covered
    truth = truth.repeat(starts, axis=0)
    shapes = rcpr.unoccluded(rcpr.scatter(rng, points[:, 5:], len(truth)))
    learnt = []
    for number in range(1, stages + 1):
        stage, left = _stage(rng, greys, shapes, truth - shapes, rounds)
        shapes = truth - left
        learnt.append(stage)
        log.info(
            "rcpr %d/%d landmarks %.4g",
            number,
            stages,
            np.hypot(*left.T[:, :2].swapaxes(0, 1)).mean(),
        )
    examples = rng.permutation(points)[:EXAMPLES].astype(np.float32)
    return Ferns(learnt, examples, _threshold(shapes[:, 2], truth[:, 2] > 0))


def _stage(
    rng: Generator, greys: Pixels, shapes: Floats, left: Floats, rounds: int
) -> tuple[Stage, Floats]:
    """A stage fitted to what is left (M, 3, K) between shapes and the truth; what it leaves."""
    count, _, points = shapes.shape
    mixes = _mixes(rng, points)
    values, occlusions = rcpr.look(mixes, greys, shapes)
    centred = values - values.mean(axis=1, keepdims=True)
    covariance = centred @ centred.T
    spreads = np.sqrt(
        np.maximum(covariance.diagonal() - 2 * covariance + covariance.diagonal()[:, None], 1e-3)
    )

    # The first fern of a round may read any pixel, and the others those of one zone each.
    homes = rcpr.zones(*(shapes.mean(axis=0)[:2] @ mixes.T))
    pools = [np.arange(POOL), *(np.flatnonzero(homes == z) for z in rng.choice(homes, VOTERS - 1))]
    # The flags would drown the places in a projection, so they are scaled down to them.
    scales = np.repeat([1, 1, 0.5 * left[:, :2].std() / (left[:, 2].std() + 1e-6)], points)
    left, ferns = left.reshape(count, -1), []
    for _ in range(rounds):
        directions = (rng.normal(size=(VOTERS * DEPTH, 3 * points)) * scales).astype(np.float32)
        links = (directions @ left.T @ centred.T).reshape(VOTERS, DEPTH, POOL)
        tests = np.stack([_pairs(*fern, spreads) for fern in zip(links, pools, strict=True)])
        thresholds = rng.uniform(-0.2, 0.2, (VOTERS, DEPTH)).astype(np.float32)
        reached = rcpr.descend(values, tests, thresholds)
        leaves = _leaves(rcpr.ballots(reached, 1, 2**DEPTH), left)
        left -= rcpr.ballots(reached, rcpr.trust(occlusions, tests), 2**DEPTH) @ leaves
        ferns.append((tests, thresholds, leaves.reshape(VOTERS, 2**DEPTH, -1)))
    return Stage(mixes, *map(np.stack, zip(*ferns, strict=True))), left.reshape(shapes.shape)


def _mixes(rng: Generator, points: int) -> Floats:
    """(POOL, K) places on lines through two points."""
    first = rng.integers(points, size=POOL)
    second = (first + rng.integers(1, points, POOL)) % points
    along = (1 + rng.uniform(-REACH, REACH, (POOL, 1))) / 2
    one = np.eye(points)
    return ((1 - along) * one[first] + along * one[second]).astype(np.float32)


def _pairs(links: Floats, pool: Indices, spreads: Floats) -> Indices:
    """(D, 2) the pixels whose difference correlates best with each of D projections.

    `links` (D, F) are the pixels' covariances with those, and `spreads` (F, F) the differences'.
    """
    correlations = (links[:, pool, None] - links[:, None, pool]) / spreads[pool][:, pool]
    best = correlations.reshape(len(links), -1).argmax(axis=1)
    return pool[np.column_stack(np.divmod(best, len(pool)))]


def _leaves(members: Floats, left: Floats) -> Floats:
    """Each leaf's mean of what is left, drawn towards the overall mean where it has few members."""
    counts, sums = members.sum(axis=0)[:, None], members.T @ left
    mean = sums.sum(axis=0) / counts.sum()
    return np.asarray(mean + (sums - counts * mean) / (counts + SHRINK * len(left)))


def _threshold(estimates: Floats, covered: np.ndarray) -> float:
    """The lowest that is precise enough."""
    for threshold in np.linspace(0, 1, 101):
        flagged = estimates >= threshold
        if covered[flagged].sum() >= PRECISION * flagged.sum():
            break
    return float(threshold)
