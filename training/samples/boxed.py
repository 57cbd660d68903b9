"""Samples for the papers' networks, which see a face in an unturned box."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from cascade.boxes import Indices
from tcdcn.geometry import MIRRORED, Floats, invert, transform
from tcdcn.papers import PATCH, PATCH_POINTS, box_frames, patch_frames
from tcdcn.pyramid import cut
from training import augment
from training.pack import Lottery, Pack
from training.samples import Batch
from training.samples.dense import heads, shaken, worth

SHIFTS = {2: 0.05, 3: 0.02}  # by level, the most that a patch lies off its point, in box sides


@dataclass(frozen=True)
class _Faces:
    pack: Pack

    def _draw(
        self, rng: Generator, count: int, place: Callable[[Floats], Floats]
    ) -> tuple[Indices, Floats, Floats, Indices]:
        """Faces' photos, their frames (moved, turned, zoomed, mirrored), points and attributes."""
        faces = self._lottery(rng, count)
        points, attributes = self.pack.landmarks[faces], self.pack.attributes[faces]
        frames = shaken(rng, place(points))
        mirrored = augment.mirror(rng, frames)
        points[mirrored] = points[mirrored][:, MIRRORED]
        poses = attributes[:, 0]
        attributes[:, 0] = np.where(mirrored & (poses >= 0), 4 - poses, poses)
        return self.pack.photos[faces], frames, points, attributes

    @cached_property
    def _lottery(self) -> Lottery:
        return self.pack.lottery(self.pack.photos, worth(self.pack))


@dataclass(frozen=True)
class Boxed(_Faces):
    """Whole faces, with points in the crop's unit square and the attributes' class numbers.

    Attributes:
        place: gives the exact frames (N, 2, 3) for five points (N, 5, 2).
        order: the points that the network answers with.
        drift: the spread of a further shift, in the crop's sides.
    """

    size: int
    place: Callable[[Floats], Floats] = box_frames
    order: Sequence[int] = range(5)
    drift: float = 0

    def __call__(self, rng: Generator, count: int) -> Batch:
        photos, frames, points, attributes = self._draw(rng, count, self.place)
        frames[..., 2] = transform(frames, rng.normal(0, self.drift, (count, 1, 2)))[:, 0]
        points = transform(invert(frames), points).astype(np.float32)
        pixels = cut(self.pack.pyramids, photos, frames, self.size)
        augment.cover(rng, pixels, heads(points), 0.12)
        return {"pixels": pixels, "points": points[:, self.order], "attributes": attributes}


@dataclass(frozen=True)
class Patches(_Faces):
    """The ten patches a face of one of Sun's later levels, each with its point."""

    level: int

    def __call__(self, rng: Generator, count: int) -> Batch:
        photos, box, points, _ = self._draw(rng, count, box_frames)
        points = points[:, PATCH_POINTS]
        shifts = rng.uniform(-1, 1, points.shape) * SHIFTS[self.level] @ box[..., :2].swapaxes(1, 2)
        frames = patch_frames(box, points + shifts, self.level)
        pixels = cut(self.pack.pyramids, photos, frames, PATCH).reshape(count, -1, PATCH, 3)
        places = transform(invert(frames), points[:, :, None])[:, :, 0]
        return {"pixels": pixels, "points": places.astype(np.float32)}
