"""What a candidate's size and neighbours say of it, beside what the networks see in its pixels."""

import numpy as np

from cascade.boxes import APART, Indices, centres, longer_sides
from tcdcn.geometry import Floats
from tcdcn.refiner import sigmoid

TALL = 64  # pixels: beyond this, height says nothing more of whether a box holds a face
ROW = 1.5  # a face's company lies within this many of its heights above or below it
ALIKE = 0.2  # and has a height within about this of its own, as a natural logarithm
CLEAR = 1.5  # the logit at which a neighbour counts as half a face


def stature(heights: Floats) -> Floats:
    """Zero for a tall face, and one less for each factor of e by which a face is smaller."""
    return np.log(np.minimum(heights / TALL, 1))


def company(photos: Indices, boxes: Floats, logits: Floats) -> Floats:
    """Zero for a lone face, more among faces of its size and row, and less among others.

    People at one distance from a camera have faces of one size in one row of the photo, and false
    faces lie anywhere. Running sums down the photo save comparing every pair.
    """
    heights, rows = longer_sides(boxes), centres(boxes)[:, 1] + photos * APART
    sizes = np.log(np.clip(heights, 4, 2000))[:, None] - np.arange(1, 8, ALIKE)
    likeness = np.exp(-np.minimum((sizes / ALIKE) ** 2, 50))
    likeness /= np.linalg.norm(likeness, axis=1, keepdims=True)
    chances, down = sigmoid(logits - CLEAR), np.argsort(rows)
    above = np.zeros((len(rows) + 1, likeness.shape[1]))
    np.cumsum((chances[:, None] * likeness)[down], axis=0, out=above[1:])
    first, last = np.searchsorted(rows[down], [rows - ROW * heights, rows + ROW * heights])
    alike = ((above[last] - above[first]) * likeness).sum(axis=1) - chances
    others = np.bincount(photos, chances)[photos] - chances
    return np.log1p(10 * alike) - np.log1p(4 * others) / 2
