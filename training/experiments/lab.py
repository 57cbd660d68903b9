"""What every experiment needs: runs that are kept, their curves, and figures over seeds."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from eval.commands.options import place
from tcdcn.geometry import Floats
from training.jobs import Recipe, Workspace


@dataclass(frozen=True)
class Lab:
    """An experiment's workspace, its seeds, and the step through its test photos."""

    space: Workspace
    seeds: range
    every: int = 1

    def trained(self, name: str, recipe: Recipe) -> Path:
        """The model folder of a run, which is trained unless an experiment has done so before."""
        recipe.run(replace(self.space, out=self.folder(name)))
        return self.folder(name)

    def folder(self, name: str) -> Path:
        """Where a run is kept."""
        return self.space.out / f"scale-{self.space.scale:g}" / name

    def stem(self, name: str) -> Path:
        """Where a table and its plot go, without a suffix."""
        return place(self.space.out, name, self.every)


def curves(job: Path) -> dict[str, Floats]:
    """What the loop logged in a job's folder: for each name, the steps and the values (2, R)."""
    events = EventAccumulator(str(job)).Reload()
    return {
        name: np.array([(event.step, event.value) for event in events.Scalars(name)]).T
        for name in events.Tags()["scalars"]
    }


def over_seeds(values: Iterable[float], digits: int = 2) -> str:
    """The mean and, of several, the standard deviation."""
    each = np.fromiter(values, float)
    spread = f" ± {each.std(ddof=1):.{digits}f}" if len(each) > 1 else ""
    return f"{each.mean():.{digits}f}{spread}"
