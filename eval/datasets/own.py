"""A user's own landmarks, in any of the formats of the public sets."""

from pathlib import Path

from eval.datasets.common import first_file, present, with_photos
from eval.datasets.dlib_xml import read_xml
from eval.datasets.ibug import read_pts
from eval.datasets.imm import read_asf
from eval.datasets.text import LabelError
from eval.datasets.youtube import read_csv
from eval.labels import Labelled

ONE_A_FACE = {".pts": read_pts, ".asf": read_asf}


def read_any(path: Path) -> list[Labelled]:
    """dlib's `.xml`, a keypoint `.csv`, COFW's `.mat`, or a folder of `.pts` or `.asf` files."""
    suffix = first_file(path).suffix.lower()
    if path.is_dir() or suffix in ONE_A_FACE:
        return _one_a_face(path)
    if suffix == ".xml":
        return read_xml(path)
    if suffix == ".csv":
        return read_csv(path)
    if suffix == ".mat":
        from eval.datasets.cofw import read_mat  # h5py is needed for this format alone

        return read_mat(path)
    raise LabelError(f"{path}: expected .xml, .csv or .mat, or a folder of .pts or .asf files")


def _one_a_face(path: Path) -> list[Labelled]:
    within = sorted(path.rglob("[!.]*")) if path.is_dir() else [path]
    files = [file for file in within if file.suffix.lower() in ONE_A_FACE]
    if not files:
        raise LabelError(f"{path} holds no .pts or .asf file: for .xml or .csv, name the file")
    named = (ONE_A_FACE[file.suffix.lower()](file, photo) for file, photo in with_photos(files))
    photos = present(named, path)
    examples = {photo.landmarks.shape[1]: photo.path.name for photo in photos}
    if len(examples) > 1:
        counts = ", ".join(f"{name} has {count}" for count, name in examples.items())
        raise LabelError(f"{path}: every face needs the same number of points, but {counts}")
    return photos
