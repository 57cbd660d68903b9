"""Making faces unrecognisable: in an array (`blur`) or in a photo or video file (`blur_file`)."""

from cascade.hiding.files import blur_file
from cascade.hiding.pixels import Cover, blur
from cascade.hiding.search import wary

__all__ = ["Cover", "blur", "blur_file", "wary"]
