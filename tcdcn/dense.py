"""Any number of landmarks from one network, and the ways in which it may state them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tcdcn.geometry import MIRRORED_68, Floats, around_boxes, transform, upright
from tcdcn.pyramid import Pixels
from tcdcn.refiner import Cut, Marks, Run

STEP = 0.05  # what a vote of 1 stands for, in crop sides
PEAK = 7  # a heatmap's peak is this many cells in radius
AT_ONCE = 32  # crops: the heatmaps of one face take 14 MB


@dataclass(frozen=True)
class Dense:
    """A `Refiner` for any scheme of points. They are the last that its network answers with.

    Attributes:
        size: the crop's side in pixels.
        context: the crop's side in eye-to-mouth distances if `upright`, else in box heights.
        reading: how the network's answers state the points: a key of `READINGS`.
        upright: whether the crop follows the five points, or is the box as it lies.
        mirrored: whether to average with the mirrored crop's points. For iBUG's 68 only.
    """

    network: str
    size: int
    context: float
    points: int
    reading: str = "votes"
    upright: bool = True
    mirrored: bool = False

    smallest: ClassVar[float] = 0
    attributes: ClassVar[bool] = False

    def __call__(self, run: Run, cut: Cut, boxes: Floats, points: Floats) -> Marks:
        frames = self.frames(boxes, points)
        crops = cut(frames, self.size)
        places = [self.read(run, crops[n : n + AT_ONCE]) for n in range(0, len(crops), AT_ONCE)]
        return Marks(transform(frames, np.concatenate(places)), {})

    def frames(self, boxes: Floats, points: Floats) -> Floats:
        """The crops' frames (N, 2, 3), from boxes (N, 4) and five points (N, 5, 2)."""
        return upright(points, self.context) if self.upright else around_boxes(boxes, self.context)

    def read(self, run: Run, crops: Pixels) -> Floats:
        """The points (N, K, 2) in the crops' unit squares."""
        if self.mirrored:
            # Three bytes move as one item: NumPy is several times slower at reversing RGB triples.
            crops = np.concatenate([crops, crops.view("V3")[:, :, ::-1].copy().view(np.uint8)])
        places = READINGS[self.reading](run(self.network, crops))[:, -self.points :]
        if self.mirrored:
            plain, mirrored = np.split(places, 2)
            return (plain + mirrored[:, MIRRORED_68] * [-1, 1]) / 2
        return places


def coordinates(answers: Floats) -> Floats:
    """Points (N, K, 2) that are given outright, as x, y, x, y..."""
    return answers.reshape(len(answers), -1, 2)


def votes(answers: Floats) -> Floats:
    """Points (N, K, 2) from a grid (N, h, h, 3 K): every cell's K logits, K steps in x, K in y.

    Each cell says where each point lies as seen from there, and a softmax weighs the cells. One
    set of weights serves every place, so this needs fewer labelled faces than a dense layer, and
    the mean over cells evens out the rounding of an int8 network.
    """
    count, side = answers.shape[:2]
    cells = answers.reshape(count, side * side, 3, -1)
    weights = np.exp(cells[:, :, :1] - cells[:, :, :1].max(axis=1, keepdims=True))
    places = centres(side)[..., None] + STEP * cells[:, :, 1:]
    return np.asarray((weights * places).sum(axis=1) / weights.sum(axis=1)).swapaxes(1, 2)


def argmax(heatmaps: Floats) -> Floats:
    """Points (N, K, 2) at the centre of the highest cell of each map (N, K, S, S)."""
    return centres(heatmaps.shape[-1])[heatmaps.reshape(*heatmaps.shape[:2], -1).argmax(axis=2)]


def subpixel(heatmaps: Floats) -> Floats:
    """Points (N, K, 2) at the mean of the softmax of logits (N, K, S, S) around their peak."""
    side = heatmaps.shape[-1]
    flat = heatmaps.reshape(*heatmaps.shape[:2], -1)
    near = np.arange(-PEAK, PEAK + 1)
    rows, columns = (
        np.clip(each[..., None] + near, 0, side - 1) for each in np.divmod(flat.argmax(2), side)
    )
    cells = (side * rows[..., None] + columns[..., None, :]).reshape(*flat.shape[:2], -1)
    logits = np.take_along_axis(flat, cells, axis=2)
    weights = np.exp(logits - logits.max(axis=2, keepdims=True))[..., None]
    return np.asarray((weights * centres(side)[cells]).sum(axis=2) / weights.sum(axis=2))


def centres(side: int) -> Floats:
    """The centres (side * side, 2) of a grid's cells in the unit square, row by row."""
    rows, columns = np.divmod(np.arange(side * side), side)
    return ((np.column_stack([columns, rows]) + 0.5) / side - 0.5).astype(np.float32)


READINGS: dict[str, Callable[[Floats], Floats]] = {
    each.__name__: each for each in (coordinates, votes, argmax, subpixel)
}
