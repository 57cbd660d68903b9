"""A `Dense` refiner's samples.

Its packs give each face the usual five points, which place the crop, and then the points to learn.
Those may be NaN, wholly or in part: such a face still teaches the five.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator
from scipy.optimize import linear_sum_assignment

from tcdcn.dense import Dense
from tcdcn.geometry import MIRRORED, Floats, compose, invert, squares, transform, upright
from tcdcn.pyramid import Pixels, cut
from training import augment
from training.pack import Lottery, Pack
from training.samples import Batch

SMALLEST, SHARP = 14, 28  # pixels from eyes to mouth, of a face that has only five points


@dataclass(frozen=True)
class DenseSamples:
    """Crops, and their points (N, 5 + K, 2) in the unit square.

    Attributes:
        mirrored: the order of the K points in a mirror; without it no crop is mirrored.
        hardship: the share of the faces that are partly covered. A third as many lose detail.
        shake: scales how far the crops stray from their frames.
    """

    pack: Pack
    refiner: Dense
    mirrored: Sequence[int] | None
    hardship: float = 0.3
    shake: float = 1

    def __call__(self, rng: Generator, count: int) -> Batch:
        faces = self._lottery(rng, count)
        points = self.pack.landmarks[faces]
        frames = shaken(rng, self.refiner.frames(self.pack.boxes[faces], points[:, :5]), self.shake)
        if self.mirrored is not None:
            flipped = augment.mirror(rng, frames)
            points[flipped] = points[flipped][:, [*MIRRORED, *np.add(self.mirrored, 5)]]
        into = invert(frames)

        pixels = cut(self.pack.pyramids, self.pack.photos[faces], frames, self.refiner.size)
        augment.cover(rng, pixels, compose(into, heads(points[:, :5])), self.hardship)
        soften(rng, pixels, self.hardship / 3)
        augment.recolour(rng, pixels)
        augment.degrade(rng, pixels, self.hardship / 3)
        augment.crop_to(pixels, 0.8 * augment.views(rng, count, self.hardship / 6))
        return {"pixels": pixels, "points": transform(into, points).astype(np.float32)}

    @cached_property
    def _lottery(self) -> Lottery:
        return self.pack.lottery(self.pack.photos, worth(self.pack))


def worth(pack: Pack) -> Floats:
    """(F,) how often each face is to be drawn. Small ones with five points teach little."""
    five = pack.landmarks[:, :5]
    spans = np.linalg.norm(upright(np.nan_to_num(five), 1)[..., 0], axis=1)
    weights = np.where(spans >= SMALLEST, np.minimum(spans / SHARP, 1) ** 2, 0)
    weights[(weights == 0) & ~np.isnan(pack.landmarks[:, 5:]).all(axis=(1, 2))] = 0.25
    return np.where(pack.ignored | np.isnan(five).any(axis=(1, 2)), 0, weights)


def shaken(rng: Generator, frames: Floats, amount: float = 1) -> Floats:
    """Frames moved, scaled, turned, stretched and sheared: the last two make new faces of old."""
    count = len(frames)
    rough = amount * rng.uniform(0.4, 1.5, count)
    shakes = squares(
        rng.normal(0, 0.028, (count, 2)) * rough[:, None],
        np.exp(rng.normal(0, 0.07, count) * rough),
        rng.normal(0, 0.11, count) * rough,
    )
    shakes[..., :2] += amount * rng.normal(0, [[0.05, 0.025], [0.025, 0.04]], (count, 2, 2))
    return compose(frames, shakes)


def heads(five: Floats) -> Floats:
    """Frames (N, 2, 3) of square face boxes, from five points (N, 5, 2)."""
    frames = upright(five, 2.5)
    frames[..., 2] -= 0.08 * frames[..., 1]
    return frames


def soften(rng: Generator, crops: Pixels, share: float) -> None:
    """Make a share of the crops look as those of small faces do, which are enlarged."""
    size = crops.shape[1]
    for row in np.flatnonzero(rng.random(len(crops)) < share):
        side = round(size * rng.uniform(0.2, 0.6))
        small = cv2.resize(crops[row], (side, side), interpolation=cv2.INTER_AREA)
        crops[row] = cv2.resize(small, (size, size))


def mean_shape(pack: Pack) -> Floats:
    """(K, 2) the points' mean places in upright frames one eye-to-mouth distance wide."""
    places = transform(invert(upright(pack.landmarks[:, :5], 1)), pack.landmarks)
    aslant = abs(places[:, 2, 0])  # the nose, which a turn of the head moves off the middle
    frontal = np.maximum(1 - aslant / 0.25, 0.01)[:, None, None] * ~np.isnan(places)
    return np.asarray(np.nansum(frontal * places, axis=0) / frontal.sum(axis=0))[5:]


def mirror_order(shape: Floats) -> list[int] | None:
    """Each point's twin on the other side of a mean shape (K, 2); None unless it is symmetric."""
    apart = np.linalg.norm(shape[:, None] - shape * [-1, 1], axis=2)
    points, twins = linear_sum_assignment(apart**2)
    # A turn of the head shifts the outline more than the middle of the face.
    near = apart[points, twins] < 0.1 + 0.25 * abs(shape[:, 0])
    return twins.tolist() if near.all() and (twins[twins] == points).all() else None
