"""The options that the commands share, and how they hand back a table."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from eval.detectors import NAMES
from eval.report import table

OUT = Path("runs/eval")

Data = Annotated[
    Path,
    typer.Option(
        envvar="CASCADE_DATA", exists=True, file_okay=False, help="The folder of the data sets."
    ),
]
Specs = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[DETECTOR]...",
        help=f"NAME, or NAME:OPTION=VALUE,... The names are {', '.join(NAMES)}.",
        show_default=False,
    ),
]
Every = Annotated[int, typer.Option(min=1, metavar="N", help="Use every Nth photo only.")]
Repeats = Annotated[int, typer.Option(min=1, help="Runs of each measurement.")]
Out = Annotated[Path, typer.Option(file_okay=False, help="Where tables and plots are saved.")]


def place(out: Path, name: str, every: int = 1) -> Path:
    """A path under `out`, without a suffix. A run on a part of a set never replaces a whole one."""
    out.mkdir(parents=True, exist_ok=True)
    return out / (re.sub(r"[^\w=-]", "_", name) + (f"-every-{every}" if every > 1 else ""))


def publish(stem: Path, title: str, corner: str, rows: Mapping[str, Mapping[str, object]]) -> None:
    """Print a table, and save it as Markdown."""
    text = f"{title}\n\n{table(corner, rows)}"
    typer.echo(text)
    stem.with_suffix(".md").write_text(text, "utf-8")
