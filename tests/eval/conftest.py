from pathlib import Path

import numpy as np
import pytest

from cascade.faces import Faces
from eval.labels import Labelled


@pytest.fixture
def labelled():
    """Makes a labelled photo from boxes."""

    def make(boxes):
        boxes = np.reshape(boxes, (-1, 4)).astype(np.float32)
        points = np.full((len(boxes), 5, 2), np.nan)
        return Labelled(Path("event/photo.jpg"), boxes, points, np.zeros(len(boxes), bool))

    return make


@pytest.fixture
def boxed():
    """Makes `Faces` from boxes and scores."""
    return lambda boxes, scores: Faces(
        np.reshape(boxes, (-1, 4)), scores, np.zeros((len(scores), 5, 2))
    )
