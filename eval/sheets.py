"""Many faces on one page, to look through."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cascade.boxes import around, centres, sides
from cascade.images import read
from eval.labels import Labelled

TILE, COLUMNS, MOST = 96, 16, 192


def contact_sheet(photos: Sequence[Labelled], chosen: NDArray[np.bool_]) -> Image.Image:
    """The largest of the (F,) chosen faces of all photos, each with some of its surroundings."""
    paths = [photo.path for photo in photos for _ in photo.boxes]
    boxes = np.concatenate([photo.boxes for photo in photos])
    size, centre = sides(boxes), centres(boxes)
    largest = np.flatnonzero(chosen)[np.argsort(-size[chosen])[:MOST]]
    sheet = Image.new("RGB", (COLUMNS * TILE, max(1, -(-len(largest) // COLUMNS)) * TILE))
    for place, face in enumerate(largest):
        corners = around(centre[face], 2 * size[face]).round().tolist()
        tile = Image.fromarray(read(paths[face])).crop(corners).resize((TILE, TILE))
        sheet.paste(tile, (place % COLUMNS * TILE, place // COLUMNS * TILE))
    return sheet
