"""`cascade detect`, as a process."""

import csv
import io
import json
import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
import termios
import time

import numpy as np
import pytest
from PIL import Image

from cascade import images, records

NAMES = ["-a.jpg", "=1+1.JPG", "b é 写真 '\".jpg", "sub/c.jpeg"]


@pytest.fixture
def small(astronaut, tmp_path):
    Image.fromarray(astronaut[20:220, 130:320]).save(tmp_path / "small.jpg")
    return tmp_path / "small.jpg"


@pytest.fixture
def folder(tmp_path, small):
    (tmp_path / "in/sub").mkdir(parents=True)
    for name in NAMES:
        shutil.copy(small, tmp_path / "in" / name)
    return [f"in/{name}" for name in NAMES]


@pytest.fixture
def many(tmp_path, small):
    (tmp_path / "many").mkdir()
    names = [f"many/{number:03}.jpg" for number in range(200)]
    for name in names:
        os.link(small, tmp_path / name)
    return names


def paths(text):
    return [json.loads(line)["path"] for line in text.splitlines()]


def start(tmp_path, *arguments):
    """A run that has written its first records to faces.jsonl."""
    command = [sys.executable, "-m", "cascade", "detect", "--out", "faces.jsonl", *arguments]
    process = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, process_group=0)
    out = tmp_path / "faces.jsonl"
    while process.poll() is None and not (out.exists() and out.read_text().count("\n") >= 3):
        time.sleep(0.005)
    return process


def test_one_photo(cli, detector, small):
    done = cli("detect", "small.jpg")
    assert (done.returncode, done.stderr) == (0, "")
    record, faces = json.loads(done.stdout), detector(small)
    (face,) = record.pop("faces")
    assert record == {"path": "small.jpg", "width": 190, "height": 200}
    assert list(face) == ["box", "score", "landmarks"]
    assert np.allclose(face["box"], faces.boxes[0], atol=0.01)
    assert np.allclose(face["landmarks"], faces.landmarks[0], atol=0.01)


def test_standard_input_and_options(cli, small, tmp_path):
    options = "--attributes", "--refiner", "tcdcn", "--min-face", 30, "--draw", "drawn"
    record = json.loads(cli("detect", "-", *options, stdin=small.read_bytes()).stdout)
    assert record["path"] == "-" and 0 <= record["faces"][0]["smile"] <= 1
    assert images.read(tmp_path / "drawn/stdin.jpg").shape == (200, 190, 3)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_broken_photo_among_others(cli, folder, tmp_path, threads):
    (tmp_path / "in/broken\x1b[2J.jpg").write_text("404")
    done = cli("detect", "in", "missing.jpg", "--threads", threads)
    assert done.returncode == 1 and paths(done.stdout) == folder
    assert done.stderr.splitlines() == [
        r"cascade: in/broken\x1b[2J.jpg: not a JPEG, PNG, HEIC, AVIF, WebP, TIFF, BMP, GIF or PPM "
        "image",
        "cascade: missing.jpg: No such file or directory",
        "cascade: 2 of 6 files failed",
    ]


def test_csv(cli, small, tmp_path):
    for name in NAMES[:3]:
        shutil.copy(small, tmp_path / name)
    rows = csv.DictReader(io.StringIO(cli("detect", "--csv", "--", *NAMES[:3]).stdout))
    assert [row["path"] for row in rows] == ["./-a.jpg", "./=1+1.JPG", NAMES[2]]


