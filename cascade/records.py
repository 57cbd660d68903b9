"""Detections as text: a JSON line a photo or frame, or a CSV row a face.

This is a stored format. Later releases may add keys and columns, and must open what this one wrote.
"""

import codecs
import csv
import io
import json
import math
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Any

import numpy as np

from cascade.faces import Faces

_BOX = ("x1", "y1", "x2", "y2")
_OF_VIDEO = ("frame", "time", "last")
_POINT = re.compile(r"point\d+_[xy]")


@dataclass(frozen=True)
class Record:
    """The faces of a photo or of a video's frame.

    Attributes:
        width, height: as displayed; 0 where a file written by hand leaves them out.
        frame, time: a frame's number from 0 and its time in seconds; None for a photo.
        last: whether the frame ends its video.
    """

    path: str
    width: int
    height: int
    faces: Faces
    frame: int | None = None
    time: float | None = None
    last: bool = False


def to_json(record: Record) -> bytes:
    """One line of JSON."""
    line = json.dumps(_plain(record), ensure_ascii=False) + "\n"
    return line.encode(errors="backslashreplace")  # JSON's own escape, for a name not in UTF-8.


def to_csv(record: Record) -> bytes:
    """A header, then a row a face, or one row with empty cells if there is no face."""
    faces, plain = record.faces, _plain(record)
    points = [f"point{n}_{axis}" for n in range(faces.landmarks.shape[1]) for axis in "xy"]
    columns = ["path", "width", "height", "score", *_BOX, *points, *faces.attributes]
    columns += ["id", *_OF_VIDEO]
    if not re.match(r"[\w/.]", record.path):  # The same file, but no formula to a spreadsheet.
        plain["path"] = os.path.join(os.curdir, record.path)
    text = io.StringIO()
    text.write(",".join(columns) + "\n")
    table = csv.DictWriter(
        text, columns, extrasaction="ignore", dialect="unix", quoting=csv.QUOTE_NONNUMERIC
    )
    for face in plain["faces"]:
        numbers = chain(face["box"], *face["landmarks"])
        table.writerow(plain | face | dict(zip([*_BOX, *points], numbers, strict=True)))
    if not faces:
        table.writerow(plain)
    return text.getvalue().encode(errors="surrogateescape")


def read(path: str | os.PathLike[str]) -> Iterator[Record]:
    """The records of a JSON or CSV file, as `cascade detect` wrote it or as someone edited it.

    A face needs only its box. It then has a score of 1 and landmarks that are NaN.
    """
    with open(path, "rb") as file:
        wide = file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # PowerShell's `>`.
        encoding = "utf-16" if wide else "utf-8-sig"
        with io.TextIOWrapper(file, encoding, "surrogateescape", newline="") as text:
            yield from _parse(text, os.fspath(path))


def _parse(text: Iterable[str], name: str) -> Iterator[Record]:
    number = 0

    def counted() -> Iterator[str]:
        nonlocal number
        for line in text:
            number += 1
            yield line

    lines = counted()
    try:
        first = next((line for line in lines if line.strip()), "")
        values = _json_values if first.lstrip().startswith(("{", "[")) else _csv_values
        yield from map(_record, values(chain([first], lines)) if first else ())
    except KeyError as error:
        raise ValueError(f"{name}, near line {number}: {error} is missing") from error
    except (ValueError, TypeError, AttributeError, RecursionError, csv.Error) as error:
        raise ValueError(f"{name}, near line {number}: {getattr(error, 'msg', error)}") from error


def _plain(record: Record) -> dict[str, Any]:
    faces = record.faces
    columns = {
        "box": _rounded(faces.boxes, 2),
        "score": _rounded(faces.scores, 4),
        "landmarks": _rounded(faces.landmarks, 2),
        **{name: _rounded(column, 4) for name, column in faces.attributes.items()},
    }
    plain: dict[str, Any] = {"path": record.path, "width": record.width, "height": record.height}
    if record.frame is not None:
        columns["id"] = faces.ids.tolist()
        plain |= {"frame": record.frame, "time": record.time and round(record.time, 6)}
    if record.last:
        plain["last"] = True
    rows = zip(*columns.values(), strict=True)
    return plain | {"faces": [dict(zip(columns, row, strict=True)) for row in rows]}


