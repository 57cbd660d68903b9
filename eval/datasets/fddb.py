"""FDDB, whose faces are ellipses."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from eval.datasets.common import first_file, present
from eval.datasets.text import counted, rows
from eval.labels import Labelled


@dataclass(frozen=True, eq=False)
class Elliptical(Labelled):
    """A photo whose boxes are the bounds of ellipses.

    Attributes:
        name: the photo's name in FDDB's lists.
        ellipses: (N, 5) as published: two radii, the first one's angle in radians, and x and y of
            the centre as pixel indices.
    """

    name: str = field(kw_only=True)
    ellipses: NDArray[np.float64] = field(kw_only=True)


def read(data: Path) -> list[Elliptical]:
    """The photos of all folds, in the order of their lists."""
    folds = first_file(data / "fddb/FDDB-folds")
    photos = (
        _labelled(data / "fddb/originalPics", name, table[:, :5])
        for file in sorted(folds.glob("FDDB-fold-*-ellipseList.txt"))
        for name, table in counted(rows(file), 6)
    )
    return present(photos, folds)


def _labelled(images: Path, name: str, ellipses: NDArray[np.float64]) -> Elliptical:
    major, minor, angle = ellipses.T[:3]
    axes = np.stack([np.cos(angle), np.sin(angle)])
    half, centre = np.hypot(major * axes, minor * axes[::-1]).T, ellipses[:, 3:] + 0.5
    return Elliptical(
        images / f"{name}.jpg",
        np.hstack([centre - half, centre + half]).astype(np.float32),
        np.full((len(ellipses), 5, 2), np.nan, np.float32),
        np.zeros(len(ellipses), bool),
        name=name,
        ellipses=ellipses,
    )
