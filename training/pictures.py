"""Pictures of any landmark model: `python -m training.pictures --help`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import nn

import cascade
from cascade import boxes, images, models
from cascade.runner import Runner
from eval.commands.alignment import labelled
from eval.labels import Labelled
from eval.landmarks import face_boxes, marked, measure
from eval.report import plot, progress
from tcdcn.dense import Dense
from tcdcn.geometry import Floats, five_points
from tcdcn.networks import Network, Stack
from tcdcn.pyramid import Pixels, Pyramid
from training.experiments import lab

PORTRAIT = Path(__file__).parent.parent / "samples/astronaut.jpg"
SHOWN = 12  # faces, or heatmaps, on a sheet

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.command(epilog="Example: python -m training.pictures dense --on 300w --data DATA")
def main(
    refiner: Annotated[
        str, typer.Argument(help="A shipped name, or a folder that training wrote.")
    ],
    on: Annotated[
        str | None, typer.Option(help="A set of `eval landmarks`, or the path of your own labels.")
    ] = None,
    data: Annotated[Path, typer.Option(envvar="CASCADE_DATA", help="The data sets.")] = Path("."),
    photo: Annotated[Path, typer.Option(show_default=False, help="For the heatmaps.")] = PORTRAIT,
    every: Annotated[int, typer.Option(min=1, help="Use every Nth labelled photo only.")] = 1,
    out: Annotated[Path | None, typer.Option(help="[default: runs/pictures/REFINER]")] = None,
) -> None:
    """Draw a model's loss curves, filters and heatmaps and, with --on, its answers and failures."""
    try:
        folder = models.locate(refiner, "refiner")
        out = out or Path("runs/pictures") / folder.name
        files = [
            *curves(folder, out / "curves.png"),
            *filters(folder, out / "filters.png"),
            *heatmaps(folder, photo, out / "heatmaps.png"),
            *(answers(folder, labelled(on, data)[::every], out) if on else ()),
        ]
    except (ValueError, OSError) as error:
        raise SystemExit(f"error: {error}") from error
    typer.echo("\n".join(map(str, files)) or f"{refiner} has nothing to show without --on")


def curves(folder: Path, file: Path) -> Iterator[Path]:
    """Every loss of every job, if the folder still has its run's curves."""
    jobs = sorted({events.parent for events in folder.glob("jobs/*/events.*")})
    if jobs:
        with plot(file, [job.name for job in jobs], "step", "loss") as panels:
            for job, panel in zip(jobs, panels, strict=True):
                for name, curve in lab.curves(job).items():
                    panel.semilogy(*curve, label=name)
        yield file


def filters(folder: Path, file: Path) -> Iterator[Path]:
    """The kernels of the first layer of the refiner's first network, if it has one."""
    refiner = models.read_refiner(folder)
    for weights in sorted(folder.glob(f"{getattr(refiner, 'network', '*')}.safetensors"))[:1]:
        network = Network.load(weights)
        first = next(layer for layer in network.modules() if isinstance(layer, nn.Conv2d))
        kernels = first.weight.detach().numpy()[:64].transpose(0, 2, 3, 1)
        if isinstance(network, Stack):  # it reads a patch as four rows of twelve bytes
            kernels = kernels.reshape(-1, Stack.PATCH, Stack.PATCH, 3)
        with _sheet(file, len(kernels), columns=16, inches=0.6) as panels:
            for kernel, panel in zip(kernels, panels, strict=True):
                panel.imshow(0.5 + kernel / (2 * abs(kernel).max()), "gray", vmin=0, vmax=1)
        yield file


def heatmaps(folder: Path, photo: Path, file: Path) -> Iterator[Path]:
    """For some points, the softmax of their heatmap or of their cells' votes, over the crop."""
    refiner = models.read_refiner(folder)
    if not isinstance(refiner, Dense) or refiner.reading == "coordinates":
        return
    pixels = images.read(photo)
    face = cascade.detect(pixels)[:1]
    if not len(face):
        raise ValueError(f"found no face in {photo}")
    crops = Pyramid(pixels).cut(refiner.frames(face.boxes, face.landmarks), refiner.size)
    logits = Runner(folder)(refiner.network, crops)[0]
    if refiner.reading == "votes":
        logits = np.split(logits, 3, axis=2)[0].transpose(2, 0, 1)
    shown = np.unique(np.linspace(0, refiner.points - 1, SHOWN).round().astype(int))
    with _sheet(file, len(shown)) as panels:
        for point, panel in zip(shown, panels, strict=True):
            heat = logits[point - refiner.points]
            panel.imshow(crops[0], extent=(0, 1, 1, 0))
            panel.imshow(np.exp(heat - heat.max()), "inferno", alpha=0.6, extent=(0, 1, 1, 0))
            panel.set_title(f"point {point}", fontsize=9)
    yield file


def answers(folder: Path, photos: Sequence[Labelled], out: Path) -> Iterator[Path]:
    """Truth in red and answers in blue: on faces from the best to the worst, and on the worst."""
    detector = cascade.Detector(refiner=folder)
    found = [detector(photo.path) for photo in progress(photos, "detecting")]
    errors = np.nan_to_num(measure(photos, found, "box").percent.mean(axis=1), nan=np.inf)
    faces = [(n, row) for n, photo in enumerate(photos) for row in np.flatnonzero(marked(photo))]
    ranked = errors.argsort()
    spread = np.unique(np.linspace(0, len(ranked), SHOWN, endpoint=False).astype(int))
    for name, chosen in {"answers": ranked[spread], "failures": ranked[::-1][:SHOWN]}.items():
        with _sheet(out / f"{name}.png", len(chosen)) as panels:
            for face, panel in zip(chosen, panels, strict=True):
                number, row = faces[face]
                photo, guesses = photos[number], found[number].landmarks
                truth = photo.landmarks[row : row + 1]
                truth = five_points(truth) if guesses.shape[1] == 5 else truth
                _face(panel, images.read(photo.path), face_boxes(photo)[row], truth, guesses)
                missed = np.isinf(errors[face])
                panel.set_title("missed" if missed else f"{errors[face]:.1f}% of the box", size=9)
        yield out / f"{name}.png"


def _face(panel: Axes, pixels: Pixels, box: Floats, truth: Floats, guesses: Floats) -> None:
    panel.imshow(pixels, extent=(0, pixels.shape[1], pixels.shape[0], 0))
    for points, colour in (truth, "red"), (guesses, "deepskyblue"):
        panel.scatter(points[..., 0], points[..., 1], s=2, color=colour)
    left, top, right, bottom = boxes.around(boxes.centres(box), 1.5 * boxes.longer_sides(box))
    panel.set(xlim=(left, right), ylim=(bottom, top))


@contextmanager
def _sheet(file: Path, count: int, columns: int = 6, inches: float = 2) -> Iterator[list[Axes]]:
    """A grid of bare panels, saved when the block ends."""
    rows = -(-count // columns)
    figure = Figure((inches * columns, 1.1 * inches * rows), dpi=100, layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    for panel in panels:
        panel.set_axis_off()
    yield panels[:count]
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file)


if __name__ == "__main__":
    app()