@pytest.mark.parametrize("out", ["faces.jsonl", "new/faces.CSV"])
def test_a_second_run_does_only_what_is_new(cli, folder, tmp_path, out):
    cli("detect", folder[0], "--out", out)
    (tmp_path / folder[0]).write_text("This would fail, if it were read again.")
    done = cli("detect", tmp_path / "in", "--out", out)
    assert (done.returncode, done.stdout) == (0, "") and "skipping 1 of 4" in done.stderr
    found = [tmp_path / record.path for record in records.read(tmp_path / out)]
    assert found == [tmp_path / name for name in folder]
    assert (tmp_path / out).read_text().startswith("path," if out.endswith("CSV") else "{")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["small.jpg", "--out", "small.jpg"], "choose another file"),
        (["small.jpg", "--draw", "."], "choose another folder"),
        (["small.jpg", "--threshold", "7"], "threshold"),
        (["small.jpg", "--model", "nowhere"], "nowhere"),
        (["empty"], "found no photos"),
    ],
)
def test_a_mistake_gets_one_line_and_loses_nothing(cli, small, tmp_path, arguments, message):
    (tmp_path / "empty").mkdir()
    before, done = small.read_bytes(), cli("detect", *arguments)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and message in line and small.read_bytes() == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_resumes(cli, many, tmp_path, stop):
    process = start(tmp_path, "many", "--draw", "drawn", "--threads", "2")
    (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
    assert process.communicate(timeout=60)[1] == b""  # It ends when the workers are gone too.
    assert process.returncode != 0
    assert stop == signal.SIGKILL or not list(tmp_path.glob("drawn/*.partial"))

    done = cli("detect", "many", "--out", "faces.jsonl", "--draw", "drawn")
    assert done.returncode == 0 and paths((tmp_path / "faces.jsonl").read_text()) == many
    drawn = sorted(tmp_path.glob("drawn/*.jpg"))
    assert [f"many/{path.name}" for path in drawn] == many
    assert len({path.read_bytes() for path in drawn}) == 1


def test_a_full_disk(cli, folder, tmp_path):
    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600))

    assert cli("detect", "in", "--draw", "drawn", "--threads", 1, preexec_fn=fill).returncode == 1
    assert not list(tmp_path.glob("drawn/**/*"))
    done = cli("detect", "in", "--out", "faces.jsonl", "--threads", 1, preexec_fn=fill)
    assert done.returncode == 1 and "faces.jsonl" in done.stderr
    assert paths((tmp_path / "faces.jsonl").read_text()) == folder[:2]
    assert cli("detect", "in", "--out", "faces.jsonl").returncode == 0
    assert paths((tmp_path / "faces.jsonl").read_text()) == folder


def test_a_terminal_gets_a_progress_bar(folder, tmp_path):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "cascade", "detect", "in"]
    termios.tcsetwinsize(terminal, (24, 80))
    printed = subprocess.check_output(command, cwd=tmp_path, stderr=terminal, text=True)
    assert b"0/4" in os.read(screen, 4096) and paths(printed) == folder


@pytest.mark.parametrize("command", [[], ["detect"], ["align"], ["blur"]])
def test_help_shows_examples(cli, command):
    assert f"  cascade {''.join(command)}" in cli(*command, "--help").stdout.split("Examples")[1]


def test_a_video_is_recorded_drawn_and_resumed(cli, film, astronaut, tmp_path):
    film(tmp_path / "clip.mp4", [astronaut[20:220, 130 + n : 330 + n].copy() for n in range(6)])
    assert cli("detect", "clip.mp4", "--out", "faces.jsonl", "--draw", "drawn").returncode == 0
    out = tmp_path / "faces.jsonl"
    whole, found = out.read_text(), list(records.read(out))
    assert [(r.frame, r.last, len(r.faces)) for r in found] == [(n, n == 5, 1) for n in range(6)]
    assert len({r.faces.ids[0] for r in found}) == 1 and found[5].time > found[0].time
    assert len(cli("detect", "drawn/clip.mp4").stdout.splitlines()) == 6

    out.write_text(whole[: len(whole) // 2])
    cli("detect", "clip.mp4", "--out", out)
    assert out.read_text() == whole
    assert "skipping 1 of 1" in cli("detect", "clip.mp4", "--out", out).stderr


def test_a_cluster_that_loses_a_worker(cli, many, tmp_path):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        host="127.0.0.1",
        n_workers=2,
        threads_per_worker=1,
        dashboard_address="127.0.0.1:0",  # Where its health endpoint listens.
        scheduler_kwargs={"dashboard": False},
    ) as cluster:
        process = start(
            tmp_path, "many", "--draw", "drawn", "--scheduler", cluster.scheduler_address
        )
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert process.poll() is None
        process.communicate(timeout=240)
        for command in ("align", "blur"):
            cli(command, "small.jpg", "--out", command, "--scheduler", cluster.scheduler_address)
            assert len(list(tmp_path.glob(f"{command}/small*"))) == 1
    assert process.returncode == 0
    assert (tmp_path / "faces.jsonl").read_text() == cli("detect", "many").stdout
    assert len(list(tmp_path.glob("drawn/*.jpg"))) == len(many)
