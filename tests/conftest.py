import os
import subprocess
import sys
from pathlib import Path

import pytest

import cascade
from cascade import images

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets."""
    if not os.environ.get("CASCADE_DATA"):
        pytest.skip("CASCADE_DATA names no folder of data sets")
    return ROOT / os.environ["CASCADE_DATA"]


@pytest.fixture(scope="session")
def samples():
    return ROOT / "samples"


@pytest.fixture
def astronaut(samples):
    """(512, 512, 3) RGB, with one face of about 100 pixels."""
    return images.read(samples / "astronaut.jpg")


@pytest.fixture
def hopper(samples):
    """(600, 512, 3) RGB, with one face of about 200 pixels."""
    return images.read(samples / "hopper.jpg")


@pytest.fixture(scope="session")
def detector():
    return cascade.Detector()


@pytest.fixture
def cli(tmp_path):
    """Runs the command in a process of its own, in `tmp_path`."""

    def run(*arguments, stdin=b"", **options):
        command = [sys.executable, "-m", "cascade", *map(str, arguments)]
        done = subprocess.run(
            command, input=stdin, capture_output=True, cwd=tmp_path, timeout=300, **options
        )
        done.stdout = done.stdout.decode(errors="surrogateescape")
        done.stderr = done.stderr.decode()
        return done

    return run
