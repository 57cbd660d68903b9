"""A refiner's samples: upright crops, placed by points as rough as a detector's."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from tcdcn.geometry import MIRRORED, invert, squares, transform, upright
from tcdcn.pyramid import cut
from tcdcn.refiner import Upright
from training import augment
from training.pack import Lottery, Pack
from training.samples import Batch

SMALLEST, SHARP = 8, 24  # pixels from eyes to mouth: labels on smaller faces are rougher


@dataclass(frozen=True)
class Landmarks:
    """Points are given in the crop's unit square, with the attributes' class numbers."""

    pack: Pack
    refiner: Upright

    def __call__(self, rng: Generator, count: int) -> Batch:
        faces = self._lottery(rng, count)
        points, context = self.pack.landmarks[faces], self.refiner.context
        exact = upright(points, context)
        sides = np.hypot(exact[:, 0, 0], exact[:, 1, 0])
        rough = rng.uniform(0.3, 1.5, count)
        frames = squares(
            exact[..., 2] + rng.normal(0, 0.035, (count, 2)) * (sides * rough)[:, None],
            sides * np.exp(rng.normal(-0.02, 0.09, count) * rough),
            np.arctan2(exact[:, 1, 0], exact[:, 0, 0]) + rng.normal(0, 0.14, count) * rough,
        )
        frames[..., 0] *= np.exp(rng.normal(0, 0.05, (count, 1)))  # wider and narrower heads
        mirrored = augment.mirror(rng, frames)

        pixels = cut(self.pack.pyramids, self.pack.photos[faces], frames, self.refiner.size)
        span = 2.5 / context  # a face's height in the crop
        heads = squares(np.tile([0, -0.08 * span], (count, 1)), np.full(count, span))
        augment.cover(rng, pixels, heads, 0.25)
        augment.recolour(rng, pixels)
        augment.degrade(rng, pixels, 0.15)
        augment.crop_to(pixels, augment.views(rng, count, 0.06) * span)

        points = transform(invert(frames), points).astype(np.float32)
        points[mirrored] = points[mirrored][:, MIRRORED]
        attributes = self.pack.attributes[faces]
        turned = mirrored & (attributes[:, 0] >= 0)
        attributes[turned, 0] = 4 - attributes[turned, 0]
        return {"pixels": pixels, "points": points, "attributes": attributes}

    @cached_property
    def _lottery(self) -> Lottery:
        frames = upright(np.nan_to_num(self.pack.landmarks), 1)
        spans = np.hypot(frames[:, 0, 0], frames[:, 1, 0])
        usable = ~self.pack.ignored & ~np.isnan(self.pack.landmarks).any(axis=(1, 2))
        weights = np.where(usable & (spans >= SMALLEST), np.minimum(spans, SHARP) ** 2, 0)
        return self.pack.lottery(self.pack.photos, weights)
