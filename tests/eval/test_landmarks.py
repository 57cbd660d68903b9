from pathlib import Path

import numpy as np
import pytest

from cascade.faces import Faces
from eval.datasets.common import one_face
from eval.landmarks import measure
from tcdcn.geometry import five_points

FIVE = np.array([[30, 30], [70, 30], [50, 55], [35, 80], [65, 80]])
DENSE = np.random.default_rng(0).uniform(0, 100, (68, 2))
DENSE[[36, 45]] = [[20, 30], [70, 30]]


def faces(points, *shifts):
    moved = [points + np.array([shift, 0]) for shift in shifts]
    shape = (-1, len(points), 2)
    return Faces(np.zeros((len(shifts), 4)), np.ones(len(shifts)), np.reshape(moved, shape))


def test_mean_failures_and_misses():
    found = [faces(FIVE, 30, 2), faces(FIVE, 6), faces(FIVE, 51), faces(FIVE)]
    errors = measure([one_face(Path(), FIVE)] * 4, found)
    assert (errors.mean, errors.failed, errors.missed) == pytest.approx((10, 75, 50))
    assert errors.within(np.array([4, 6, 100])).tolist() == [0, 25, 50]
    assert np.isnan(errors[np.array([2, 3])].mean)


@pytest.mark.parametrize(
    ("points", "unit", "mean"),
    [
        (FIVE, "eyes", 15),
        (FIVE, "span", 12),
        (FIVE, "box", 6),
        (DENSE, "eyes", 12),
        (DENSE[:7], "box", 6),
    ],
)
def test_units(points, unit, mean):
    errors = measure([one_face(Path(), points, [0, 0, 100, 120])], [faces(points, 6)], unit)
    assert (errors.mean, errors.failed) == pytest.approx((mean, 100), abs=1e-4)


def test_68_points_are_compared_with_5_and_others_refused():
    five = faces(five_points(DENSE[None])[0], 0)
    assert measure([one_face(Path(), DENSE)], [five]).mean == pytest.approx(0, abs=1e-3)
    with pytest.raises(ValueError, match="7 points a face, the detector 5"):
        measure([one_face(Path(), DENSE[:7])], [five])
    with pytest.raises(ValueError, match="use the unit box"):
        measure([one_face(Path(), DENSE[:7])], [faces(DENSE[:7], 0)])
