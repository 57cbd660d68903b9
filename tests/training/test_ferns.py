import cv2
import numpy as np
import pytest

from tcdcn import rcpr
from tcdcn.rcpr import Ferns
from training import ferns

FIVE = np.array([(-2, -2), (2, -2), (0, 0), (-2, 2), (2, 2)]) / 15
CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 5


def squares(rng, count):
    """White squares, whose corners are the points. A grey disc covers some first corners."""
    scales, shifts = rng.uniform(0.8, 1.2, (count, 1, 1)), rng.uniform(-0.08, 0.08, (count, 1, 2))
    points = np.vstack([FIVE, CORNERS]) * scales + shifts
    greys, covered = np.zeros((count, 64, 64), np.uint8), np.zeros((count, 4))
    covered[::3, 0] = 1
    for grey, corners, flags in zip(greys, (points[:, 5:] + 0.5) * 64, covered, strict=True):
        cv2.fillPoly(grey, [corners.astype(np.int32)], 255)
        if flags[0]:
            cv2.circle(grey, corners[0].astype(int), 9, 128, cv2.FILLED)
    return greys, points, covered


@pytest.fixture(scope="module")
def trained():
    rng = np.random.default_rng(0)
    return ferns.fit(rng, *squares(rng, 150), stages=10, rounds=4, starts=6)


@pytest.fixture(scope="module")
def unseen():
    return squares(np.random.default_rng(1), 30)


def error(shapes, points):
    return np.linalg.norm(shapes[:, :2].swapaxes(1, 2) - points[:, 5:], axis=2).mean()


def random_starts(trained, count):
    drawn = rcpr.scatter(np.random.default_rng(2), trained.examples[:, 5:], 10 * count)
    return drawn.reshape(count, 10, -1, 2)


def test_ferns_learn_places_and_occlusion(trained, unseen):
    greys, points, covered = unseen
    shapes = trained.align(greys, random_starts(trained, 30))
    assert error(shapes, points) < error(rcpr.unoccluded(CORNERS[None]), points) / 3
    assert ((shapes[:, 2] >= trained.occluded) == covered).mean() > 0.93


def test_starts_are_laid_on_the_five_points(trained, unseen):
    points = unseen[1]
    np.testing.assert_allclose(trained.starts(points[:, :5])[:, -1], points[:, 5:], atol=1e-5)


def test_starts_that_disagree_are_replaced(trained, unseen):
    greys, points, _ = unseen
    starts = trained.starts(points[:, :5])
    good = trained.align(greys, starts[:, ::-1])
    starts[:, :5] += np.arange(1, 6)[:, None, None]
    np.testing.assert_allclose(trained.align(greys, starts), good, atol=1e-3)


def test_a_face_does_not_depend_on_its_batch(trained, unseen):
    greys, starts = unseen[0], random_starts(trained, 30)
    alone = trained.align(greys[3:4], starts[3:4])
    np.testing.assert_allclose(alone, trained.align(greys, starts)[3:4], atol=1e-5)


def test_the_most_occluded_fern_has_no_say():
    tests = np.array([0, 1, 2])[:, None, None] * np.ones((5, 2), int)
    says = rcpr.trust(np.array([[0.0, 0], [1, 0], [2, 0]]), tests)
    np.testing.assert_allclose(says.T, [[2 / 3, 1 / 3, 0], [1 / 3] * 3], atol=1e-3)


def test_stored_ferns_answer_alike(trained, unseen, tmp_path):
    with (tmp_path / "ferns.npz").open("wb") as file:
        trained.save(file)
    greys, starts = unseen[0], random_starts(trained, 30)
    stored = Ferns.load(tmp_path / "ferns.npz").align(greys, starts)
    assert np.median(abs(stored - trained.align(greys, starts))) < 1e-3
