import numpy as np
import pytest

from cascade import boxes


@pytest.mark.parametrize(
    ("other", "of_union", "of_smaller"),
    [
        ([0, 0, 10, 10], 1, 1),
        ([5, 0, 15, 10], 1 / 3, 0.5),
        ([0, 0, 5, 5], 0.25, 1),
        ([10, 0, 20, 10], 0, 0),
        ([20, 20, 30, 30], 0, 0),
        ([3, 3, 3, 3], 0, 0),
    ],
)
def test_overlap(other, of_union, of_smaller):
    box, other = np.array([[0.0, 0, 10, 10]]), np.array([other], float)
    assert boxes.iou(box, other) == pytest.approx(of_union)
    assert boxes.overlap(box, other, of_smaller=True) == pytest.approx(of_smaller)


@pytest.mark.parametrize("count", [0, 1, 2, 30, 400])
@pytest.mark.parametrize("of_smaller", [False, True])
def test_nms_keeps_what_the_greedy_rule_keeps(count, of_smaller):
    rng = np.random.default_rng(count)
    found = boxes.around(rng.uniform(0, 150, (count, 2)), rng.uniform(5, 60, (count, 2)))
    scores, kept = rng.random(count), []
    for row in np.argsort(-scores):
        if not (boxes.overlap(found[kept], found[row], of_smaller=of_smaller) > 0.3).any():
            kept.append(row)
    assert boxes.nms(found, scores, 0.3, of_smaller=of_smaller).tolist() == kept


def test_nms_keeps_one_of_equals():
    assert len(boxes.nms(np.array([[0.0, 0, 9, 9]] * 5), np.ones(5), 0.5)) == 1


def test_clipping():
    assert boxes.clip(np.array([[-3.0, 2, 50, 50]]), 40, 30).tolist() == [[0, 2, 40, 30]]
