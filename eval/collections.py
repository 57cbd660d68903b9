"""Files rather than arrays: a phone's JPEG, a folder on two cores, and memory over a long run."""

import sys
from collections.abc import Callable, Sequence
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import cv2
import numpy as np
import typer
from PIL import Image, ImageOps

from cascade import Detector
from cascade.images import read
from eval.commands.options import OUT, Data, Out, Repeats, place, publish
from eval.datasets import wider
from eval.detectors import build
from eval.features import CASCADE
from eval.timing import Cost, interleaved, median, process_cost

MAP_SCRIPT = """
import glob, sys, cascade, cv2
folder, threads = sys.argv[1], int(sys.argv[2])
cv2.setNumThreads(threads)
for faces in cascade.Detector(threads=threads).map(glob.iglob(folder + "/*")):
    pass
"""


def collections(
    data: Data,
    large: Annotated[int, typer.Option(min=1, help="12-megapixel JPEGs to time.")] = 20,
    folder: Annotated[int, typer.Option(min=2, help="Photos in the timed folder.")] = 1000,
    long: Annotated[int, typer.Option(min=20, help="Photos in the longer memory run.")] = 20000,
    repeats: Repeats = 3,
    out: Out = OUT,
) -> None:
    """A 12-megapixel JPEG against YuNet-n, two cores against one, and memory against length."""
    cv2.setNumThreads(1)
    photos = [photo.path for photo in wider.read(data, "val")]
    with TemporaryDirectory() as scratch:
        _large(_spread(photos, large), data, Path(scratch), out)
        _cores(_spread(photos, folder), repeats, Path(scratch, "cores"), out)
        _memory(_spread(photos, 200), long, Path(scratch, "memory"), out)


def _large(photos: Sequence[Path], data: Path, scratch: Path, out: Path) -> None:
    files, random = [scratch / f"{n}.jpg" for n in range(len(photos))], np.random.default_rng(0)
    for photo, file in zip(photos, files, strict=True):
        pixels = np.asarray(ImageOps.fit(Image.fromarray(read(photo)), (4000, 3000)))
        # An enlarged photo is smooth, and would decode faster than a sensor's.
        grain = random.integers(0, 12, pixels.shape[:2], np.uint8)
        Image.fromarray(cv2.add(pixels, np.dstack([grain] * 3))).save(file, quality=90)
    yunet = build("yunet-n", data)
    calls: dict[str, Callable[[Path], object]] = {
        "cascade": Detector(threads=1),
        "decoding, then yunet-n": lambda file: yunet(read(file)),
    }
    times = interleaved(calls, files)
    rows = {
        name: {"ms": f"{time.wall:.1f}", "relative": f"{time.wall / times['cascade'].wall:.1f}"}
        for name, time in times.items()
    }
    megabytes = np.mean([file.stat().st_size for file in files]) / 1e6
    title = (
        f"File to faces on one thread: {len(files)} JPEGs of 4000 x 3000, {megabytes:.1f} MB each"
    )
    publish(place(out, "large-jpeg"), title, "detector", rows)


def _cores(photos: Sequence[Path], repeats: int, folder: Path, out: Path) -> None:
    folder.mkdir()
    for number, photo in enumerate(photos):
        (folder / f"{number}.jpg").write_bytes(photo.read_bytes())
    rows = {}
    for name, command in _commands(folder).items():
        runs = [[process_cost([*command, threads]) for threads in (1, 2)] for _ in range(repeats)]
        one, two = (median(column).seconds for column in zip(*runs, strict=True))
        rows[name] = {"one, s": f"{one:.1f}", "two, s": f"{two:.1f}", "gain": f"{one / two:.2f}"}
    title = f"A whole process on {len(photos)} photos, on one core and two; median of {repeats}"
    publish(place(out, "cores"), title, "", rows)


def _memory(photos: Sequence[Path], count: int, folder: Path, out: Path) -> None:
    folder.mkdir()
    pictures = cycle([cv2.resize(read(photo), (640, 480)) for photo in photos])
    sizes = np.random.default_rng(0).integers(100, 640, (count, 2)).tolist()
    costs: dict[str, list[Cost]] = {name: [] for name in _commands(folder)}
    for number, size in enumerate(sizes, 1):
        Image.fromarray(cv2.resize(next(pictures), size)).save(folder / f"{number}.jpg")
        if number in (count // 10, count):
            for name, command in _commands(folder).items():
                costs[name].append(process_cost([*command, 2]))
    rows = {
        name: {
            f"{count // 10} photos": f"{few.megabytes:.0f}",
            f"{count} photos": f"{many.megabytes:.0f}",
            "growth": f"{many.megabytes / few.megabytes - 1:.1%}",
        }
        for name, (few, many) in costs.items()
    }
    title = "Peak MB of the largest process, on two cores and photos of 100 to 640 pixels a side"
    publish(place(out, "memory"), title, "", rows)


def _commands(folder: Path) -> dict[str, list[object]]:
    """Each lacks only its number of threads."""
    return {
        "cascade detect": [*CASCADE, "detect", folder, "--threads"],
        "Detector.map": [sys.executable, "-c", MAP_SCRIPT, folder],
    }


def _spread(photos: Sequence[Path], count: int) -> Sequence[Path]:
    return photos[:: max(1, len(photos) // count)][:count]
