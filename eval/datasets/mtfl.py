"""MTFL (TCDCN's set), and Sun et al.'s lists of the same photos. One face a photo is labelled.

Attributes: `female`, `smile` and `glasses` are 0 or 1. `pose` runs from 0, a profile whose nose
points to the image's left, through 2, frontal, to 4, a profile that points to the image's right.
"""

from pathlib import Path

from eval.datasets.common import first_file, one_face, present
from eval.datasets.text import Row, rows
from eval.labels import Labelled

POSES = ("left profile", "left", "frontal", "right", "right profile")


def read(data: Path, split: str) -> list[Labelled]:
    """The "train" faces, or the "test" faces from AFLW, with five points and no boxes."""
    file = first_file(data / "mtfl" / {"train": "training.txt", "test": "testing.txt"}[split])
    return present(map(_with_attributes, rows(file)), file)


def read_sun(data: Path, split: str) -> list[Labelled]:
    """Sun et al.'s "train" or "val" faces, with five points and a face detector's box."""
    name = {"train": "trainImageList.txt", "val": "testImageList.txt"}[split]
    file = first_file(data / "mtfl" / name)
    return present(map(_with_box, rows(file)), file)


def _with_attributes(row: Row) -> Labelled:
    name, values = row.named(14)
    gender, smile, glasses, pose = map(int, values[10:])
    return one_face(
        row.file.parent / name,
        values[:10].reshape(2, 5).T - 0.5,  # five x, then five y, counted from 1
        pose=pose - 1,
        female=gender == 2,
        smile=smile == 1,
        glasses=glasses == 1,
    )


def _with_box(row: Row) -> Labelled:
    name, values = row.named(14)
    values += 0.5  # counted from 0
    left, right, top, bottom = values[:4]
    return one_face(row.file.parent / name, values[4:], [left, top, right, bottom])
