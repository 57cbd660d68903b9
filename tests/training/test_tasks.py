"""TCDCN's two traps: task weights that vanish, and a stopping rule that divides by nothing."""

import pytest
import torch

from training.tasks import SHARE, STRIP, THRESHOLD, TasksConstrained, urge

BATCH = {"points": torch.zeros(8, 5, 2), "attributes": torch.zeros(8, 4, dtype=torch.long)}


def test_weights_settle_above_zero():
    loss = TasksConstrained()
    optimizer = torch.optim.SGD(loss.parameters(), 5)
    for _ in range(100):
        optimizer.zero_grad()
        loss(torch.zeros(8, 18), BATCH)["tasks"].backward()
        optimizer.step()
    chance = torch.tensor([5.0, 2, 2, 2]).log()
    assert torch.allclose(loss.log_weights.exp(), SHARE / chance, rtol=0.01)


@pytest.mark.parametrize(
    ("training", "validation", "stops"),
    [
        ([0.9, 0.8, 0.7, 0.6, 0.5], 0.6, False),  # the paper's denominator is zero
        ([0.9, 0.9, 0.9, 0.6, 0.5], 0.6, False),  # negative
        ([0.5, 0.5, 0.5, 0.5, 0.5], 0.9, True),  # zero, and overfitted
        ([0.5, 0.5, 0.5, 0.5, 0.5], 0.5, False),
        ([0.5, 0.5, 0.5, 0.5, 0.5], 0.4, False),
        ([0.0, 0.0, 0.0, 0.0, 0.0], 0.3, True),
    ],
)
def test_urge(training, validation, stops):
    strip = torch.tensor(training)[:, None]
    value = urge(strip, strip.min(), torch.tensor([validation]), torch.tensor([0.1]))
    assert value.isfinite() and bool(value > THRESHOLD) == stops


def test_a_stopped_task_teaches_nothing_and_stays_stopped_after_a_restart():
    loss, answers = TasksConstrained(["pose", "smile", "glasses"]), torch.zeros(8, 18)
    for report in range(STRIP):
        assert loss.running.tolist() == [True, False, True, True], report
        loss(answers, BATCH)
        loss.judge(torch.tensor([0, 0, 9.0, 0]))
    resumed = TasksConstrained()
    resumed.load_state_dict(loss.state_dict())
    resumed(answers.requires_grad_(), BATCH)["tasks"].backward()
    assert answers.grad[0, 10:].bool().tolist() == [True] * 5 + [False, False, True]
