"""The papers' refiners: TCDCN's one network, and the 23 of Sun, Wang and Tang.

Both papers start from a face detector's box. Here the box is made from O-Net's five points, so that
it means the same whichever cascade or user supplied the face.
"""

from dataclasses import dataclass

import numpy as np

from tcdcn.geometry import Floats, squares, transform, upright
from tcdcn.refiner import Cut, Marks, Run

BOX = 2.4  # a box's side in eye distances, as in Sun's lists
TCDCN_SIZE, LEVEL_1, PATCH = 40, 39, 15  # the crops' sides in pixels
MARGIN = 1.1  # the side of Sun's first crop, in box sides

LEVEL_1_POINTS = [0, 1, 2, 3, 4, 0, 1, 2, 2, 3, 4]
"""The points that F1, EN1 and NM1 place, in turn."""

PATCH_POINTS = [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
"""The points that the ten networks of a later level place."""

PATCH_SIDES = {2: (0.32, 0.36), 3: (0.22, 0.24)}
"""By level, the sides of a point's two patches in box sides."""


@dataclass(frozen=True)
class Tcdcn:
    """A `Refiner` of one network that sees the box once.

    It gives no attributes: the features move on from under a head whose task has stopped.
    """

    network: str = "tcdcn-paper"
    points: int = 5
    smallest: float = 0
    attributes: bool = False

    def __call__(self, run: Run, cut: Cut, boxes: Floats, points: Floats) -> Marks:
        frames = box_frames(points)
        answers = run(self.network, cut(frames, TCDCN_SIZE))
        return Marks(transform(frames, answers[:, :10].reshape(-1, 5, 2)), {})


@dataclass(frozen=True)
class Sun:
    """A `Refiner` in three levels, each the mean of its networks. A level is one call."""

    levels: int = 3
    points: int = 5
    smallest: float = 0
    attributes: bool = False

    def __call__(self, run: Run, cut: Cut, boxes: Floats, points: Floats) -> Marks:
        box, crop = box_frames(points), box_frames(points, MARGIN)
        places = run("level-1", cut(crop, LEVEL_1)).reshape(len(box), -1, 2)
        points = _means(transform(crop, places), LEVEL_1_POINTS)
        for level in range(2, self.levels + 1):
            frames = patch_frames(box, points[:, PATCH_POINTS], level)
            patches = cut(frames, PATCH).reshape(len(box), -1, PATCH, 3)
            shifts = run(f"level-{level}", patches).reshape(len(box), -1, 1, 2)
            points = _means(transform(frames, shifts)[:, :, 0], PATCH_POINTS)
        return Marks(points, {})


def box_frames(points: Floats, margin: float = 1) -> Floats:
    """The frames (N, 2, 3) of the square, unturned boxes of faces with five points (N, 5, 2)."""
    turned = upright(points, BOX * margin)
    return squares(turned[..., 2], np.hypot(turned[:, 0, 0], turned[:, 1, 0]))


def patch_frames(box: Floats, centres: Floats, level: int) -> Floats:
    """Frames (N, 10, 2, 3) of a level's patches around centres (N, 10, 2), turned as the box."""
    sides = np.array(PATCH_SIDES[level] * 5)[:, None, None]
    return np.concatenate([box[:, None, :, :2] * sides, centres[..., None]], axis=-1)


def _means(estimates: Floats, points: list[int]) -> Floats:
    """Five points (N, 5, 2), from estimates (N, E, 2) of the E points that are listed."""
    votes = np.arange(5)[:, None] == points
    return np.asarray(votes / votes.sum(axis=1, keepdims=True) @ estimates)
