"""Makes the final score the chance of a face, on training photos that no network has learnt."""

import logging
import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from cascade import boxes, images, models, priors, stages
from cascade.runner import Runner
from eval.datasets import wider
from eval.stages import trace
from tcdcn.geometry import Floats
from tcdcn.refiner import sigmoid
from training.jobs import Workspace

log = logging.getLogger(__name__)

LEAST_FACES = 200
# A false face is nearly always tiny, and must not outrank a large true one. So scores lean on
# height more than the fit asks, and are exact chances at a height of 32 pixels.
LEAN, EXACT = 0.8, math.log(32 / priors.TALL)


@dataclass(frozen=True)
class Calibration:
    """A step that fits the `Model`'s weights and bias by logistic regression."""

    name: str = "calibration"

    def run(self, space: Workspace) -> None:
        if not space.machine.leads:
            return
        run, model = Runner(space.out), models.read_model(space.out)
        evidence, correct = [], []
        for photo in wider.read(space.data, "aside"):
            *_, found = trace(run, model, images.read(photo.path))
            hits = boxes.iou(found.boxes, photo.boxes) >= 0.45  # 0.5 to WIDER's rounded-up IoU
            known = ~hits[:, photo.ignored].any(axis=1)
            evidence.append(stages.evidence(found, np.ones(1))[known])
            correct.append(hits[known].any(axis=1))
        truth = np.hstack([np.empty(0), *correct], dtype=float)
        if min(truth.sum(), (1 - truth).sum()) < LEAST_FACES:
            log.warning("too few set-aside faces to calibrate on; the scores stay as they are")
            return
        *looks, size, company, bias = _logistic(np.concatenate(evidence), truth).round(3).tolist()
        fitted = replace(
            model,
            weights=tuple(looks),
            size_weight=round(size + LEAN, 3),
            company_weight=company,
            bias=round(bias - LEAN * EXACT, 3),
        )
        models.write(fitted, space.out)


def _logistic(evidence: Floats, truth: Floats) -> Floats:
    columns = np.column_stack([evidence, np.ones(len(truth))])

    def cost(weights: Floats) -> tuple[float, Floats]:
        logits = columns @ weights
        losses = np.logaddexp(0, logits) - truth * logits
        return losses.mean(), (sigmoid(logits) - truth) @ columns / len(truth)

    return np.asarray(minimize(cost, np.zeros(columns.shape[1]), jac=True).x)
