"""Writing files so that nothing is overwritten, half written or done twice."""

import hashlib
import io
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO


class _Checked(io.BufferedRandom):
    """Hides its descriptor: given one, Pillow writes to it and overlooks a disk that fills up."""

    def fileno(self) -> int:
        raise io.UnsupportedOperation


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A binary file that takes the name `path` only once it is whole."""
    path = Path(path)
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with _Checked(io.FileIO(partial, "w+")) as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class Folder:
    """The folder that a command fills, with any number of files for each source.

    A job writes into a hidden draft folder, and `keep` moves what it wrote into place. A hidden
    ledger says which source and settings each file came from, so that a later run can tell work
    that is done from another file of the same name. It holds digests, not the sources' paths,
    because the folder may be published.
    """

    def __init__(
        self, root: Path, arguments: Sequence[str], sources: Sequence[str], settings: str
    ) -> None:
        self.root, self._settings = root, settings
        self._bases = _bases(arguments, sources)
        for source in sources:
            with suppress(OSError):
                if (root / _name(source, self._bases)).samefile(source):
                    raise ValueError(f"{root} holds the input {source}: choose another folder")
        root.mkdir(parents=True, exist_ok=True)
        self._ledger = root / ".cascade"
        self._names: dict[str, list[str]] = {}  # What each digest gave.
        self._owners: dict[str, str] = {}  # The digest that last took each name.
        self._drafts: dict[str, str] = {}
        with suppress(FileNotFoundError), open(self._ledger, "rb") as lines:
            for line in lines:
                with suppress(ValueError):  # A line that a full disk cut: its work is done again.
                    digest, *names = json.loads(line)
                    self._names[digest] = names
                    self._owners.update(dict.fromkeys(names, digest))

    def done(self, source: str) -> bool:
        """Whether an earlier run left all of this source's files here, under the same settings."""
        digest = self._digest(source)
        return digest in self._names and all(self._holds(n, digest) for n in self._names[digest])

    def draft(self, source: str) -> Path:
        """Where a job writes: this path, others beside it, or nothing. It has the source's name."""
        digest = self._drafts[source] = self._digest(source)
        folder = self._draft_folder(digest)
        shutil.rmtree(folder, ignore_errors=True)  # What a killed run left.
        folder.mkdir()
        return folder.absolute() / _name(source, self._bases).name

    def keep(self, source: str) -> list[Path]:
        """Move a finished draft into place. Returns the files that had to take another name."""
        digest, parent = self._drafts[source], _name(source, self._bases).parent
        drafts = sorted(p for p in self._draft_folder(digest).iterdir() if p.suffix != ".partial")
        places = {draft: self._free(parent / draft.name, digest) for draft in drafts}
        with open(self._ledger, "a") as ledger:
            ledger.write("\n" + json.dumps([digest, *map(str, places.values())]))
        for draft, name in places.items():
            if not self._holds(str(name), digest):
                self._owners.pop(str(name), None)
                (self.root / parent).mkdir(parents=True, exist_ok=True)
                draft.rename(self.root / name)
        self.discard(source)
        return [self.root / name for draft, name in places.items() if name.name != draft.name]

    def discard(self, *sources: str) -> None:
        """Remove the drafts of these sources, or all that are left."""
        for source in sources or list(self._drafts):
            shutil.rmtree(self._draft_folder(self._drafts[source]), ignore_errors=True)
            del self._drafts[source]

    def _free(self, wanted: Path, digest: str) -> Path:
        """`wanted`, or "wanted (2)" and so on where another file has that name."""
        name, numbers = wanted, count(2)
        while os.path.lexists(self.root / name) and not self._holds(str(name), digest):
            name = wanted.with_stem(f"{wanted.stem} ({next(numbers)})")
        return name

    def _holds(self, name: str, digest: str) -> bool:
        return self._owners.get(name) == digest and (self.root / name).exists()

    def _draft_folder(self, digest: str) -> Path:
        return self.root / f".{digest}.partial"

    def _digest(self, source: str) -> str:
        try:
            status = os.stat(source)
            version = status.st_size, status.st_mtime_ns
        except OSError:  # Standard input, or a file that is about to fail: never the same twice.
            return os.urandom(12).hex()
        identity = os.path.abspath(source), version, self._settings
        return hashlib.blake2b(ascii(identity).encode(), digest_size=12).hexdigest()


def _bases(arguments: Sequence[str], sources: Sequence[str]) -> set[Path]:
    """The folders that names start from: those given or, if names then clash, one above all."""
    bases = {Path(os.path.abspath(argument)) for argument in arguments if os.path.isdir(argument)}
    if len(arguments) == 1 or len({str(_name(s, bases)) for s in sources}) == len(sources):
        return bases
    return {Path(os.path.commonpath([os.path.abspath(argument) for argument in arguments]))}


def _name(source: str, bases: set[Path]) -> Path:
    path = Path(os.path.abspath(source))
    return path.relative_to(next((p for p in path.parents if p in bases), path.parent))
