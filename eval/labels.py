"""What every data set reader returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Labelled:
    """A photo with N labelled faces, in continuous coordinates (a pixel's centre at index + 0.5).

    Attributes:
        boxes: (N, 4) x1, y1, x2, y2; NaN where the set gives none.
        landmarks: (N, K, 2), the image's left first; NaN where the set gives none.
        ignored: (N,) faces that count neither as a face nor as background.
        attributes: one (N,) column of class numbers a name; -1 where unknown.
    """

    path: Path
    boxes: NDArray[np.float32]
    landmarks: NDArray[np.float32]
    ignored: NDArray[np.bool_]
    attributes: Mapping[str, NDArray[np.int64]] = field(default_factory=dict)
