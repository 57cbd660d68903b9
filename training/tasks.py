"""TCDCN's loss: least squares, and auxiliary tasks that learn their weights and stop early."""

from collections.abc import Collection

import numpy as np
import torch
from torch import Tensor, nn

from tcdcn.networks import Network
from tcdcn.refiner import ATTRIBUTES
from training.jobs import Workspace
from training.loop import Review
from training.losses import Terms, auxiliary_losses
from training.samples import Sampler

UNIT = 0.1  # of the crop's side, in which the points' errors are measured
SHARE = 0.04  # the size at which a task's weighted loss settles
STRIP = 5  # the paper's k, in reports
THRESHOLD = 90  # the paper's epsilon
VALIDATION = 512  # crops


class TasksConstrained(nn.Module):
    """Half the points' squared distances, plus each running task's weighted cross-entropy.

    Descent on `weight * loss` alone would take a weight to zero. Here a barrier,
    `-SHARE * log(weight)`, holds it up, so that it settles at `SHARE / loss`.

    Args:
        tasks: the auxiliary tasks to learn.
        threshold: a task stops for good when its `urge` is greater.
    """

    def __init__(self, tasks: Collection[str] = ATTRIBUTES, threshold: float = THRESHOLD) -> None:
        super().__init__()
        self.threshold, count = threshold, len(ATTRIBUTES)
        self.log_weights = nn.Parameter(torch.full([count], SHARE).log())
        # Buffers, so that a run that is resumed stops its tasks where an unbroken one does.
        self.running = nn.Buffer(torch.tensor([name in tasks for name in ATTRIBUTES]))
        self.sums, self.steps = nn.Buffer(torch.zeros(count)), nn.Buffer(torch.zeros(()))
        self.strip = nn.Buffer(torch.full([STRIP, 2, count], torch.nan))  # training, validation
        self.least = nn.Buffer(torch.full([count], torch.inf))

    def forward(self, answers: Tensor, batch: dict[str, Tensor]) -> Terms:
        landmarks, tasks = _losses(answers, batch)
        self.sums.add_(tasks.detach())
        self.steps.add_(1)
        weighted = self.log_weights.exp() * tasks - SHARE * self.log_weights
        return {"landmarks": landmarks, "tasks": (weighted * self.running).sum()}

    def judge(self, validation: Tensor) -> dict[str, Tensor]:
        """Stop the tasks that are due, given their losses (4,), and return what was weighed."""
        training, weights = self.sums / self.steps, self.log_weights.detach().exp()
        self.sums.zero_()
        self.steps.zero_()
        self.strip.copy_(torch.cat([self.strip[1:], torch.stack([training, validation])[None]]))
        self.least.copy_(self.least.minimum(training))
        # One unlucky report is not to stop a task, so the strip's best validation loss counts.
        urges = urge(self.strip[:, 0], self.least, self.strip[:, 1].amin(dim=0), weights)
        self.running[urges > self.threshold] = False  # they are NaN until the strip is full
        weighed = {"training": training, "validation": validation, "weight": weights}
        return weighed | {"urge": urges.nan_to_num(), "running": self.running.float()}


def urge(strip: Tensor, least: Tensor, validation: Tensor, weights: Tensor) -> Tensor:
    """The left side of the paper's stopping rule, for tasks with recent training losses (k, T).

    It grows as a training loss levels out and the validation loss stays above the least one. The
    paper divides by the sum of the strip's deviations from its median, which is zero for a loss
    that falls in a line, and may be negative. We sum their sizes, and keep a floor under that.
    """
    median = strip.median(dim=0).values.clamp(min=1e-6)
    progress = ((strip - median).abs().mean(dim=0) / median).clamp(min=0.01)
    return (validation - least) / (weights * least.clamp(min=1e-6)) / progress


def early_stopping(
    held_out: Sampler, space: Workspace, network: Network, loss: TasksConstrained
) -> Review:
    """A `Review` that lets the loss stop its tasks, by fixed samples that are never learnt."""
    samples = held_out(np.random.default_rng(0), VALIDATION)
    batch = {
        name: torch.tensor(each, device=space.machine.device) for name, each in samples.items()
    }

    @torch.no_grad()
    def review(step: int, losses: dict[str, float]) -> dict[str, float]:
        with space.machine.autocast():
            landmarks, tasks = _losses(network(batch["pixels"]).float(), batch)
        return {"landmarks/validation": float(landmarks)} | {
            f"{task}/{name}": value
            for name, values in loss.judge(tasks).items()
            for task, value in zip(ATTRIBUTES, values.tolist(), strict=True)
        }

    return review


def _losses(answers: Tensor, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
    """The landmarks' loss, and the four tasks' (4,)."""
    errors = (answers[:, :10] - batch["points"].flatten(1)) / UNIT
    tasks = auxiliary_losses(answers[:, 10:], batch["attributes"])
    return errors.square().sum(1).mean() / 2, torch.stack(list(tasks.values()))
