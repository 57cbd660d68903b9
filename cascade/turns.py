"""`rotations=True`: a photo is searched in four quarter turns, and the findings are merged."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from cascade.images import Photo
from cascade.stages import Candidates
from tcdcn.geometry import Floats
from tcdcn.pyramid import Pyramid

QUARTERS = 4
SAME_FACE = 0.3  # IoU
SURE = np.log(9)  # the logit of a score of 0.9
_CLOCKWISE = cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_COUNTERCLOCKWISE


def reduced(photo: Photo, most: float) -> Photo:
    """The photo, halved until it is as near as it gets to a reduction of `most`."""
    pyramid = Pyramid(photo.pixels)
    level = min(int(np.log2(max(most / photo.reduction, 1))), pyramid.top)
    return replace(photo, pixels=pyramid[level], reduction=photo.reduction * 2**level)


def views(photo: Photo, rotations: bool) -> list[Photo]:
    """The photo and, with `rotations`, its three clockwise turns."""
    turned = [
        np.asarray(cv2.rotate(photo.pixels, code), np.uint8) for code in _CLOCKWISE * rotations
    ]
    return [photo, *(replace(photo, pixels=pixels) for pixels in turned)]


def merged(found: Candidates, pyramids: Sequence[Pyramid]) -> Candidates:
    """The faces of each photo as it lies, where pyramid 4 P + Q is photo P after Q quarters.

    A face that several turns find is taken from the one that is surest, which shows it upright.
    """
    photos, quarters = np.divmod(found.photos, QUARTERS)
    sizes = np.array([(each.width, each.height) for each in pyramids]).reshape(-1, 2) @ [1, 1j]

    def back(points: Floats) -> Floats:
        centred = points @ np.array([1, 1j]) - sizes[found.photos, None] / 2
        placed = centred * (-1j) ** quarters[:, None] + sizes[photos * QUARTERS, None] / 2
        return np.stack([placed.real, placed.imag], axis=-1)

    corners = back(found.boxes.reshape(-1, 2, 2))
    boxes = np.hstack([corners.min(axis=1), corners.max(axis=1)])
    logits = _doubted(found, len(pyramids))[:, None]
    return Candidates(photos, boxes, logits, back(found.points)).best(SAME_FACE)


def _doubted(found: Candidates, views: int) -> Floats:
    """The logits, with scores halved in a turn that has no sure face while another turn has one.

    Four searches make four times the false faces, and a photo's true ones mostly lie one way.
    """
    logits = found.logits[:, -1]
    sure = np.bincount(found.photos[logits >= SURE], minlength=views).reshape(-1, QUARTERS) > 0
    doubted = (~sure & sure.any(axis=1, keepdims=True)).ravel()[found.photos]
    return np.where(doubted, -np.logaddexp(0, np.log(2) - logits), logits)
