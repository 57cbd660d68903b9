"""Keypoint tables in CSV, and the 68-point frames of YouTube Faces."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from cascade.inputs import PHOTOS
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
    if lines and not any(map(_is_photo, lines[0].fields)):
        lines = _by_header(lines[0], lines[1:])
    count = len(lines[0].fields) - 1 if lines else 0
    if lines and (count == 0 or count % 2):
        raise lines[0].error("a name and two numbers a point")
    named = [row.named(count) for row in lines]
    folders = file.parent, file.parent / "images", file.parent / file.stem.partition("_")[0]
    folder = max(folders, key=lambda folder: sum((folder / name).is_file() for name, _ in named))
    return present((one_face(folder / name, values + 0.5) for name, values in named), file)


def _is_photo(name: str) -> bool:
    return Path(name).suffix.lower() in PHOTOS


def _by_header(header: Row, lines: list[Row]) -> list[Row]:
    """The rows as name, x, y, x, y...: picked by heading, where those are like x0 or nose_y."""
    points: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for column, heading in enumerate(header.fields):
        parts = re.fullmatch(r"(.*?)(?<![a-z])([xy])(?![a-z])(.*)", heading.lower())
        if parts and points[parts[1] + parts[3]].setdefault(parts[2], column) != column:
            raise header.error(f"one column named {heading}")
    if any(len(axes) != 2 for axes in points.values()):
        raise header.error("an x and a y column for every point")
    if not points:
        return lines
    columns = [axes[axis] for axes in points.values() for axis in "xy"]
    picked = []
    for row in lines:
        names = list(filter(_is_photo, row.fields))
        if not names or not max(columns) < len(row.fields) <= len(header.fields):
            raise row.error(f"a photo's name among {len(header.fields)} cells")
        picked.append(replace(row, fields=[names[0], *(row.fields[c] for c in columns)]))
    return picked
