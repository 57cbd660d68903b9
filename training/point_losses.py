"""The loss for each way of stating points in `tcdcn.dense`. A point that is NaN does not count."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tcdcn.dense import STEP, centres
from training.losses import Terms


class Votes(nn.Module):
    """The elected points' distance from the truth, with the first five as an auxiliary task.

    The cells near a point are also judged one by one, and are to get the weight. That tells the
    network far more about each face than the one elected point does. `guidance` weighs that.
    """

    NEAR = 0.11  # in crop sides
    FIVE = 0.2  # the auxiliary points' share

    def __init__(self, guidance: float = 1) -> None:
        super().__init__()
        self.guidance = guidance

    def forward(self, answers: Tensor, batch: dict[str, Tensor]) -> Terms:
        logits, *steps = answers.flatten(1, 2).chunk(3, dim=2)  # each (N, cells, K)
        truth, counts = _known(batch["points"], logits.shape[2])
        counts[:, :5] *= self.FIVE / counts[:, :5].sum().clamp(min=1)
        counts[:, 5:] *= 1 / counts[:, 5:].sum().clamp(min=1)

        cells = answers.new_tensor(centres(answers.shape[1]))
        wanted = [truth[:, None, :, axis] - cells[:, axis, None] for axis in (0, 1)]
        near = (_squared(*wanted) / (-2 * self.NEAR**2)).clamp(min=-40).softmax(1)
        x, y = (STEP * step - want for step, want in zip(steps, wanted, strict=True))
        log_weights = logits.log_softmax(1)
        weights = log_weights.exp()
        elected = counts * _length((weights * x).sum(1), (weights * y).sum(1))
        return {
            "landmarks": elected[:, 5:].sum(),
            "five": elected[:, :5].sum(),
            "cells": 0.5 * self.guidance * (counts * (near * _length(x, y)).sum(1)).sum(),
            "weights": -0.004 * self.guidance * (counts * (near * log_weights).sum(1)).sum(),
        }


class Coordinates(nn.Module):
    """The mean squared error of x and y or, if `smooth`, smooth L1.

    Both are taken in units of `UNIT` crop sides, where smooth L1 turns from square to line.
    """

    UNIT = 0.05

    def __init__(self, smooth: bool = False) -> None:
        super().__init__()
        self.measure = functional.smooth_l1_loss if smooth else functional.mse_loss

    def forward(self, answers: Tensor, batch: dict[str, Tensor]) -> Terms:
        points = answers.reshape(len(answers), -1, 2)
        truth, counts = _known(batch["points"], points.shape[1])
        losses = self.measure(points / self.UNIT, truth / self.UNIT, reduction="none").mean(2)
        return {"landmarks": (counts * losses).sum() / counts.sum().clamp(min=1)}


class Heatmaps(nn.Module):
    """The cross-entropy of each map's softmax with a Gaussian on its point that sums to one."""

    SIGMA = 0.012  # in crop sides

    def forward(self, answers: Tensor, batch: dict[str, Tensor]) -> Terms:
        truth, counts = _known(batch["points"], answers.shape[1])
        side = answers.shape[-1]
        apart = truth[..., None] - answers.new_tensor(centres(side)[:side, 0])
        # A Gaussian is the product of one across and one down, so the maps need never be made.
        across, down = (apart.square() / (-2 * self.SIGMA**2)).softmax(3).unbind(2)
        across, down = across * (across > 1e-9), down * (down > 1e-9)  # denormals are slow
        expected = (down[:, :, None] @ answers @ across[..., None])[..., 0, 0]
        losses = answers.flatten(2).logsumexp(2) - expected
        return {"landmarks": (counts * losses).sum() / counts.sum().clamp(min=1)}


def _known(points: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The last points (N, count, 2) with 0 for NaN, and (N, count) ones for the known ones."""
    points = points[:, -count:]
    return points.nan_to_num(), (~points[..., 0].isnan()).float()


def _squared(x: Tensor, y: Tensor) -> Tensor:
    return torch.addcmul(x * x, y, y)


def _length(x: Tensor, y: Tensor) -> Tensor:
    return (_squared(x, y) + 1e-7).sqrt()
