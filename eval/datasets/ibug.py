"""iBUG's `.pts` files, and the 68-point sets 300-W and 300W-LP. One face a file, with no box."""

from pathlib import Path

import numpy as np
from scipy.io import loadmat

from eval.datasets.common import first_file, one_face, present, with_photos
from eval.datasets.text import LabelError, rows
from eval.labels import Labelled

SPLITS = {
    "train": ("afw", "helen/trainset", "lfpw/trainset", "helen_trainset_256"),
    "common": ("helen/testset", "lfpw/testset"),
    "challenging": ("ibug",),
    "afw": ("afw",),
}


def read(data: Path, split: str) -> list[Labelled]:
    """A split of 300-W, from those of its folders that are there. "afw" is part of "train"."""
    folders = [data / "300w" / name for name in SPLITS[split]]
    files = [file for folder in folders for file in sorted(folder.glob("*.pts"))]
    return present((read_pts(*pair) for pair in with_photos(files)), data / "300w")


def read_profiles(data: Path) -> list[Labelled]:
    """300W-LP's synthetic turns of 300-W's faces, with the jaw line on the visible outline."""
    folder = first_file(data / "300w_lp/landmarks")
    photos = (
        one_face(
            data / "300w_lp" / file.parent.name / file.name.replace("_pts.mat", ".jpg"),
            loadmat(file)["pts_2d"] - 0.5,
        )
        for file in sorted(folder.glob("*/*_pts.mat"))
    )
    return present(photos, folder)


def read_pts(file: Path, photo: Path) -> Labelled:
    """A line "n_points: K", then K lines of x and y between braces, counted from 1."""
    lines = [row for row in rows(file) if row.fields not in (["{"], ["}"])]
    texts = ["".join(row.fields).lower() for row in lines]
    points = [row.numbers(2) for row, text in zip(lines, texts, strict=True) if ":" not in text]
    if not points:
        raise LabelError(f"{file} holds no points")
    if f"n_points:{len(points)}" not in texts:
        raise LabelError(f"{file} has {len(points)} points but no line 'n_points: {len(points)}'")
    return one_face(photo, np.array(points) - 0.5)
