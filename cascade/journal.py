"""A file of records that grows as a run goes, and from which a later run resumes."""

import codecs
import json
import math
import mmap
import os
import sys
from contextlib import suppress
from pathlib import Path

from cascade import records


class Journal:
    """Appends whole records to `path`, or to standard output, and never one that is there."""

    def __init__(self, path: Path | None, *, csv: bool) -> None:
        self.encode = records.to_csv if csv else records.to_json
        self._path, self._csv = path, csv
        self._header = b""
        self._frames: dict[str, float] = {}  # How many of each file's are here; infinite if all.
        if path and path.is_file() and path.stat().st_size:
            self._resume(path)
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
        self._file = open(path, "ab", buffering=0) if path else sys.stdout.buffer  # noqa: SIM115

    def done(self, source: str, frame: float = sys.maxsize) -> bool:
        """Whether an earlier run recorded this frame or, by default, all of the file."""
        return frame < self._frames.get(os.path.abspath(source), 0)

    def write(self, text: bytes) -> None:
        """Add what `encode` made of one record: all of it or, on a full disk, none."""
        if self._csv:
            header, rows = text.split(b"\n", 1)
            if self._header not in (b"", header):
                raise ValueError(f"{self._path} has other columns: choose another file")
            text, self._header = rows if self._header else text, header
        written = 0
        try:
            while written < len(text):
                written += self._file.write(text[written:])
            self._file.flush()
        except OSError as error:
            if self._path and written:
                self._file.truncate(self._file.tell() - written)
            raise OSError(error.errno, error.strerror, self._path or "standard output") from None

    def close(self) -> None:
        if self._path:
            self._file.close()

    def _resume(self, path: Path) -> None:
        with open(path, "r+b") as file:
            first = file.read(1 << 16).removeprefix(codecs.BOM_UTF8).lstrip()
            first = first.partition(b"\n")[0].strip()
            if not (_starts_like(first, b"path,width,height,") if self._csv else first[:1] == b"{"):
                kind = "CSV" if self._csv else "JSON lines"
                raise ValueError(f"{path} is not {kind} from cascade detect: choose another file")
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
                end = _whole_csv(text, first) if self._csv else _whole_json(text)
                cut, ended = end < len(text), text[end - 1 : end] in (b"", b"\n")
            if cut:
                file.truncate(end)
            for record in records.read(path):
                whole = record.frame is None or record.last
                frames = math.inf if whole else (record.frame or 0) + 1
                self._frames[os.path.abspath(record.path)] = frames
            if not ended:
                file.seek(end)
                file.write(b"\n")
        self._header = first if end else b""


def _starts_like(text: bytes, start: bytes) -> bool:
    return start.startswith(text[: len(start)])


def _whole_json(text: mmap.mmap) -> int:
    """The length without a last line that a crash cut short."""
    start = text.rfind(b"\n") + 1
    with suppress(ValueError):
        json.loads(text[start:])
        return len(text)
    return start if _starts_like(text[start:], b'{"path": ') else len(text)


def _whole_csv(text: mmap.mmap, header: bytes) -> int:
    """The same; the file named just before a cut row goes too, for that row may be one of its."""
    end = text.rfind(b"\n") + 1
    last = text[end:]
    whole = end and last.count(b",") >= header.count(b",") and last.count(b'"') % 2 == 0
    if whole or not last:
        return len(text)
    path = None
    while end and (start := text.rfind(b"\n", 0, end - 1) + 1):
        cell = text[start:end].rsplit(b",", header.count(b","))[0]
        if path not in (None, cell):
            break
        path, end = cell, start
    return end
