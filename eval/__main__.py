"""`python -m eval`."""

import logging
import sys

import typer

from eval.collections import collections
from eval.commands import alignment, detection, jobs, papers, speed

app = typer.Typer(
    help="Score and time face detectors: ours, with any options, and their peers.",
    epilog="Example: python -m eval wider cascade:min_face=20 yunet-n --data ~/faces --every 6",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("wider")(detection.wider_face)
app.command("fddb")(detection.fddb_roc)
app.command("stages")(detection.stage_by_stage)
app.command("recall")(detection.recall)
app.command("false-faces")(detection.false_faces)
app.command("landmarks")(alignment.landmarks)
app.command("published")(papers.published)
app.command("runtimes")(papers.runtimes)
app.command("speed")(speed.speed)
app.command("tradeoff")(speed.tradeoff)
app.command("landmark-speed")(speed.landmark_speed)
app.command("startup")(speed.startup)
app.command("features")(speed.feature_times)
app.command("hiding")(jobs.hide_photos)
app.command("hiding-clips")(jobs.hide_clips)
app.command("tracking")(jobs.track)
app.command("shake")(jobs.shake)
app.command("collections")(collections)

if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("eval").setLevel(logging.INFO)
    try:
        app()
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f"error: {error}; docs/evaluation.md says how to install the peers")
