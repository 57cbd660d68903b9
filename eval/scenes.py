"""Photos of any size with any number of faces, for timing."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from matplotlib.cbook import get_sample_data
from numpy.typing import NDArray

from cascade.images import read


@dataclass(frozen=True)
class Scene:
    """Copies of the public-domain portrait of Grace Hopper in a grid, on a cloudy background."""

    width: int
    height: int
    faces: int

    def __str__(self) -> str:
        return f"{self.width} x {self.height}, {self.faces} face{'s' * (self.faces != 1)}"

    def pixels(self) -> NDArray[np.uint8]:
        """(H, W, 3) RGB, the same every time."""
        clouds = np.random.default_rng(0).integers(40, 216, (15, 20, 3), np.uint8)
        size = self.width, self.height
        canvas = np.asarray(cv2.resize(clouds, size, interpolation=cv2.INTER_CUBIC), np.uint8)
        if not self.faces:
            return canvas
        side = max(
            min(self.width // columns, self.height // math.ceil(self.faces / columns))
            for columns in range(1, self.faces + 1)
        )
        head = read(get_sample_data("grace_hopper.jpg", asfileobj=False))[30:390, 80:440]
        tile = cv2.resize(head, (side, side), interpolation=cv2.INTER_AREA)
        for number in range(self.faces):
            top, left = (side * step for step in divmod(number, self.width // side))
            canvas[top : top + side, left : left + side] = tile
        return canvas


SCENES = (
    Scene(112, 112, 1),
    *(Scene(640, 480, faces) for faces in (0, 1, 10)),
    *(Scene(1920, 1080, faces) for faces in (0, 1, 100, 1000)),
    *(Scene(4000, 3000, faces) for faces in (0, 1, 100, 1000)),
    *(Scene(8000, 6000, faces) for faces in (0, 1, 1000)),
)
