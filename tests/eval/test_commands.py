"""Every command, run through with the shipped detector on a few real photos."""

import re

import cv2
import pytest
from typer.testing import CliRunner

from eval.__main__ import app
from eval.datasets import fddb, ibug, mtfl, voc, wider
from eval.report import table
from eval.scenes import Scene


@pytest.fixture
def run(tmp_path):
    """Runs a command and returns what it printed."""
    threads = cv2.getNumThreads()

    def invoke(*words):
        words = [*map(str, words), "--out", str(tmp_path)]
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    yield invoke
    cv2.setNumThreads(threads)


def few(data, photos):
    """The options that pick about six photos, whether of a whole set or a slice of it."""
    return "--data", data, "--every", max(1, len(photos) // 6)


def figures(text, row):
    [line] = [line for line in text.splitlines() if line.startswith(f"| {row} ")]
    return [float(number) for number in re.findall(r"\d+\.?\d*", line.split("|", 2)[2])]


def test_wider_scores_its_own_result_files_alike(run, data, tmp_path):
    options = few(data, wider.read(data, "val"))
    scores = figures(run("wider", *options), "cascade")
    assert scores[0] > 0.5
    [folder] = (tmp_path / "wider").iterdir()
    again = figures(run("wider", "--results", folder, *options), folder)
    assert again == pytest.approx(scores, abs=0.003)
    assert sorted(file.suffix for file in tmp_path.glob("wider*.*")) == [".md", ".png"]


def test_one_event_is_scored_apart_from_the_whole_set(run, data, tmp_path):
    photos = wider.read(data, "val")
    folder = photos[0].path.parent
    part, event = wider.of_event(photos, folder.name), folder.name.partition("--")[2]
    assert [photo.path for photo in part] == [p.path for p in photos if p.path.parent == folder]
    run("wider", "--event", event, *few(data, part))
    assert {file.parent.name for file in tmp_path.rglob("*.txt")} == {folder.name}
    assert all(file.name.startswith(f"wider-{event}") for file in tmp_path.glob("wider*"))
    with pytest.raises(ValueError, match=f"{event}.*got 'Masks'"):
        wider.of_event(photos, "Masks")


def test_fddb(run, data):
    assert figures(run("fddb", "cascade", *few(data, fddb.read(data))), "cascade")[-2] > 0.6


def test_recall(run, data, tmp_path):
    faces, recall = figures(run("recall", "cascade", *few(data, wider.read(data, "val"))), "all")
    assert faces > 5 and 10 < recall <= 100
    assert any(tmp_path.glob("misses-val/*.jpg"))


def test_false_faces(run, data):
    options = few(data, voc.set_aside(voc.without_people(data))[1])
    assert figures(run("false-faces", "cascade", *options), "cascade")[0] < 1


@pytest.mark.parametrize("start", [(), ("--given-boxes",)])
def test_landmarks(run, data, start):
    text = run("landmarks", "cascade", *start, *few(data, mtfl.read(data, "test")))
    assert 1 < figures(text, "all")[1] < 15


def test_speed_and_tradeoff(run, data, tmp_path):
    words = "cascade", "cascade:min_face=80", *few(data, wider.read(data, "val"))
    assert figures(run("speed", *words), "cascade")[2] == 1
    text = run("tradeoff", *words)
    assert figures(text, "cascade")[2] > figures(text, "cascade:min_face=80")[2]
    assert any(tmp_path.glob("tradeoff*.png"))


def test_landmark_speed(run, data):
    text = run("landmark-speed", "cascade", *few(data, ibug.read(data, "common")))
    assert figures(text, "cascade")[2] == 1


def test_features(run):
    calls, commands = run("features", "--megapixels", 0.1, "--repeats", 1).split("Seconds")
    assert figures(calls, "112 x 112, 1 face")[0] == 1
    assert len(figures(commands, "112 x 112, 1 face")) == 14


@pytest.mark.parametrize("faces", [0, 1, 10])
def test_scenes_hold_their_faces(detector, faces):
    assert len(detector.replace(min_face=60)(Scene(640, 480, faces).pixels())) == faces


def test_table():
    assert table("", {"a|b": {"x": 1}, "c": {"long": 2}}).splitlines() == [
        "|      |   x | long |",
        "| ---- | --: | ---: |",
        r"| a\|b |   1 |      |",
        "| c    |     |    2 |",
    ]
