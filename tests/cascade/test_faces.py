import numpy as np
import pytest

from cascade import Faces

FACES = Faces(np.arange(12).reshape(3, 4), [0.9, 0.8, 0.3], np.zeros((3, 5, 2)), {"yaw": [1, 2, 3]})


@pytest.mark.parametrize("rows", [slice(2), [0, 1], FACES.scores > 0.5])
def test_rows_take_every_column_along(rows):
    assert FACES[rows] == Faces(FACES.boxes[:2], [0.9, 0.8], np.zeros((2, 5, 2)), {"yaw": [1, 2]})
    assert FACES[rows] != FACES


def test_iterating_gives_named_faces():
    assert [(f.box[0], f.attributes["yaw"], f.id) for f in FACES] == [
        (0, 1, -1),
        (4, 2, -1),
        (8, 3, -1),
    ]


def test_no_faces_are_ordinary():
    assert not Faces.empty() and list(Faces.empty()) == [] and len(FACES[FACES.scores > 1]) == 0


def test_columns_of_different_lengths_are_refused():
    with pytest.raises(ValueError, match=r"\(2, 4\)"):
        Faces(np.zeros((2, 4)), [1], np.zeros((1, 5, 2)))
