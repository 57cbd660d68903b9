"""WIDER FACE, with RetinaFace's five points on its training faces.

Attributes: `blur` (clear, normal, heavy), `occlusion` (none, partial, heavy), `pose` (typical,
atypical) and `illumination` (normal, extreme), each counted from 0.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat

from eval.datasets.common import corners, first_file, present, set_aside
from eval.datasets.text import Row, counted, rows
from eval.labels import Labelled

__all__ = ["SUBSETS", "of_event", "read", "set_aside", "subsets"]

SUBSETS = ("easy", "medium", "hard")
FLAGS = ("blur", "expression", "illumination", "invalid", "occlusion", "pose")  # in file order
ATTRIBUTES = ("blur", "occlusion", "pose", "illumination")


def read(data: Path, split: str) -> list[Labelled]:
    """The "train" or "val" photos, or those of "train" that `set_aside` puts "aside".

    Invalid faces and boxes without area are `ignored`.
    """
    if split == "aside":
        return set_aside(read(data, "train"))[1]
    images = data / f"wider/WIDER_{split}/images"
    stem = data / f"wider/wider_face_split/wider_face_{split}"
    points = data / f"wider/retinaface/{split}/label.txt"
    file = first_file(Path(f"{stem}.mat"), Path(f"{stem}_bbx_gt.txt"), points)
    if file == points:
        return present(_retinaface(file, images), file)
    photos = present((_matlab if file.suffix == ".mat" else _text)(file, images), file)
    if not points.exists():
        return photos
    marked = {photo.path: photo for photo in _retinaface(points, images)}
    return [_with_points(photo, marked.get(photo.path, photo)) for photo in photos]


def of_event(photos: Sequence[Labelled], event: str) -> list[Labelled]:
    """The photos of one event, named as its folder is, with or without the number."""
    events = [photo.path.parent.name.rpartition("--")[2] for photo in photos]
    if (name := event.rpartition("--")[2]) not in events:
        raise ValueError(f"the events here are {', '.join(sorted(set(events)))}; got {event!r}")
    return [photo for photo, each in zip(photos, events, strict=True) if each == name]


def subsets(data: Path, photos: Sequence[Labelled]) -> dict[str, list[NDArray[np.bool_]]]:
    """For easy, medium and hard: an (N,) mask a validation photo, of the faces that count."""
    masks = {}
    for subset in SUBSETS:
        file = first_file(data / f"wider/eval_tools/ground_truth/wider_{subset}_val.mat")
        listed = {Path(name).name: cells["gt_list"] for name, cells in _cells(file)}
        masks[subset] = [
            np.isin(np.arange(len(photo.boxes)) + 1, listed[photo.path.name]) for photo in photos
        ]
    return masks


def _labelled(path: Path, xywh: NDArray[Any], flags: Mapping[str, NDArray[Any]]) -> Labelled:
    boxes = corners(xywh)
    boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2])  # a few sides are negative
    unknown = np.full(len(boxes), -1)
    return Labelled(
        path,
        boxes,
        np.full((len(boxes), 5, 2), np.nan, np.float32),
        (flags.get("invalid", unknown) == 1) | (boxes[:, 2:] <= boxes[:, :2]).any(axis=1),
        {name: flags.get(name, unknown).astype(np.int64) for name in ATTRIBUTES},
    )


def _cells(file: Path) -> Iterator[tuple[str, dict[str, NDArray[Any]]]]:
    """Each photo's name and its entry in every list of a `.mat` file, which nests them by event."""
    lists = {key: value[:, 0] for key, value in loadmat(file).items() if key.endswith("_list")}
    for event, (folder,) in enumerate(lists.pop("event_list")):
        for entry in zip(*(column[event][:, 0] for column in lists.values()), strict=True):
            cells = dict(zip(lists, entry, strict=True))
            yield f"{folder}/{cells['file_list'][0]}.jpg", cells


def _matlab(file: Path, images: Path) -> Iterator[Labelled]:
    for name, cells in _cells(file):
        flags = {flag: cells[f"{flag}_label_list"].ravel() for flag in FLAGS}
        yield _labelled(images / name, cells["face_bbx_list"], flags)


def _text(file: Path, images: Path) -> Iterator[Labelled]:
    lines = rows(file)
    fillers = {
        row.line
        for count, row in pairwise(lines)
        if count.fields == ["0"] and len(row.fields) == 10
    }
    lines = [row for row in lines if row.line not in fillers]  # a row of zeros follows the count 0
    for name, table in counted(lines, 10):
        yield _labelled(images / name, table[:, :4], dict(zip(FLAGS, table[:, 4:].T, strict=True)))


def _retinaface(file: Path, images: Path) -> Iterator[Labelled]:
    """After "# name", a row a face: the box, then perhaps five of (x, y, flag) and a score."""
    groups: list[tuple[str, list[Row]]] = []
    for row in rows(file):
        if row.fields[0] == "#":
            groups.append((" ".join(row.fields[1:]), []))
        elif groups:
            groups[-1][1].append(row)
        else:
            raise row.error("'#' and a file name")
    for name, faces in groups:
        table = np.full((len(faces), 20), -1.0)
        for values, row in zip(table, faces, strict=True):
            count = 4 if len(row.fields) == 4 else 20
            values[:count] = row.numbers(count)
        marks = table[:, 4:19].reshape(-1, 5, 3)
        photo = _labelled(images / name, table[:, :4], {})
        marked = (marks[..., 2] >= 0).all(axis=1)
        photo.landmarks[marked] = marks[marked, :, :2]
        yield photo


def _with_points(photo: Labelled, marked: Labelled) -> Labelled:
    """`photo` with the points of those faces of `marked` that have the same box, to a pixel."""
    ours, theirs = np.nonzero((np.abs(photo.boxes[:, None] - marked.boxes) <= 1).all(axis=2))
    landmarks = photo.landmarks.copy()
    landmarks[ours] = marked.landmarks[theirs]
    return replace(photo, landmarks=landmarks)
