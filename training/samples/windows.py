"""MTCNN's samples: windows sorted by their IoU with a face, and landmark faces beside them."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from cascade import boxes
from cascade.boxes import Indices
from tcdcn.geometry import Floats
from tcdcn.papers import box_frames
from training import augment
from training.samples import Batch, Kind
from training.samples.boxed import Boxed
from training.samples.crops import Crops
from training.samples.tiles import Tiles

NEGATIVE, PART, POSITIVE = 0.3, 0.4, 0.65  # the IoU below which, and the two from which
WINDOW = np.array([-0.5, -0.5, 0.5, 0.5])


@dataclass(frozen=True)
class Windows:
    """R-Net's and O-Net's: crops of scenes, and a share of landmark faces."""

    scenes: Crops
    faces: Boxed
    share: float

    def __call__(self, rng: Generator, count: int) -> Batch:
        marked = round(count * self.share)
        batch = self.scenes(rng, count - marked)
        on_face = batch["kinds"] == Kind.POSITIVE
        batch["kinds"] = kinds(on_face * overlaps(batch["boxes"]))
        batch["points"][:] = np.nan
        return _joined(batch, _landmark_faces(rng, self.faces, marked))


@dataclass(frozen=True)
class Cells(Tiles):
    """Tiles in which every window of an unpadded P-Net is a sample, as if it had been cut out."""

    @property
    def cells(self) -> int:
        """The windows across a tile."""
        return int(self.size - self.scan.window) // self.scan.stride + 1

    def _labels(
        self, photos: Indices, frames: Floats, angles: Floats, steps: Floats, borders: Floats
    ) -> Batch:
        tiles, seen, usable = self._faces(photos, frames, angles, steps, borders)
        steps = np.arange(self.cells) * self.scan.stride + self.scan.first
        middles = np.stack(np.meshgrid(steps, steps) * 2, axis=-1).reshape(-1, 4)
        relative = (seen[:, None] - middles) / self.scan.window
        shared = overlaps(relative)
        face, cell = np.nonzero(shared >= NEGATIVE)
        best_last = shared[face, cell].argsort()
        face, cell = face[best_last], cell[best_last]

        labels = np.full((len(photos), len(middles)), Kind.NEGATIVE)
        labels[tiles[face], cell] = usable[face] * kinds(shared[face, cell])
        targets = np.zeros((*labels.shape, 4), np.float32)
        targets[tiles[face], cell] = relative[face, cell]
        return {"kinds": labels.ravel(), "boxes": targets.reshape(-1, 4)}


@dataclass(frozen=True)
class Mosaics:
    """P-Net's: tiles of scenes, and a share of tiles that are paved with landmark faces."""

    scenes: Cells
    faces: Boxed
    share: float

    def __call__(self, rng: Generator, count: int) -> Batch:
        paved = round(count * self.share)
        batch = self.scenes(rng, count - paved)
        batch["points"] = np.full((len(batch["kinds"]), 5, 2), np.nan, np.float32)

        size, cells, window = self.scenes.size, self.scenes.cells, self.faces.size
        across, every = size // window, window // self.scenes.scan.stride
        faces = _landmark_faces(rng, self.faces, paved * across**2)
        pixels = faces.pop("pixels").reshape(paved, across, across, window, window, 3)
        mosaics = {"pixels": pixels.swapaxes(2, 3).reshape(paved, size, size, 3)}
        for name, labels in faces.items():
            shape, blank = labels.shape[1:], Kind.IGNORED if name == "kinds" else np.nan
            grid = np.full((paved, cells, cells, *shape), blank, labels.dtype)
            grid[:, ::every, ::every] = labels.reshape(paved, across, across, *shape)
            mosaics[name] = grid.reshape(-1, *shape)
        return _joined(batch, mosaics)


def overlaps(faces: Floats) -> Floats:
    """The IoU of windows with the squares around faces (..., 4), given in those windows' sides.

    With the box itself, no window would be a positive for a face in profile.
    """
    squares = boxes.around(boxes.centres(faces), boxes.longer_sides(faces)[..., None])
    return boxes.overlap(squares, WINDOW)


def kinds(overlaps: Floats) -> Indices:
    """The kind of window at each IoU."""
    ladder = np.array([Kind.NEGATIVE, Kind.IGNORED, Kind.PART, Kind.POSITIVE])
    return np.asarray(ladder[np.digitize(overlaps, [NEGATIVE, PART, POSITIVE])])


def head_frames(points: Floats) -> Floats:
    """Frames (N, 2, 3) like the squares around WIDER's boxes, which take in the forehead."""
    frames = box_frames(points, 1.15)
    frames[..., 2] -= 0.08 * frames[..., 1]
    return frames


def _landmark_faces(rng: Generator, faces: Boxed, count: int) -> Batch:
    batch = faces(rng, count)
    augment.recolour(rng, batch["pixels"])
    return {
        "pixels": batch["pixels"],
        "kinds": np.full(count, Kind.LANDMARK),
        "boxes": np.zeros((count, 4), np.float32),
        "points": batch["points"],
    }


def _joined(first: Batch, second: Batch) -> Batch:
    return {name: np.concatenate([first[name], second[name]]) for name in first}
