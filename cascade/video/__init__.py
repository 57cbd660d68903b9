"""Video files, through PyAV. It is imported only when a video is opened."""

from cascade.video.reading import SUFFIXES, Frame, Tracked, frames, is_video, track
from cascade.video.writing import rewrite, rewrite_planes

__all__ = [
    "SUFFIXES",
    "Frame",
    "Tracked",
    "frames",
    "is_video",
    "rewrite",
    "rewrite_planes",
    "track",
]
