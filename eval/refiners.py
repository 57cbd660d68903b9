"""Refiners compared on the same detections, which are made once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cascade import Detector, models
from cascade.faces import Faces
from cascade.landmarks import Landmarker, Name
from cascade.runner import Runner
from cascade.stages import Candidates
from eval.detectors import images
from eval.labels import Labelled
from tcdcn.pyramid import Pyramid


@dataclass(frozen=True)
class Start:
    """A photo, and the faces that a cascade found in it, with O-Net's points."""

    pyramid: Pyramid
    faces: Faces


def starts(photos: Sequence[Labelled], model: Name = "cascade") -> Iterator[Start]:
    """What a refiner is handed for each photo."""
    detector = Detector(model=model, refiner=None, threads=1)
    return (Start(Pyramid(pixels), detector(pixels)) for pixels in images(photos, "detecting"))


def pooled(begun: Sequence[Start]) -> tuple[Candidates, list[Pyramid]]:
    """The faces of several photos, as a `Landmarker` takes them."""
    photos = np.repeat(np.arange(len(begun)), [len(start.faces) for start in begun])
    boxes = np.concatenate([start.faces.boxes for start in begun])
    points = np.concatenate([start.faces.landmarks for start in begun]).astype(np.float64)
    found = Candidates(photos, boxes, np.zeros((len(photos), 1)), points)
    return found, [start.pyramid for start in begun]


def landmarker(refiner: Name | None, device: str = "cpu") -> Landmarker:
    """A shipped refiner or a folder's, on one thread."""
    return Landmarker(refiner, 5, False, Runner(models.SHIPPED, device=device))


def refined(place: Landmarker, begun: Sequence[Start]) -> list[Faces]:
    """The faces of each photo, as a `Detector` with that refiner returns them."""
    found, pyramids = pooled(begun)
    points = place(found, pyramids).points
    return [
        Faces(start.faces.boxes, start.faces.scores, points[found.photos == number])
        for number, start in enumerate(begun)
    ]
