"""A command's way through its files: progress, failures by name, and resuming."""

import errno
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import typer

from cascade import collection, inputs, video
from cascade.cli.options import DETECTOR
from cascade.detector import Detector
from cascade.outputs import Folder


def write_all(
    job: Callable[[Detector, str, Path], object],
    paths: Sequence[str],
    out: Path,
    detector: Detector,
    scheduler: str | None,
    *,
    settings: object,
    videos: bool,
) -> None:
    """Fill `out` by calling `job(detector, source, target)` for each file, on all cores.

    The job writes `target`, which has the source's name, or any other files beside it. They take
    their places in `out` once it returns. `settings` is whatever else, besides the detector,
    decides what it writes: a source is skipped if it was done with settings of the same `repr`.
    """
    sources = find(paths, videos=videos, outside=out)
    with open_folder(out, paths, sources, detector, settings) as folder:
        todo = remaining(sources, folder.done)
        items = ((reachable(source, scheduler), folder.draft(source)) for source in todo)
        results = collection.run(partial(_spread, job), items, len(todo), detector, scheduler)
        with closing(results):
            finish_each(todo, results, lambda source, _: keep(folder, source))


def find(paths: Sequence[str], *, videos: bool, outside: Path | None) -> list[str]:
    """The files to work on; none is an error."""
    suffixes = {*inputs.PHOTOS, *(video.SUFFIXES if videos else ())}
    if sources := inputs.find(paths, suffixes, str(outside or "")):
        return sources
    raise ValueError(f"found no {'photos or videos' if videos else 'photos'} in {', '.join(paths)}")


@contextmanager
def open_folder(
    out: Path, paths: Sequence[str], sources: Sequence[str], detector: Detector, settings: object
) -> Iterator[Folder]:
    """The output folder, which is left without drafts however the run ends."""
    options = [getattr(detector, name) for name in DETECTOR if name not in ("threads", "device")]
    folder = Folder(out, paths, sources, repr((options, settings)))
    try:
        yield folder
    finally:
        folder.discard()


def remaining(sources: Sequence[str], done: Callable[[str], bool]) -> list[str]:
    """The sources that no earlier run finished."""
    todo = [source for source in sources if not done(source)]
    if len(todo) < len(sources):
        report(f"skipping {len(sources) - len(todo)} of {len(sources)} files, done before")
    return todo


def reachable(source: str, scheduler: str | None) -> str:
    """The path for a worker, which on a cluster has a working folder of its own."""
    return os.path.abspath(source) if scheduler else source


def keep(folder: Folder, source: str) -> None:
    """Put a source's files in place, and tell of any that could not have its usual name."""
    for path in folder.keep(source):
        report(f"{source}: another file has its name, so it is written as {path}")


def finish_each(
    sources: Sequence[str], results: Iterable[Any], finish: Callable[[str, Any], None]
) -> None:
    """Call `finish(source, result)` in order. A failure is named, and makes the exit status 1."""
    failures = done = 0
    try:
        for result, source in zip(progress(results, len(sources), "file"), sources, strict=True):
            try:
                if isinstance(result, Exception):
                    raise result
                finish(source, result)
            except Exception as error:
                if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EPIPE):
                    raise  # The rest would fail alike.
                message = describe(error)
                report(message if os.path.basename(source) in message else f"{source}: {message}")
                failures += 1
            done += 1
    except BrokenExecutor:
        raise RuntimeError(
            f"a worker died, on {sources[done]} or soon after; if memory ran out, lower --threads"
        ) from None
    if failures:
        if len(sources) > 1:
            report(f"{failures} of {len(sources)} files failed")
        raise typer.Exit(1)


def progress(items: Iterable[Any], total: int | None, unit: str) -> Iterable[Any]:
    """The items, counted in a bar if someone is watching."""
    if total == 1 or not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # No thread of its own, since workers may yet be forked.
    return tqdm(items, total=total, unit=unit, leave=False, miniters=1)


def report(message: str) -> None:
    """One line on standard error. A file's name cannot steer the terminal."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in message)
    clear_bar(sys.stderr)
    print(f"cascade: {text}", file=sys.stderr)


def clear_bar(stream: Any) -> None:
    """Make room for a line on this stream, if it is the terminal where the bar is."""
    if stream.isatty() and sys.stderr.isatty():
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or repr(error)


def _spread(job: Callable[..., object], detector: Detector, item: tuple[Any, ...]) -> object:
    return job(detector, *item)
