"""TCDCN's claims: its auxiliary tasks, its early stopping, and its locally connected layers."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from pathlib import Path

import numpy as np

from eval import refiners
from eval.commands.alignment import POINTS
from eval.commands.options import publish
from eval.datasets import mtfl
from eval.landmarks import Errors, measure
from eval.report import plot
from tcdcn.geometry import Floats
from tcdcn.networks import Network
from tcdcn.refiner import ATTRIBUTES
from training.experiments.lab import Lab, curves, over_seeds
from training.jobs import Recipe
from training.loop import Schedule
from training.recipes.papers import tcdcn

SHORT = Schedule(500, 64)

PUBLISHED_FAILURES = {
    "none": 35.6, "female": 31.9, "glasses": 32.9, "smile": 32.4, "pose": 28.8, "all": 25.0,
}  # fmt: skip


@dataclass(frozen=True)
class Trial:
    """A trained refiner, and its errors on AFLW."""

    folder: Path
    errors: Errors

    @property
    def curves(self) -> dict[str, Floats]:
        return curves(self.folder / "jobs/tcdcn")


def auxiliary(lab: Lab) -> None:
    """Landmarks alone, with each auxiliary task, and with all four."""
    tasks = {"none": (), **{task: (task,) for task in ATTRIBUTES}, "all": tuple(ATTRIBUTES)}
    trials = _trials(lab, {name: partial(tcdcn, auxiliary=each) for name, each in tasks.items()})
    poses = np.concatenate([p.attributes["pose"] for p in mtfl.read(lab.space.data, "test")])
    poses = poses[:: lab.every]
    by_pose = {
        name: {
            mtfl.POSES[pose]: np.mean([trial.errors[poses == pose].failed for trial in runs])
            for pose in np.unique(poses)
        }
        for name, runs in trials.items()
    }
    rows = {
        name: _summary(runs)
        | {"failed, paper": PUBLISHED_FAILURES[name]}
        | {pose: f"{failed:.1f}" for pose, failed in by_pose[name].items()}
        for name, runs in trials.items()
    }
    stem = lab.stem("auxiliary")
    publish(stem, "AFLW error and failures in %, then failures by pose", "tasks", rows)
    with plot(stem, ["AFLW"], "", "% failed") as [panel]:
        for name, failures in by_pose.items():
            panel.plot(list(failures), list(failures.values()), "o-", label=name)

    correlations = {}
    for name in "smile", "all":
        each = np.array([_smile_correlations(trial.folder) for trial in trials[name]])
        correlations[name] = dict(zip(POINTS, map(over_seeds, each.T), strict=True))
    title = "Size of the correlation between the weights of the smile's head and of a point's"
    publish(lab.stem("auxiliary-smile"), title, "tasks", correlations)


def stopping(lab: Lab) -> None:
    """All four tasks, with and without task-wise early stopping.

    They learn from a tenth of the faces, so that a short schedule is long enough to overfit.
    """
    stopped = partial(tcdcn, faces="mtfl-tenth")
    trials = _trials(lab, {"stopped": stopped, "unstopped": partial(stopped, threshold=inf)})
    rows = {
        name: _summary(runs)
        | {
            task: ", ".join(_stop(run.curves[f"{task}/running"]) for run in runs)
            for task in ATTRIBUTES
        }
        for name, runs in trials.items()
    }
    stem = lab.stem("stopping")
    publish(stem, "AFLW error and failures in %, and each seed's step of stopping", "run", rows)
    with plot(stem, ["landmarks", *ATTRIBUTES], "step", "loss of the first seed") as panels:
        for (name, runs), colour in zip(trials.items(), ("C0", "C1"), strict=True):
            logged = runs[0].curves
            logged["landmarks/training"] = logged["landmarks"]
            for panel in panels:
                for kind, line in ("training", ":"), ("validation", "-"):
                    curve = logged[f"{panel.get_title()}/{kind}"]
                    panel.semilogy(*curve, colour + line, label=f"{name}, {kind}")


def locality(lab: Lab) -> None:
    """Kernels shared over a map, against a kernel for each place."""

    def recipe(local: bool, schedule: Schedule) -> Recipe:
        # Muon on the local layers' millions of weights would take longer than all else.
        return tcdcn(replace(schedule, muon=False), local=local)

    trials = _trials(lab, {"shared": partial(recipe, False), "local": partial(recipe, True)})
    stem = lab.stem("locality")
    rows = {name: _summary(runs) for name, runs in trials.items()}
    publish(stem, "AFLW error and failures in %, with AdamW", "kernels", rows)
    with plot(stem, ["validation"], "step", "landmark loss of the first seed") as [panel]:
        for name, runs in trials.items():
            panel.semilogy(*runs[0].curves["landmarks/validation"], label=name)


def _trials(
    lab: Lab, variants: Mapping[str, Callable[[Schedule], Recipe]]
) -> dict[str, list[Trial]]:
    """Each variant with each seed. Those of one seed start alike and see the same samples."""
    photos = mtfl.read(lab.space.data, "test")[:: lab.every]
    starts, trials = list(refiners.starts(photos)), defaultdict(list)
    for seed in lab.seeds:
        for name, recipe in variants.items():
            folder = lab.trained(f"tcdcn-{name}-{seed}", recipe(replace(SHORT, seed=seed)))
            found = refiners.refined(refiners.landmarker(folder), starts)
            trials[name].append(Trial(folder, measure(photos, found)))
    return trials


def _summary(runs: Sequence[Trial]) -> dict[str, object]:
    return {
        "error": over_seeds(run.errors.mean for run in runs),
        "failed": over_seeds((run.errors.failed for run in runs), 1),
    }


def _stop(running: Floats) -> str:
    stopped = running[0, running[1] == 0]
    return f"{stopped[0]:.0f}" if len(stopped) else "never"


def _smile_correlations(folder: Path) -> Floats:
    """(5,) for each point, the mean size of Pearson's r for its x and its y."""
    heads = Network.load(folder / "tcdcn-paper.safetensors").state_dict()["tower.weight"][0]
    smile = heads.T[-2]
    return np.asarray(abs(np.corrcoef(heads.T[:10], smile)[-1, :10]).reshape(5, 2).mean(axis=1))
