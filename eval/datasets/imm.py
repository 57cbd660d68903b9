"""`.asf` shape files, and the IMM set: 58 points on six photos each of 40 people."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from cascade.images import load
from eval.datasets.common import first_file, one_face, present, with_photos
from eval.datasets.text import LabelError, rows
from eval.labels import Labelled
from eval.landmarks import face_boxes

PEOPLE = {"train": range(1, 33), "val": range(33, 41)}
NOSE_TIP = 52


def read(data: Path, split: str) -> list[Labelled]:
    """The "train" photos, of the first 32 people, or the "val" photos, of the other 8."""
    folder = first_file(data / "imm")
    files = [file for number in PEOPLE[split] for file in sorted(folder.glob(f"{number:02}-*.asf"))]
    return present((read_asf(*pair) for pair in with_photos(files)), folder)


def nose_tips(photos: list[Labelled]) -> list[Labelled]:
    """The photos with that one point, and a box around the others."""
    return [replace(p, boxes=face_boxes(p), landmarks=p.landmarks[:, [NOSE_TIP]]) for p in photos]


def read_asf(file: Path, photo: Path) -> Labelled:
    """A count K, then K rows whose third and fourth fields are x and y as shares of the photo."""
    lines = [row for row in rows(file) if not row.fields[0].startswith("#")]
    if not lines:
        raise LabelError(f"{file} holds no points")
    count = lines[0].count("the number of points")
    shares = [row.numbers(max(7, len(row.fields)))[2:4] for row in lines[1 : count + 1]]
    if not shares or len(shares) < count:
        raise lines[0].error(f"as many points as the {len(shares)} that follow")
    if not photo.is_file():
        return one_face(photo, np.full((count, 2), np.nan))
    image = load(photo, reduction=max)  # only its size as displayed is wanted
    return one_face(photo, np.multiply(shares, (image.width, image.height)))