def _rounded(column: np.ndarray, digits: int) -> list[Any]:
    return column.astype(float).round(digits).tolist()


def _json_values(lines: Iterable[str]) -> Iterator[Any]:
    """Objects on a line each, spread over many lines, or in one list."""
    decode, pending = json.JSONDecoder().raw_decode, ""
    for line in chain(lines, [""]):
        pending += line
        if line[:1].isspace():  # Inside a value: parsing at every such line would be quadratic.
            continue
        while pending := pending.lstrip():
            try:
                value, end = decode(pending)
            except json.JSONDecodeError as error:
                if line and error.pos >= len(pending.rstrip()):
                    break  # The value goes on.
                raise
            yield from value if isinstance(value, list) else [value]
            pending = pending[end:]


def _csv_values(lines: Iterator[str]) -> Iterator[dict[str, Any]]:
    header = [name.strip().lower() for name in next(csv.reader(lines))]
    if not {"path", *_BOX} <= set(header):
        raise ValueError("expected JSON, or comma-separated columns with path, x1, y1, x2 and y2")
    rows = (_csv_row(header, cells) for cells in csv.reader(lines))
    for _, group in groupby(filter(None, rows), lambda row: (row["path"], row.get("frame"))):
        same = list(group)
        faces = [_csv_face(row) for row in same if row.keys() & _BOX]
        yield same[0] | {"faces": faces, "last": same[0].get("last", "").lower() == "true"}


def _csv_row(header: list[str], cells: list[str]) -> dict[str, str]:
    if any(cells[len(header) :]):
        raise ValueError("more cells than columns: is a comma not quoted?")
    return {name: cell for name, cell in zip(header, cells, strict=False) if cell.strip()}


def _csv_face(row: dict[str, str]) -> dict[str, Any]:
    face: dict[str, Any] = {"box": [row[name] for name in _BOX], "landmarks": []}
    for name, cell in row.items():
        if _POINT.fullmatch(name):
            face["landmarks"].append(cell)
        elif name not in ("path", "width", "height", *_BOX, *_OF_VIDEO):
            face[name] = float(cell) if re.fullmatch(r"\s*-?[\d.]+\s*", cell) else cell
    return face


def _record(value: Any) -> Record:
    if not isinstance(value, dict) or not isinstance(value["path"], str):
        raise ValueError('expected an object with a "path" and "faces"')
    frame, time = value.get("frame"), value.get("time")
    return Record(
        value["path"],
        int(float(value.get("width", 0))),
        int(float(value.get("height", 0))),
        _faces(value["faces"]),
        None if frame is None else int(float(frame)),
        None if time is None else float(time),
        bool(value.get("last")),
    )


def _faces(faces: list[dict[str, Any]]) -> Faces:
    if not isinstance(faces, list) or not all(isinstance(face, dict) for face in faces):
        raise ValueError('expected "faces" like [{"box": [x1, y1, x2, y2]}]')
    if not faces:
        return Faces.empty()
    boxes = [np.array(face["box"], float) for face in faces]
    for box in boxes:
        if box.shape != (4,) or not np.isfinite(box).all() or (box[2:] < box[:2]).any():
            raise ValueError(f"a box is x1, y1, x2, y2 from the top left, got {box.tolist()}")
    points = [np.array(face.get("landmarks") or [], float).reshape(-1, 2) for face in faces]
    unknown = np.full((max(map(len, points)) or 5, 2), np.nan)
    numeric = (name for face in faces for name, v in face.items() if isinstance(v, int | float))
    names = [name for name in dict.fromkeys(numeric) if name not in ("score", "id")]
    return Faces(
        boxes,
        [face.get("score", 1) for face in faces],
        [each if len(each) == len(unknown) else unknown for each in points],
        {name: [face.get(name, math.nan) for face in faces] for name in names},
        [face.get("id", -1) for face in faces],
    )
