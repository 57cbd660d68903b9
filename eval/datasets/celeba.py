"""CelebA: five points, the attributes `female`, `smile` and `glasses`, and in the wild a box."""

from itertools import dropwhile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from eval.datasets.common import corners, first_file, one_face, present
from eval.datasets.text import rows
from eval.labels import Labelled

POINTS = [
    f"{point}_{axis}"
    for point in ("lefteye", "righteye", "nose", "leftmouth", "rightmouth")
    for axis in "xy"
]
ATTRIBUTES = {"female": ("male", -1), "smile": ("smiling", 1), "glasses": ("eyeglasses", 1)}


def read(data: Path, aligned: bool = True) -> list[Labelled]:
    """The aligned 178 x 218 crops, or the photos in the wild. Each list is `.txt` or `.csv`."""
    folder = data / "celeba"
    images = folder / ("img_align_celeba" if aligned else "img_celeba")
    file = _list(folder, "landmarks_align" if aligned else "landmarks")
    boxes = {} if aligned else _table(_list(folder, "bbox"), ["x_1", "y_1", "width", "height"])
    columns = [column for column, _ in ATTRIBUTES.values()]
    known = _table(_list(folder, "attr"), columns) if any(folder.glob("list_attr_celeba.*")) else {}

    def labelled(name: str, points: NDArray[np.float64]) -> Labelled:
        attributes = {
            attribute: int(known[name][column] == yes) if name in known else -1
            for column, (attribute, (_, yes)) in enumerate(ATTRIBUTES.items())
        }
        box = corners(boxes.get(name, [np.nan] * 4))
        return one_face(images / name, points + 0.5, box, **attributes)

    return present((labelled(*entry) for entry in _table(file, POINTS).items()), file)


def _list(folder: Path, kind: str) -> Path:
    return first_file(*(folder / f"list_{kind}_celeba.{suffix}" for suffix in ("txt", "csv")))


def _table(file: Path, columns: list[str]) -> dict[str, NDArray[np.float64]]:
    """The named columns of each photo. The count line and the heading of the names are optional."""
    lines = list(dropwhile(lambda row: len(row.fields) == 1, rows(file)))
    if not lines:
        return {}
    header = [field.lower() for field in lines[0].fields if field.lower() != "image_id"]
    if not set(columns) <= set(header):
        raise lines[0].error(f"a header with {', '.join(columns)}")
    wanted = [header.index(column) for column in columns]
    named = (row.named(len(header)) for row in lines[1:])
    return {name: values[wanted] for name, values in named}
