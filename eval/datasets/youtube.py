"""Keypoint tables in CSV, and the 68-point frames of YouTube Faces."""

import re
from pathlib import Path

import numpy as np

from eval.datasets.common import falls_in, first_file, one_face, present
from eval.datasets.text import Row, rows
from eval.labels import Labelled

TEST_PERCENT = 18  # as in the published split


def read(data: Path, split: str, by_person: bool = False) -> list[Labelled]:
    """The "train" or "test" frames.

    The published split shows the same people on both sides; `by_person` keeps them apart.
    """
    if by_person:
        frames = read(data, "train") + read(data, "test")
        tested = {"train": False, "test": True}[split]
        return [frame for frame in frames if falls_in(person(frame), TEST_PERCENT) == tested]
    name = {"train": "training", "test": "test"}[split]
    return read_csv(first_file(data / f"youtube_faces/{name}_frames_keypoints.csv"))


def person(frame: Labelled) -> str:
    """The name in a file name such as Luis_Fonsi_21.jpg."""
    return frame.path.stem.rpartition("_")[0]


def read_csv(file: Path) -> list[Labelled]:
    """A row a face: its photo's name, then x and y of each point, counted from 0.

    The photos lie beside the file, in `images`, or in the folder that the file's first word names.
    """
    lines = rows(file)
    order = np.arange(len(lines[0].fields) - 1 if lines else 0)
    if lines and (len(order) == 0 or len(order) % 2):
        raise lines[0].error("a name and two columns a point")
    if lines and not Path(lines[0].fields[0]).suffix:
        order = order[_by_header(lines.pop(0))]
    named = [row.named(len(order)) for row in lines]
    folders = file.parent, file.parent / "images", file.parent / file.stem.partition("_")[0]
    folder = max(folders, key=lambda folder: sum((folder / name).is_file() for name, _ in named))
    return present((one_face(folder / name, values[order] + 0.5) for name, values in named), file)


def _by_header(header: Row) -> list[int]:
    """The columns as x, y, x, y...: by their headings, where those say which is which."""
    words = [re.findall("[a-z]+", heading.lower()) for heading in header.fields[1:]]
    xs, ys = ([column for column, found in enumerate(words) if axis in found] for axis in "xy")
    if not xs and not ys:
        return list(range(len(words)))
    if not len(xs) == len(ys) == len(words) / 2:
        raise header.error("an x and a y column a point, and no others after the name")
    return [column for pair in zip(xs, ys, strict=True) for column in pair]
