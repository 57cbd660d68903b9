import numpy as np
import pytest

from tcdcn import dense
from tcdcn.dense import Dense
from tcdcn.geometry import MIRRORED_68, compose, transform

POINTS = np.random.default_rng(0).uniform(-0.35, 0.35, (2, 7, 2))


def heatmaps(points, side=64):
    apart = dense.centres(side) - points[:, :, None]
    return (-np.square(apart).sum(3) / (2 * 0.02**2)).reshape(*points.shape[:2], side, side)


def grid(points, side=6):
    """Every cell votes for the truth, but for the first, which is wrong and has no weight."""
    steps = (points.swapaxes(1, 2)[:, None] - dense.centres(side)[..., None]) / dense.STEP
    cells = np.concatenate([np.full_like(steps[:, :, :1], 500), steps], axis=2)
    cells[:, 0] = 9
    return cells.reshape(len(points), side, side, -1)


@pytest.mark.parametrize(
    ("reading", "answers", "within"),
    [
        ("coordinates", POINTS.reshape(2, -1), 1e-6),
        ("votes", grid(POINTS), 1e-6),
        ("argmax", heatmaps(POINTS), 0.5 / 64),
        ("subpixel", heatmaps(POINTS), 0.01 / 64),
    ],
)
def test_readings_give_the_points_back(reading, answers, within):
    np.testing.assert_allclose(dense.READINGS[reading](answers), POINTS, atol=within)


def test_a_peak_in_a_corner_stays_in_the_crop():
    found = dense.subpixel(heatmaps(np.array([[[-0.5, 0.5]]])))
    np.testing.assert_allclose(found, [[[-0.49, 0.49]]], atol=0.01)


def test_the_last_points_are_placed_in_the_box_for_any_number_of_faces():
    boxes = np.arange(70)[:, None] + np.array([0.0, 0, 10, 20])
    refiner = Dense("any", 8, 2, points=1, reading="coordinates", upright=False)
    marks = refiner(
        lambda name, crops: np.tile([9, 9, 0.25, -0.5], (len(crops), 1)),
        lambda frames, size: np.zeros((len(frames), size, size, 3), np.uint8),
        boxes,
        np.zeros((70, 5, 2)),
    )
    np.testing.assert_allclose(marks.points[:, 0], boxes[:, :2] + [15, -10])


def test_mirroring_68_points_twice_changes_nothing():
    assert np.take(MIRRORED_68, MIRRORED_68).tolist() == list(range(68))
    assert [MIRRORED_68[n] for n in (0, 8, 30, 36, 48)] == [16, 8, 30, 45, 54]


def test_compose():
    outer, inner = np.random.default_rng(1).normal(size=(2, 2, 2, 3))
    both = transform(compose(outer, inner), POINTS)
    np.testing.assert_allclose(both, transform(outer, transform(inner, POINTS)))
