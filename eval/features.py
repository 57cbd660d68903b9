"""Every feature of the library, timed on one photo: as a call, and as a command."""

import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import cascade
from cascade.images import read
from eval.timing import Cost, Time, interleaved, median, process_cost

CASCADE = (sys.executable, "-m", "cascade")
VARIANTS: dict[str, dict[str, object]] = {
    "detect": {},
    "no refiner": {"refiner": None},
    "68 points": {"landmarks": 68},
    "attributes": {"attributes": True},
    "rotations": {"rotations": True},
}
COMMANDS = {
    "detect": "detect --out {}/faces.jsonl",
    "68 points": "detect --landmarks 68 --out {}/faces.jsonl",
    "attributes": "detect --attributes --out {}/faces.csv",
    "rotations": "detect --rotations --out {}/faces.jsonl",
    "draw": "detect --draw {}/drawn",
    "align": "align --out {}/aligned",
    "blur": "blur --out {}/hidden",
}


def time_calls(photo: Path, repeats: int) -> tuple[int, dict[str, Time]]:
    """The number of faces found, and each call's time. All but "from file" start from an array."""
    detector = cascade.Detector(threads=1)
    pixels = read(photo)
    faces = detector(pixels)
    calls: dict[str, Callable[..., object]] = {
        "from file": lambda _: detector(photo),
        **{name: detector.replace(**options) for name, options in VARIANTS.items()},
        "refine": lambda image: detector.refine(image, faces.boxes),
        "track": cascade.Tracker(detector, rescan=repeats + 1),  # it scans in the warm-up alone
        "draw": lambda image: cascade.draw(image, faces),
        "align": lambda image: cascade.align(image, faces),
        "blur": lambda image: cascade.blur(image, faces),
    }
    return len(faces), interleaved(calls, [pixels] * repeats)


def time_commands(photo: Path, repeats: int) -> dict[str, Cost]:
    """Each command's median cost, from starting Python to the last file written."""
    return {
        name: median([_run(command, photo) for _ in range(repeats)])
        for name, command in COMMANDS.items()
    }


def _run(command: str, photo: Path) -> Cost:
    with TemporaryDirectory() as out:  # a new one each time, or the command would resume
        words = [word.format(out) for word in command.split()]
        return process_cost([*CASCADE, *words, "--threads", 1, photo])
