"""Label files as rows of fields, with errors that name the file and the line."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray


class LabelError(ValueError):
    """A label file cannot be read."""


@dataclass(frozen=True)
class Row:
    """The fields of one line."""

    file: Path
    line: int
    fields: list[str]

    def error(self, expected: str) -> LabelError:
        found = " ".join(self.fields)
        return LabelError(f"{self.file}, line {self.line}: expected {expected}, got {found!r:.90}")

    def numbers(self, count: int, start: int = 0) -> NDArray[np.float64]:
        """The fields from `start` on, which must be `count` finite numbers."""
        try:
            values = np.array(self.fields[start:], float)
        except ValueError:
            values = np.array([np.nan])
        if len(values) != count or not np.isfinite(values).all():
            raise self.error(f"{'a name and ' * bool(start)}{count} numbers")
        return values

    def count(self, meaning: str) -> int:
        """The line's only field, a whole number."""
        if len(self.fields) != 1 or not self.fields[0].isdecimal():
            raise self.error(meaning)
        return int(self.fields[0])

    def named(self, count: int) -> tuple[str, NDArray[np.float64]]:
        """A file name with forward slashes, and the `count` numbers after it."""
        return self.fields[0].replace("\\", "/"), self.numbers(count, start=1)


def rows(file: Path) -> list[Row]:
    """The lines that are not blank, split into cells in a `.csv` file and at spaces in others."""
    try:
        lines = file.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise LabelError(f"{file} is not UTF-8 text: save it as UTF-8") from None
    split = _cells(lines) if file.suffix.lower() == ".csv" else map(str.split, lines)
    return [Row(file, line, fields) for line, fields in enumerate(split, 1) if fields]


def _cells(lines: list[str]) -> Iterator[list[str]]:
    """As spreadsheets save them: where the comma is the decimal mark, semicolons separate."""
    separator = max(";\t,", key=lambda mark: sum(mark in line for line in lines))
    for raw in csv.reader(lines, delimiter=separator):
        cells = [cell.strip() for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        yield (
            [re.sub(r"^(-?\d+),(\d+)$", r"\1.\2", c) for c in cells] if separator == ";" else cells
        )


def counted(lines: list[Row], columns: int) -> Iterator[tuple[str, NDArray[np.float64]]]:
    """Each name and its (N, columns) table, from blocks of a name, a count N, and N rows."""
    rest = iter(lines)
    for heading in rest:
        name, second = " ".join(heading.fields).replace("\\", "/"), next(rest, heading)
        count = second.count(f"the number of faces in {name}")
        table = [row.numbers(columns) for row in islice(rest, min(count, len(lines)))]
        if len(table) < count:
            raise second.error(f"as many faces as the {len(table)} that end the file")
        yield name, np.reshape(table, (-1, columns))


def xml(file: Path) -> ElementTree.Element:
    """The root of an XML file."""
    try:
        return ElementTree.parse(file).getroot()
    except ElementTree.ParseError as error:
        raise LabelError(f"{file} is not well-formed XML: {error}") from None
