"""The photos and videos that a command's arguments name."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

STDIN = "-"
PHOTOS = frozenset({
    ".avif", ".bmp", ".gif", ".heic", ".heif", ".hif", ".jfif", ".jpe", ".jpeg", ".jpg", ".mpo",
    ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp",
})  # fmt: skip


def find(arguments: Sequence[str], suffixes: Iterable[str], outside: str = "") -> list[str]:
    """Each argument that is no folder, and the files under each that is, sorted, once each.

    A folder gives the files with one of `suffixes`, in any case, except hidden ones and those
    under `outside`, where the command writes. Paths are plain strings, for there may be millions.
    """
    endings, seen = tuple(suffixes), {os.path.realpath(outside)} if outside else set()
    paths = chain.from_iterable(
        _walk(each, endings, seen) if os.path.isdir(each) else [each] for each in arguments
    )
    if len(arguments) == 1:  # Nothing can come twice, and a second name for each costs memory.
        return list(paths)
    found: dict[str, str] = {}
    for path in paths:
        found.setdefault(os.path.abspath(path), path)
    return list(found.values())


def _walk(folder: str, endings: tuple[str, ...], seen: set[str]) -> Iterator[str]:
    seen.add(os.path.realpath(folder))  # Links are followed, but not in circles.
    try:
        names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except OSError:
        yield folder  # It then fails by name like any unreadable file, and the rest goes on.
        return
    for path in (os.path.join(folder, name) for name in names):
        if os.path.isdir(path):
            if os.path.realpath(path) not in seen:
                yield from _walk(path, endings, seen)
        elif path.lower().endswith(endings):
            yield path
