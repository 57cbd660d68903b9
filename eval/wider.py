"""WIDER FACE's validation benchmark: its three curves, and its result files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cascade.faces import Faces
from eval.datasets import wider
from eval.datasets.common import corners, first_file
from eval.datasets.text import LabelError, counted, rows
from eval.labels import Labelled
from eval.precision import Curve, match


def curves(data: Path, photos: Sequence[Labelled], found: Sequence[Faces]) -> dict[str, Curve]:
    """Precision and recall on the easy, medium and hard faces of the validation photos."""
    matches = match(photos, found)
    subsets = wider.subsets(data, photos)
    return {subset: matches.curve(np.concatenate(masks)) for subset, masks in subsets.items()}


def result_block(name: str, faces: Faces) -> str:
    """The name, the count, and a line a face: left, top, width, height, score. FDDB's is alike."""
    lines = (
        f"{x1:.2f} {y1:.2f} {x2 - x1:.2f} {y2 - y1:.2f} {score:.6f}\n"
        for (x1, y1, x2, y2), score in zip(faces.boxes, faces.scores, strict=True)
    )
    return f"{name}\n{len(faces)}\n{''.join(lines)}"


def write_results(folder: Path, photos: Sequence[Labelled], found: Sequence[Faces]) -> None:
    """One file a photo, as the official tools read them."""
    for photo, faces in zip(photos, found, strict=True):
        file = _result_file(folder, photo)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(result_block(photo.path.stem, faces), "utf-8")


def read_results(folder: Path, photos: Sequence[Labelled]) -> list[Faces]:
    """The boxes and scores in any detector's result files."""
    found = []
    for photo in photos:
        file = first_file(_result_file(folder, photo))
        tables = [table for _, table in counted(rows(file), 5)]
        if len(tables) != 1:
            raise LabelError(f"{file}: expected the results of one photo, got {len(tables)}")
        [table] = tables
        found.append(Faces(corners(table[:, :4]), table[:, 4], np.empty((len(table), 0, 2))))
    return found


def _result_file(folder: Path, photo: Labelled) -> Path:
    return folder / photo.path.parent.name / f"{photo.path.stem}.txt"
