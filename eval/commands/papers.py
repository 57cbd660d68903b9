"""The papers' refiners beside ours: their errors against the published ones, and their cost."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import cv2
import numpy as np
import typer

from cascade import models, stages
from cascade.runner import Runner, check_device
from eval import refiners
from eval import stages as traced
from eval.commands.alignment import POINTS, SETS
from eval.commands.options import OUT, Data, Every, Out, place, publish
from eval.datasets import wider
from eval.labels import Labelled
from eval.landmarks import Errors, measure
from eval.refiners import Start
from eval.report import plot
from eval.timing import interleaved
from tcdcn.geometry import Floats
from tcdcn.pyramid import Pixels

ONET = "O-Net alone"
REFINERS = {"sun23": "sun23", "tcdcn-paper": "tcdcn-paper", "tcdcn": "tcdcn", ONET: None}
BATCH = 64  # faces
SCENES_EVERY = 40  # of WIDER's validation photos

PUBLISHED = {  # mean errors on AFLW and AFW, from the TCDCN paper
    "TSPM": (15.9, 14.3),
    "Luxand": (13.1, 12.2),
    "CDM": (13.0, 11.1),
    "ESR": (12.4, 10.4),
    "RCPR": (11.6, 9.3),
    "SDM": (8.5, 8.8),
    "TCDCN": (8.0, 8.2),
}


def published(data: Data, every: Every = 1, out: Out = OUT) -> None:
    """Five-point error on AFLW and AFW, end to end, beside the TCDCN paper's table."""
    means: dict[str, Sequence[float]] = {f"{n}, published": v for n, v in PUBLISHED.items()}
    sets = {"AFLW": SETS["aflw"](data)[::every], "AFW": SETS["afw"](data)[::every]}
    rows = {name: dict(zip(sets, map(str, each), strict=True)) for name, each in means.items()}
    errors = {name: _errors(photos, refiners.starts(photos)) for name, photos in sets.items()}
    for refiner in REFINERS:
        means[refiner] = [errors[name][refiner].mean for name in sets]
        rows[refiner] = {name: errors[name][refiner].summary for name in sets}

    stem = place(out, "published", every)
    publish(stem, "Mean error in % of the eye distance / % failed / % missed", "", rows)
    with plot(stem, list(sets), "mean error, % of the eye distance", "") as panels:
        for column, panel in enumerate(panels):
            for label, names in ("published", list(means)[: len(PUBLISHED)]), ("ours", REFINERS):
                panel.barh(list(names), [means[name][column] for name in names], label=label)


def runtimes(
    data: Data,
    every: Every = 1,
    device: Annotated[str, typer.Option(help="cpu or cuda.")] = "cpu",
    out: Out = OUT,
) -> None:
    """Sun's 23 networks against TCDCN: size, time and error a face, and time a photo by stage."""
    check_device(device)
    cv2.setNumThreads(1)
    photos = SETS["aflw"](data)[::every]
    begun = list(refiners.starts(photos))
    errors = _errors(photos, begun)

    folder = models.locate("cascade", "model")
    onet = replace(models.read_model(folder).looks[-1], between=None)
    calls: dict[str, Callable[..., object]] = {
        name: refiners.landmarker(refiner, device) for name, refiner in REFINERS.items() if refiner
    }
    run = Runner(folder, device=device)
    calls[ONET] = lambda found, pyramids: stages.examine(run, onet, pyramids, found)
    found, pyramids = refiners.pooled(begun)
    alone, batched = (_times(calls, found[: 8 * BATCH], pyramids, size) for size in (1, BATCH))

    rows = {}
    for name, error in errors.items():
        counter = _Counter(models.locate(name, "refiner") if REFINERS[name] else folder)
        if REFINERS[name]:
            start, refiner = pyramids[found.photos[0]], models.read_refiner(counter.folder)
            refiner(counter, start.cut, found.boxes[:1], found.points[:1])
        else:
            stages.examine(counter, onet, pyramids, found[:1])
        rows[name] = {
            "parameters": f"{sum(counter.parameters.values()):,}",
            "million multiply-adds": f"{counter.multiply_adds / 1e6:.1f}",
            "µs alone": alone[name],
            f"µs in {BATCH}": batched[name],
            "error / failed": error.summary.rpartition(" / ")[0],
        } | {point: f"{mean:.2f}" for point, mean in zip(POINTS, error.by_point, strict=True)}
    stem = place(out, f"runtimes-{device}", every)
    publish(stem, f"A face on {device}, crops included; AFLW errors in %", "", rows)
    with plot(stem, ["AFLW"], "error, % of the eye distance", "% of faces within it") as [panel]:
        steps = np.linspace(0, 20, 201)
        for name, error in errors.items():
            panel.plot(steps, error.within(steps), label=name)

    scenes = wider.read(data, "val")[:: SCENES_EVERY * every]
    title = f"Milliseconds a photo on {device}, over {len(scenes)} WIDER FACE photos"
    rows = _by_stage(folder, scenes, device)
    publish(place(out, f"runtimes-{device}-stages", every), title, "refiner", rows)


def _errors(photos: Sequence[Labelled], begun: Iterable[Start]) -> dict[str, Errors]:
    places = {name: refiners.landmarker(refiner) for name, refiner in REFINERS.items()}
    found = [[refiners.refined(each, [start])[0] for each in places.values()] for start in begun]
    columns = zip(places, zip(*found, strict=True), strict=True)
    return {name: measure(photos, faces) for name, faces in columns}


def _times(
    calls: dict[str, Callable[..., object]], found: stages.Candidates, pyramids: Any, size: int
) -> dict[str, str]:
    """Microseconds a face, when they come `size` at a time."""
    batches = [found[start : start + size] for start in range(0, len(found), size)]
    bound = {name: lambda faces, call=call: call(faces, pyramids) for name, call in calls.items()}
    times = interleaved(bound, batches * (1 if size == 1 else 4))
    return {name: f"{1000 * t.wall * len(batches) / len(found):.0f}" for name, t in times.items()}


def _by_stage(folder: Path, photos: Sequence[Labelled], device: str) -> dict[str, dict[str, str]]:
    cascade = {name: row["ms"] for name, row in traced.table(folder, photos, device).items()}
    calls = {
        name: partial(refiners.refined, refiners.landmarker(refiner, device))
        for name, refiner in REFINERS.items()
    }
    times = interleaved(calls, ([start] for start in refiners.starts(photos)))
    before = sum(map(float, cascade.values()))
    return {
        name: cascade | {"landmarks": f"{time.wall:.1f}", "in all": f"{before + time.wall:.1f}"}
        for name, time in times.items()
    }


class _Counter:
    """A `Run` that counts the parameters and the work of a folder's networks."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.multiply_adds = folder, 0
        self.parameters: dict[str, int] = {}

    def __call__(self, name: str, pixels: Pixels) -> Floats:
        import torch
        from torch.utils.flop_counter import FlopCounterMode

        from cascade.networks import Network

        network = Network.load(self.folder / f"{name}.safetensors")
        with torch.no_grad(), FlopCounterMode(display=False) as work:
            answers = network(torch.tensor(pixels))
        self.parameters[name] = sum(weights.numel() for weights in network.parameters())
        self.multiply_adds += work.get_total_flops() // 2
        return np.asarray(answers)
