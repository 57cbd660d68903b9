"""A refiner for a user's own points."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cascade import models
from eval.datasets.own import read_any
from eval.labels import Labelled
from tcdcn.dense import Dense
from tcdcn.geometry import invert, transform, upright
from tcdcn.rcpr import SIZE, Rcpr
from training import ferns, pack
from training.anchors import anchored
from training.jobs import Recipe, Workspace
from training.recipes.designs import DESIGNS

NETWORKS = *DESIGNS, "rcpr"
LEAST_CONTEXT = 2.8  # even for a single point, the crop shows the face


def recipe(labels: Path, network: str, space: Workspace, start: Sequence[Path] = ()) -> Recipe:
    """Pack the faces, and return the recipe that teaches one of `NETWORKS` their points."""
    if network not in NETWORKS:
        raise ValueError(f"the networks are {', '.join(NETWORKS)}; got {network!r}")
    photos = read_any(labels)
    points, fewest = photos[0].landmarks.shape[1], 2 if network == "rcpr" else 1
    if points < fewest:
        raise ValueError(f"{labels} has {points} points a face, and {network} needs {fewest}")
    for folder in start:
        if not (folder / f"{network}.safetensors").exists():
            raise ValueError(f"{folder} holds no network {network!r} to begin with")
        if (theirs := models.read_refiner(folder).points) != points:
            raise ValueError(f"{folder} places {theirs} points, but {labels} has {points}")

    source = f"own-{network}-{_digest(photos)}"
    _claim(space, source)
    size = DESIGNS[network].size if network in DESIGNS else SIZE
    if space.machine.leads and not pack.exists(space.packs / source):
        pack.write(anchored(photos, 0.7 * size), space.packs / source)
    space.machine.wait()
    if network == "rcpr":
        return Recipe([Rcpr(ferns.FILE, points)], [ferns.Boost(source)])
    context = _context(space.pack({source: 1}))
    refiner = Dense(network, size, context, points, DESIGNS[network].reading)
    return DESIGNS[network].recipe(refiner, source, space.out)


def _context(faces: pack.Pack) -> float:
    """The side of an upright crop that holds all the points of nine faces in ten."""
    places = transform(invert(upright(faces.landmarks[:, :5], 1)), faces.landmarks)
    reach = np.percentile(np.nanmax(abs(places), axis=(1, 2)), 90)
    return round(max(2.1 * float(reach), LEAST_CONTEXT), 2)


def _digest(photos: Sequence[Labelled]) -> str:
    digest = hashlib.sha256()
    for photo in photos:
        digest.update(bytes(Path(photo.path.name)) + photo.landmarks.tobytes())
        digest.update(photo.ignored.tobytes())
    return digest.hexdigest()[:12]


def _claim(space: Workspace, source: str) -> None:
    """Refuse to resume a run on other labels, which would do nothing and seem to have worked."""
    note = space.out / "source.txt"
    if (space.out / "jobs").exists():
        if not note.exists() or note.read_text() != source:
            raise ValueError(
                f"{space.out} holds a run on other labels or another network; choose a new --out"
            )
    elif space.machine.leads:
        space.out.mkdir(parents=True, exist_ok=True)
        note.write_text(source)
