"""Find faces and their landmarks. Arrays are RGB."""

from cascade.draw import draw
from cascade.faces import Face, Faces
from cascade.images import ImageError

__all__ = ["Face", "Faces", "ImageError", "draw"]
