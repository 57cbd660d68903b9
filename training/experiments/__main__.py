"""The experiments' command."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from eval.commands.options import Data, Every
from training.experiments import keypoints, mtcnn, rcpr, tcdcn
from training.experiments.lab import Lab
from training.jobs import Workspace
from training.machine import Machine

EXPERIMENTS: dict[str, Callable[[Lab], None]] = {
    "auxiliary": tcdcn.auxiliary,
    "stopping": tcdcn.stopping,
    "locality": tcdcn.locality,
    "mining": mtcnn.mining,
    "keypoints": keypoints.sixty_eight,
    "imm": keypoints.imm_and_ibug,
    "rcpr": rcpr.starts,
}

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.command(epilog="Example: python -m training.experiments auxiliary --data DATA --scale 10")
def main(
    name: Annotated[str, typer.Argument(help=f"One of: {', '.join(EXPERIMENTS)}.")],
    data: Data,
    out: Annotated[Path, typer.Option(help="For tables, plots and runs.")] = Path(
        "runs/experiments"
    ),
    packs: Annotated[
        Path | None, typer.Option(help="For decoded photos. [default: OUT/packs]")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Runs of each variant.")] = 3,
    scale: Annotated[float, typer.Option(min=0, help="Multiply every run's steps.")] = 1,
    every: Every = 1,
    device: Annotated[
        str | None, typer.Option(help="cpu or cuda. [default: cuda if there]")
    ] = None,
) -> None:
    """Train an experiment's variants, and write its table and plot. Finished runs are reused."""
    if name not in EXPERIMENTS:
        raise typer.BadParameter(f"the experiments are {', '.join(EXPERIMENTS)}; got {name!r}")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("tensorboard").setLevel(logging.WARNING)
    space = Workspace(data, out, packs or out / "packs", Machine.start(device), scale)
    try:
        EXPERIMENTS[name](Lab(space, range(seeds), every))
    except (ValueError, OSError) as error:
        raise SystemExit(f"error: {error}") from error


if __name__ == "__main__":
    app()
