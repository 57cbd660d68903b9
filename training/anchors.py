"""Gives labelled faces the box and five points that a detector will hand to their refiner."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

import cascade
from cascade import boxes, images
from cascade.faces import Faces
from eval.datasets.common import ASIDE_PERCENT, falls_in
from eval.labels import Labelled
from tcdcn.geometry import Floats
from training.pack import CloseUp

log = logging.getLogger(__name__)

REACH = 0.65  # from a box's centre to that of its points, in box heights: an ear's would pass
AMPLE = 64  # pixels across its points at which a face is easily found


def anchored(photos: Sequence[Labelled], sharpest: float) -> Iterator[CloseUp]:
    """Each labelled face that the default detector finds, with its five points before its own.

    Nothing is assumed of the own points: they may be a whole outline, the lips, or a nose's tip.
    The faces of the set-aside photos are `ignored`.
    """
    detector = cascade.Detector(threads=1, threshold=0.3)
    labelled = found = 0
    for photo in photos:
        faces = photo.landmarks[~photo.ignored & ~np.isnan(photo.landmarks).all(axis=(1, 2))]
        if not len(faces):
            continue
        spare = min(map(_extent, faces)) / AMPLE
        image = images.load(photo.path, reduction=lambda width, height: spare)  # noqa: B023
        seen, scale = detector(image.pixels), image.reduction
        aside = np.array([falls_in(photo.path.name, ASIDE_PERCENT)])
        for points in faces:
            labelled += 1
            if (row := _owner(points / scale, seen)) is not None:
                found += 1
                both = np.vstack([seen.landmarks[row] * scale, points])
                yield CloseUp(
                    photo.path, seen.boxes[[row]] * scale, both[None], aside, {}, sharpest
                )
    if found < max(labelled / 2, 1):
        raise ValueError(
            f"only {found} of {labelled} labelled faces lie where the detector finds one: "
            "are the points in the pixels of these photos, x before y?"
        )
    log.info("the detector finds %d of the %d labelled faces", found, labelled)


def _owner(points: Floats, seen: Faces) -> int | None:
    heights = boxes.longer_sides(seen.boxes)
    apart = np.linalg.norm(boxes.centres(seen.boxes) - np.nanmean(points, axis=0), axis=1) / heights
    fitting = np.flatnonzero((apart < REACH) & (heights > _extent(points) / 3))
    return int(fitting[apart[fitting].argmin()]) if len(fitting) else None


def _extent(points: Floats) -> float:
    return float((np.nanmax(points, axis=0) - np.nanmin(points, axis=0)).max())
