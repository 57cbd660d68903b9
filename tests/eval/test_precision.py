import numpy as np
import pytest

from eval import wider
from eval.precision import average_precision, match

A, B, NOWHERE = [0, 0, 20, 20], [50, 0, 70, 20], [200, 200, 220, 220]


@pytest.mark.parametrize(
    ("boxes", "scores", "counts", "expected"),
    [
        pytest.param([A, B], [0.9, 0.8], [1, 1], 1, id="perfect"),
        pytest.param([], [], [1, 1], 0, id="nothing found"),
        pytest.param([A, B], [0.5, 0.5], [1, 1], 1, id="equal scores"),
        pytest.param([A, A, B], [0.9, 0.8, 0.7], [1, 1], 5 / 6, id="a second hit is false"),
        pytest.param([B, B, A], [0.9, 0.8, 0.7], [1, 0], 1, id="uncounted faces are dropped"),
        pytest.param([A, NOWHERE], [0.1, 0.9], [1, 0], 0.5, id="unsorted"),
        pytest.param([[0, 0, 20, 9.6]], [0.9], [1, 0], 1, id="sides are inclusive"),
        pytest.param([[0, 0, 20, 9.4]], [0.9], [1, 0], 0, id="under a half"),
    ],
)
def test_average_precision(labelled, boxed, boxes, scores, counts, expected):
    ap = average_precision([labelled([A, B])], [boxed(boxes, scores)], [np.array(counts, bool)])
    assert ap == pytest.approx(expected)


def test_photos_are_pooled_and_backgrounds_count(labelled, boxed):
    photos = [labelled([A]), labelled([]), labelled([A, B])]
    found = [boxed([A], [0.9]), boxed([A], [0.8]), boxed([B], [0.3])]
    assert average_precision(photos, found) == pytest.approx(1 / 3 + 1 / 3 * 2 / 3)
    assert match(photos, found).found().tolist() == [True, False, True]
    assert match(photos, found).found(0.5).tolist() == [True, False, False]


def test_result_files_have_the_official_form_and_read_back(labelled, boxed, tmp_path):
    photos, faces = [labelled([A])], boxed([[1.5, 2, 11.5, 22]], [0.75])
    wider.write_results(tmp_path, photos, [faces])
    assert (
        tmp_path / "event/photo.txt"
    ).read_text() == "photo\n1\n1.50 2.00 10.00 20.00 0.750000\n"
    [back] = wider.read_results(tmp_path, photos)
    assert (back.boxes.tolist(), back.scores.tolist()) == (faces.boxes.tolist(), [0.75])
