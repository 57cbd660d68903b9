"""How well faces are hidden and followed."""

from functools import partial
from pathlib import Path
from typing import Annotated

import cv2
import typer

from cascade import video
from cascade.detector import Detector
from cascade.hiding import Cover, wary
from cascade.hiding.pixels import MARGIN, Method
from cascade.hiding.search import THRESHOLD, search
from cascade.images import read
from cascade.tracker import RESCAN, Tracker
from eval import hiding, tracking
from eval.commands.options import OUT, Data, Every, Out, place, publish
from eval.datasets import wider
from eval.detectors import build
from eval.report import progress

PEER = "yunet-n:threshold=0.85"
SAMPLES = Path(__file__).parents[2] / "samples"

How = Annotated[Method, typer.Option(help="How a face is hidden.")]
Landmarks = Annotated[int, typer.Option(help="Points a face: 5 or 68.")]


def hide_photos(
    data: Data,
    every: Every = 1,
    aside: Annotated[bool, typer.Option(help="Use the training photos set aside.")] = False,
    method: How = "blur",
    threshold: float = THRESHOLD,
    margin: float = MARGIN,
    out: Out = OUT,
) -> None:
    """Faces that YuNet-n still finds in WIDER FACE photos after hiding, and the area changed."""
    split = "aside" if aside else "val"
    photos = wider.read(data, split)[::every]
    cover = Cover(method, margin)
    find = partial(search, wary(threshold=threshold, threads=1))
    detectors = find, build(PEER, data), build("cascade", data)
    sums = hiding.total(hiding.hide_photo(p, cover, *detectors) for p in progress(photos, "hiding"))
    cells = _leaks(sums.before, sums.after) | {
        "ours after": sums.ours,
        "labelled faces hidden": f"{sums.hidden / max(1, sums.faces):.1%}",
        "other area changed": f"{sums.spilt / len(photos):.2%}",
        "stray PNG pixels": sums.stray,
    }
    title = (
        f"Hiding in {len(photos)} WIDER FACE {split} photos: threshold {threshold}, margin {margin}"
    )
    publish(place(out, f"hiding-{split}-{method}", every), title, "method", {method: cells})


def hide_clips(
    data: Data,
    every: Annotated[int, typer.Option(min=1, metavar="N", help="Search every Nth frame.")] = 1,
    method: How = "blur",
    out: Out = OUT,
) -> None:
    """Faces that YuNet-n still finds in the clips after hiding, and whether all else is kept."""
    rows = {}
    for clip in progress(_clips(data), "hiding"):
        before, after, same = hiding.hide_clip(
            clip, Cover(method), wary(), build(PEER, data), every
        )
        kept = {name: "same" if equal else "CHANGED" for name, equal in same.items()}
        rows[clip.name] = _leaks(before, after) | kept
    publish(place(out, f"hiding-clips-{method}", every), f"Hiding by {method}", "clip", rows)


def track(
    data: Data,
    rescan: Annotated[int, typer.Option(min=1, help="Frames between full scans.")] = RESCAN,
    landmarks: Landmarks = 5,
    out: Out = OUT,
) -> None:
    """Tracking against a full scan and YuNet-n on every frame: time, faces kept and lag."""
    cv2.setNumThreads(1)
    detector, rows = Detector(landmarks=landmarks, threads=1), {}
    for clip in progress(_clips(data), "tracking"):
        tracker, peer = Tracker(detector, rescan=rescan), build("yunet-n", data)
        times, found = tracking.race(clip, {"tracker": tracker, "scan": detector, "YuNet-n": peer})
        scanned, tracked = found["scan"], found["tracker"]
        delay, distance = tracking.lag(scanned, tracked)
        rows[clip.name] = {f"{name} ms": f"{time.wall:.1f}" for name, time in times.items()} | {
            "speed-up": f"{times['YuNet-n'].wall / times['tracker'].wall:.1f}",
            "scanned faces": str(sum(map(len, scanned))),
            "tracked faces": str(sum(map(len, tracked))),
            "kept": f"{tracking.kept(scanned, tracked):.1%}",
            "ids": str(len({face.id for faces in tracked for face in faces})),
            "lag, frames": f"{delay:.2f}",
            "lag, % of face": f"{distance:.2f}",
        }
    title = f"Tracking decoded frames on one thread, with a full scan every {rescan}"
    publish(place(out, f"tracking-{landmarks}"), title, "clip", rows)


def shake(
    frames: Annotated[int, typer.Option(min=2)] = 200,
    noise: Annotated[float, typer.Option(help="Its standard deviation, in grey levels.")] = 4,
    landmarks: Landmarks = 5,
    out: Out = OUT,
) -> None:
    """Landmark shake on the sample portraits under sensor noise, raw and smoothed."""
    detector, rows = Detector(landmarks=landmarks, threads=1), {}
    for path in progress(sorted(SAMPLES.glob("*.jpg")), "shaking"):
        for scale in (1, 0.5):
            photo = cv2.resize(read(path), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            raw, smooth = tracking.shake(read(photo), detector, frames, noise)
            cells = {"raw": raw, "smoothed": smooth, "ratio": smooth / raw}
            rows[f"{path.stem} at {scale:.0%}"] = {name: f"{v:.3f}" for name, v in cells.items()}
    title = f"Shake in % of the face's size, over {frames} frames with noise of {noise:g} levels"
    publish(place(out, f"shake-{landmarks}"), title, "photo", rows)


def _clips(data: Path) -> list[Path]:
    if clips := sorted(filter(video.is_video, data.glob("video/*"))):
        return clips
    raise ValueError(f"found no clip in {data / 'video'}")


def _leaks(before: int, after: int) -> dict[str, object]:
    return {"YuNet-n before": before, "after": after, "share": f"{after / max(1, before):.2%}"}
