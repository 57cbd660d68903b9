"""Find faces and their landmarks. Arrays are RGB."""

from cascade.alignment import Aligned, align
from cascade.detector import Detector, detect
from cascade.draw import draw
from cascade.faces import Face, Faces
from cascade.hiding import blur, blur_file
from cascade.images import ImageError
from cascade.tracker import Tracker

__all__ = [
    "Aligned",
    "Detector",
    "Face",
    "Faces",
    "ImageError",
    "Tracker",
    "align",
    "blur",
    "blur_file",
    "detect",
    "draw",
]
