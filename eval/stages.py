"""A cascade seen from inside: what each stage lets through, and how long it takes."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from cascade import boxes, models, stages
from cascade.faces import Faces
from cascade.images import read
from cascade.runner import Runner
from eval.labels import Labelled
from eval.precision import match
from eval.report import progress
from tcdcn.pyramid import Pixels, Pyramid

HEIGHTS = {"10-19 px": (10, 20), "20-49 px": (20, 50), "50+ px": (50, np.inf)}


def trace(run: Runner, model: models.Model, pixels: Pixels) -> Iterator[stages.Candidates]:
    """The candidates after P-Net and after each look, for a photo searched at full size."""
    pyramids = [Pyramid(pixels)]
    yield (found := stages.propose(run, model, pyramids, [1]))
    for look in model.looks:
        yield (found := stages.judge(run, look, pyramids, found))


def table(
    folder: Path, photos: Sequence[Labelled], device: str = "cpu"
) -> dict[str, dict[str, str]]:
    """A row for each stage: candidates and milliseconds a photo, and recall by height."""
    run, model = Runner(folder, device=device), models.read_model(folder)
    names = ["pnet", *(look.network + " mirrored" * look.mirrored for look in model.looks)]
    passed, seconds = defaultdict(list), dict.fromkeys(names, 0.0)
    for photo in progress(photos, "tracing"):
        steps = trace(run, model, read(photo.path))
        for name in names:
            start = time.perf_counter()
            found = next(steps)
            seconds[name] += time.perf_counter() - start
            passed[name].append(Faces(found.boxes, np.ones(len(found)), found.points))

    heights = boxes.longer_sides(np.concatenate([photo.boxes for photo in photos]))
    heights[np.concatenate([photo.ignored for photo in photos])] = 0
    rows = {}
    for name in names:
        hits = [match(photos, passed[name], overlap).found() for overlap in (0.3, 0.5)]
        rows[name] = {
            "candidates": f"{np.mean([len(faces) for faces in passed[name]]):.0f}",
            "ms": f"{1000 * seconds[name] / len(photos):.1f}",
        }
        for label, (low, high) in HEIGHTS.items():
            if (group := (low <= heights) & (heights < high)).any():
                rows[name][label] = " / ".join(f"{hit[group].mean():.3f}" for hit in hits)
    return rows
