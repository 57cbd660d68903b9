"""The `cascade` command. Each subcommand has a file; `options` and `batch` are what they share."""

import signal
import sys

import typer

from cascade.cli.align import align
from cascade.cli.batch import describe, report
from cascade.cli.blur import blur
from cascade.cli.detect import detect

app = typer.Typer(
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(detect)
app.command()(align)
app.command()(blur)


@app.callback()
def _cascade() -> None:
    """Find, align and hide the faces in photos and videos.

    \b
    Examples:
      cascade detect photo.jpg
      cascade align photos/ --out faces/
      cascade blur photos/ clip.mp4 --out public/
    """


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Tidy up as for Ctrl-C.
    try:
        app(prog_name="cascade")
    except (OSError, ValueError, ImportError, RuntimeError) as error:
        report(describe(error))
        sys.exit(1)
