"""The two keypoint studies. Their networks read the detector's box as it lies."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from cascade.faces import Faces
from cascade.runner import Runner
from eval import refiners
from eval.commands.options import publish
from eval.datasets import ibug, imm, youtube
from eval.landmarks import Errors, measure
from eval.report import plot
from tcdcn.dense import Dense
from tcdcn.geometry import invert, transform
from tcdcn.refiner import Marks, Refiner, Run
from training.experiments.lab import Lab, curves
from training.point_losses import Coordinates
from training.recipes.designs import DESIGNS, Design, adam, five_blocks

CONTEXT = 1.3

_MSE = replace(DESIGNS["cnn"], loss=Coordinates)
_FOUR = replace(_MSE, network=partial(five_blocks, kernel=4))
COMPARED = {  # each differs from the next in one choice, and the last from "cnn"
    "cnn-mse-kernel4-rate1e-3": replace(_FOUR, schedule=replace(_FOUR.schedule, rate=1e-3)),
    "cnn-mse-kernel4": _FOUR,
    "cnn-mse": _MSE,
}


class Placer(NamedTuple):
    """A refiner, and what runs its networks."""

    refiner: Refiner
    run: Run


def sixty_eight(lab: Lab) -> None:
    """A CNN, ResNet, DINO and a U-Net on YouTube Faces, in its published split and by person."""
    designs = {name: DESIGNS[name] for name in ("cnn", "resnet", "dino", "unet")}
    for source, chosen in ("youtube", COMPARED | designs), ("youtube-by-person", designs):
        placers = {"mean shape": mean_shape(lab, source)}
        for name, design in chosen.items():
            refiner, run = trained(lab, source, name, design, 68)
            if design.frozen:
                placers[f"{name}-frozen"] = Placer(replace(refiner, network=f"{name}-frozen"), run)
            if design.reading == "subpixel":
                placers[f"{name}-argmax"] = Placer(replace(refiner, reading="argmax"), run)
            placers[name] = Placer(refiner, run)
        photos = youtube.read(lab.space.data, "test", source != "youtube")[:: lab.every]
        found = placed(placers, refiners.starts(photos))
        errors = {name: measure(photos, faces) for name, faces in found.items()}
        _report(lab, source, errors, list(chosen))


def imm_and_ibug(lab: Lab) -> None:
    """The nose's tip and 58 points on IMM, then the second network with 68 points on 300-W."""
    photos = imm.read(lab.space.data, "val")[:: lab.every]
    eyes = measure(photos, [Faces.empty(58)] * len(photos)).units
    common = ibug.read(lab.space.data, "common")[:: lab.every]
    parts = [
        ("imm-nose", _and_longer("nose"), imm.nose_tips(photos)),
        ("imm", _and_longer("imm"), photos),
        ("300w-anchored", {"imm": replace(DESIGNS["imm"], schedule=adam(2000, 16, 1e-3))}, common),
    ]
    for source, designs, tested in parts:
        placers, points = {"mean shape": mean_shape(lab, source)}, tested[0].landmarks.shape[1]
        for name, design in designs.items():
            placers[name] = Placer(*trained(lab, source, name, design, points))
        errors = {
            name: measure(tested, faces)
            if points > 1
            else Errors(measure(tested, faces, "box").pixels, eyes)
            for name, faces in placed(placers, refiners.starts(tested)).items()
        }
        _report(lab, source, errors, list(designs))


def trained(lab: Lab, source: str, name: str, design: Design, points: int) -> tuple[Dense, Runner]:
    """A design's refiner, trained on a source."""
    refiner = Dense(name, design.size, CONTEXT, points, design.reading, upright=False)
    run = f"{source}-{name}"
    folder = lab.trained(run, design.recipe(refiner, source, lab.folder(run)))
    return refiner, Runner(folder, device=lab.space.machine.device)


def mean_shape(lab: Lab, source: str) -> Placer:
    """Answers for every face with the mean of a source's points in their boxes."""
    pack = lab.space.pack({source: 1})
    refiner = Dense("", 1, CONTEXT, pack.landmarks.shape[1] - 5, "coordinates", upright=False)
    frames = refiner.frames(pack.boxes, pack.landmarks)
    mean = transform(invert(frames), pack.landmarks).mean(axis=0)
    return Placer(refiner, lambda name, crops: np.tile(mean, (len(crops), 1, 1)))


def placed(
    placers: Mapping[str, Placer], begun: Iterable[refiners.Start]
) -> dict[str, list[Faces]]:
    """Each placer's answers for each photo, from the same boxes and TCDCN's five points."""
    tcdcn, found = refiners.landmarker("tcdcn"), defaultdict(list)
    for start in begun:
        [faces] = refiners.refined(tcdcn, [start])
        for name, (refiner, run) in placers.items():
            marks = Marks(np.empty((0, refiner.points, 2)), {})
            if len(faces):
                marks = refiner(run, start.pyramid.cut, faces.boxes, faces.landmarks)
            found[name].append(Faces(faces.boxes, faces.scores, *marks))
    return found


def summary(errors: Errors) -> dict[str, object]:
    """A table's row."""
    return {
        "error, %": f"{errors.mean:.2f}",
        "failed, %": f"{errors.failed:.1f}",
        "missed, %": f"{errors.missed:.1f}",
    }


def _and_longer(name: str) -> dict[str, Design]:
    """A design with the study's own schedule, which ends while the loss falls, and a longer one."""
    design = DESIGNS[name]
    longer = replace(design.schedule, steps=5 * design.schedule.steps)
    return {name: design, f"{name}-longer": replace(design, schedule=longer)}


def _report(lab: Lab, source: str, errors: Mapping[str, Errors], runs: Sequence[str]) -> None:
    rows = {
        name: {"error, px": f"{np.nanmean(each.pixels):.2f}"} | summary(each)
        for name, each in errors.items()
    }
    stem, count = lab.stem(source), len(errors["mean shape"].units)
    publish(stem, f"Landmarks of {count} unseen faces, after training on {source}", "", rows)
    with plot(stem, [source], "error, % of the eye distance", "% of faces within it") as [panel]:
        steps = np.linspace(0, 20, 201)
        panel.set_xlim(0, 40)  # the right half is the legend's
        for name, each in errors.items():
            style = "k:" if name == "mean shape" else "-"
            panel.plot(steps, each.within(steps), style, label=name)
    with plot(lab.stem(f"{source}-curves"), runs, "step", "loss") as panels:
        for name, panel in zip(runs, panels, strict=True):
            for kind, curve in curves(lab.folder(f"{source}-{name}") / "jobs" / name).items():
                panel.semilogy(*curve, label={"landmarks": "training"}.get(kind, "set aside"))
