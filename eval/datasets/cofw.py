"""COFW: a box and 29 points a face. The attribute `occluded_k` is 1 where point k is covered."""

from pathlib import Path

import h5py
from PIL import Image

from cascade.outputs import atomic
from eval.datasets.common import corners, first_file, one_face, present
from eval.datasets.text import LabelError
from eval.labels import Labelled


def read(data: Path, split: str) -> list[Labelled]:
    """The "train" or "test" faces."""
    choices = (data / f"cofw/COFW_{split}{kind}.mat" for kind in ("_color", ""))
    return read_mat(first_file(*choices))


def read_mat(file: Path) -> list[Labelled]:
    """The photos lie inside the file, so the first call unpacks them into a folder of its name."""
    if not h5py.is_hdf5(file):
        raise LabelError(f"{file} is not a MATLAB 7.3 file, as COFW's are")
    photos = []
    with h5py.File(file) as mat:
        keys = [name + ("Tr" if "IsTr" in mat else "T") for name in ("Is", "bboxes", "phis")]
        if not set(keys) <= set(mat):
            raise LabelError(f"{file}: expected {keys}, got {list(mat)}")
        images, boxes, shapes = (mat[key][()].T for key in keys)  # MATLAB's axes run backwards
        for number, (image, box, shape) in enumerate(zip(images.flat, boxes, shapes, strict=True)):
            path = file.with_suffix("") / f"{number:04}.png"
            if not path.exists() or path.stat().st_mtime < file.stat().st_mtime:
                path.parent.mkdir(exist_ok=True)
                with atomic(path) as png:
                    Image.fromarray(mat[image][()].T).save(png, "PNG")
            columns = shape.reshape(3, -1)  # x, y and occlusion; counted from 1
            covered = {f"occluded_{point}": int(flag) for point, flag in enumerate(columns[2])}
            photos.append(one_face(path, columns[:2].T - 0.5, corners(box) - 1, **covered))
    return present(photos, file)
