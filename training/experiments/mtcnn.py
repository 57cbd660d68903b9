"""MTCNN's claims: that hard samples help, and that the landmark task helps to find faces."""

from collections import defaultdict
from dataclasses import replace
from functools import cache
from itertools import islice

from cascade import boxes, models, stages
from cascade.faces import Faces
from cascade.runner import Runner
from eval import wider
from eval.commands.options import publish
from eval.datasets import wider as wider_set
from eval.detectors import images
from eval.report import plot
from eval.stages import trace
from tcdcn.pyramid import Pyramid
from tcdcn.refiner import sigmoid
from training.experiments.lab import Lab, over_seeds
from training.jobs import Recipe
from training.loop import Schedule
from training.recipes.papers import ONET, mtcnn_stage, onet_samples

SHORT = Schedule(300, 64)
EVERY = 32  # of the validation photos, whose pixels are all held in memory

VARIANTS = {  # the landmark task's weight, and the share of the face losses that is learnt from
    "paper": (1, 0.7),
    "no-mining": (1, 1),
    "no-landmarks": (0, 0.7),
}


def mining(lab: Lab) -> None:
    """O-Nets with and without hard-sample mining and landmarks, behind the shipped stages."""
    shipped = models.locate("mtcnn", "model")
    run, model = Runner(shipped), models.read_model(shipped)
    photos = wider_set.read(lab.space.data, "val")[:: EVERY * lab.every]
    passed = [
        (Pyramid(pixels), next(islice(trace(run, model, pixels), 1, None)))
        for pixels in images(photos, "P-Net and R-Net")
    ]
    samples = cache(lambda: onet_samples(replace(lab.space, out=shipped), every=16))

    trials = defaultdict(list)
    for seed in lab.seeds:
        for name, options in VARIANTS.items():
            job = mtcnn_stage("onet", lambda _: samples(), replace(SHORT, seed=seed), *options)
            run = Runner(lab.trained(f"onet-{name}-{seed}", Recipe([], [job])))
            found = [_judged(run, *each) for each in passed]
            trials[name].append(wider.curves(lab.space.data, photos, found))

    rows = {
        name: {
            subset: over_seeds((curves[subset].average_precision for curves in runs), 3)
            for subset in wider_set.SUBSETS
        }
        for name, runs in trials.items()
    }
    stem = lab.stem("mining")
    publish(stem, f"AP on {len(photos)} WIDER FACE validation photos", "O-Net", rows)
    with plot(stem, wider_set.SUBSETS, "recall", "precision of the first seed") as panels:
        for name, runs in trials.items():
            for panel, curve in zip(panels, runs[0].values(), strict=True):
                panel.plot(curve.recall, curve.precision, label=name)


def _judged(run: Runner, pyramid: Pyramid, found: stages.Candidates) -> Faces:
    found = stages.judge(run, ONET, [pyramid], found)
    inside = boxes.clip(found.boxes, pyramid.width, pyramid.height)
    return Faces(inside, sigmoid(found.logits[:, -1]), found.points)
