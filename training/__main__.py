"""The training command."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from cascade.models import SHIPPED
from training.jobs import Workspace
from training.machine import Machine
from training.recipes import RECIPES, own

EXAMPLES = """\b
Examples:
  python -m training cascade --data DATA
  python -m training wider-celeba --data DATA --weights cascade --weights tcdcn --scale 0.1
  python -m training own --labels my/faces.xml --out runs/mine
  torchrun --nproc-per-node 4 -m training cascade --data DATA
"""

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.command(epilog=EXAMPLES)
def main(
    recipe: Annotated[str, typer.Argument(help=f"One of: {', '.join(RECIPES)}, own.")],
    data: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="See docs/data.md.")
    ] = None,
    labels: Annotated[
        Path | None,
        typer.Option(exists=True, help="For own: an .xml or .csv, or a folder of .pts or .asf."),
    ] = None,
    network: Annotated[
        str | None,
        typer.Option(help=f"For own: {', '.join(own.NETWORKS)}. [default: {own.NETWORKS[0]}]"),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The model folder. [default: runs/RECIPE]")
    ] = None,
    packs: Annotated[
        Path | None, typer.Option(help="For decoded photos. [default: OUT/packs]")
    ] = None,
    weights: Annotated[
        list[str] | None, typer.Option(help="Begin with the weights of a shipped name or a folder.")
    ] = None,
    only: Annotated[list[str] | None, typer.Option(help="Run just this job of the recipe.")] = None,
    scale: Annotated[float, typer.Option(min=0, help="Multiply every job's steps.")] = 1,
    device: Annotated[
        str | None, typer.Option(help="cpu or cuda. [default: cuda if there]")
    ] = None,
) -> None:
    """Train a recipe's networks and export them to a model folder. Run it again to resume."""
    if recipe not in (*RECIPES, "own"):
        raise typer.BadParameter(f"the recipes are {', '.join(RECIPES)}, own; got {recipe!r}")
    if recipe != "own" and (labels or network):
        raise typer.BadParameter("--labels and --network are for the recipe own")
    if not (source := labels if recipe == "own" else data):
        raise typer.BadParameter(f"{recipe} needs {'--labels' if recipe == 'own' else '--data'}")
    folders = [
        SHIPPED / name if (SHIPPED / name).is_dir() else Path(name) for name in weights or ()
    ]
    for folder in folders:
        if not any(folder.glob("*.safetensors")):
            raise typer.BadParameter(f"{folder} holds no weights", param_hint="--weights")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    out = out or Path("runs") / recipe
    space = Workspace(source, out, packs or out / "packs", Machine.start(device), scale)
    try:
        if labels:
            chosen = own.recipe(labels, network or own.NETWORKS[0], space, folders)
        else:
            chosen = RECIPES[recipe]
        chosen.run(space, only or (), folders)
    except (ValueError, OSError) as error:
        raise SystemExit(f"error: {error}") from error


if __name__ == "__main__":
    app()
