"""`cascade align`: a file for each face, cut out and stood upright."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from PIL import Image
from typer import Option

from cascade import alignment
from cascade.cli import batch
from cascade.cli.options import Paths, Scheduler, with_detector
from cascade.detector import Detector
from cascade.images import read
from cascade.outputs import atomic

ENCODING: dict[str, dict[str, Any]] = {
    "png": {"format": "PNG", "compress_level": 1},
    "jpg": {"format": "JPEG", "quality": 95},
}


@with_detector(without=("attributes",))
def align(
    paths: Paths,
    detector: Detector,
    out: Annotated[Path, Option(metavar="DIR", help="Write here; run again to resume.")],
    template: Annotated[
        alignment.Template, Option(help="For recognition, for generators, or the box unturned.")
    ] = "arcface",
    size: Annotated[
        int | None, Option(help="A crop's side in pixels.", show_default="112, 1024 or 160")
    ] = None,
    margin: Annotated[
        float, Option(help="What to add on each side, as a share of the template.")
    ] = 0.0,
    largest: Annotated[bool, Option("--largest", help="Only each photo's largest face.")] = False,
    suffix: Annotated[Literal["png", "jpg"], Option("--format", help="The crops' format.")] = "png",
    transforms: Annotated[
        bool, Option("--transforms", help="Save each crop's matrix beside it, as JSON.")
    ] = False,
    scheduler: Scheduler = None,
) -> None:
    """Save each face as a square crop: photo_0.png, photo_1.png and so on, the surest first.

    \b
    Examples:
      cascade align photos/ --out faces/
      cascade align photos/ --out faces/ --largest --template ffhq --size 512
      cascade align photo.jpg --out faces/ --template box --margin 0.2
    """
    size = alignment.checked_size(template, size, margin)
    options = {"template": template, "size": size, "margin": margin, "largest": largest}
    settings = options, suffix, transforms
    job = partial(_align, *settings)
    batch.write_all(job, paths, out, detector, scheduler, settings=settings, videos=False)


def _align(
    options: dict[str, Any],
    suffix: str,
    transforms: bool,
    detector: Detector,
    source: str,
    target: Path,
) -> None:
    pixels = read(source)
    aligned = alignment.align(pixels, detector(pixels), **options)
    if not len(aligned.crops):
        batch.report(f"{source}: no face")
    for number, (crop, matrix) in enumerate(zip(*aligned, strict=True)):
        stem = target.stem if options["largest"] else f"{target.stem}_{number}"
        with atomic(target.with_name(f"{stem}.{suffix}")) as file:
            Image.fromarray(crop).save(file, **ENCODING[suffix])
        if transforms:
            with atomic(target.with_name(f"{stem}.json")) as file:
                file.write(json.dumps({"path": source, "transform": matrix.tolist()}).encode())
