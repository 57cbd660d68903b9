"""Aligning, hiding and tracking with the shipped weights, as a user runs them."""

import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

import cascade
from cascade import video
from cascade.images import read


@pytest.fixture
def pair(tmp_path, astronaut, hopper):
    """pair.png, with the astronaut on the left and Grace Hopper on the right."""
    pixels = cv2.resize(
        np.hstack([astronaut, hopper[:512]]), (512, 256), interpolation=cv2.INTER_AREA
    )
    Image.fromarray(pixels).save(tmp_path / "pair.png")
    return pixels


@pytest.mark.parametrize("degrees", [-30, 30])
def test_a_tilted_face_aligns_like_the_upright_one(hopper, detector, degrees):
    turn = cv2.getRotationMatrix2D((256, 220), degrees, 1)
    tilted = cv2.warpAffine(hopper, turn, (512, 600))
    upright, turned = (cascade.align(p, detector(p), largest=True).crops for p in (hopper, tilted))
    assert np.corrcoef(upright.ravel(), turned.ravel())[0, 1] > 0.85


def test_left_is_the_images_left_in_a_mirror_too(astronaut, detector):
    photos = astronaut, astronaut[:, ::-1]
    [crop], [mirrored] = (cascade.align(p, detector(p), largest=True).crops for p in photos)
    assert np.corrcoef(crop.ravel(), mirrored[:, ::-1].ravel())[0, 1] > 0.85
    for photo in photos:
        left_eye, right_eye, _, left_lip, right_lip = detector(photo).landmarks[0, :, 0]
        assert left_eye < right_eye and left_lip < right_lip


@pytest.mark.parametrize("method", ["blur", "pixelate", "fill"])
def test_no_face_is_found_after_hiding(pair, detector, method):
    assert len(detector(pair)) == 2
    assert len(detector(cascade.blur(pair, method=method))) == 0


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_sideways_photo_is_hidden(pair, detector, quarters):
    hidden = cascade.blur(np.rot90(pair, quarters))
    assert len(detector(np.rot90(hidden, -quarters))) == 0


def test_a_small_face_in_a_large_photo_is_hidden(astronaut):
    photo = np.full((2000, 2000, 3), 128, np.uint8)
    photo[:80, :80] = cv2.resize(astronaut, (80, 80), interpolation=cv2.INTER_AREA)
    face = np.s_[14:26, 30:40]
    assert (cascade.blur(photo)[face] != photo[face]).any(axis=2).mean() > 0.95


def test_opencvs_order_goes_in_and_comes_out(pair):
    assert np.array_equal(cascade.blur(pair[..., ::-1], bgr=True), cascade.blur(pair)[..., ::-1])


@pytest.mark.parametrize("landmarks", [5, 68])
def test_tracking_a_pan(pair, landmarks):
    tracker = cascade.Tracker(cascade.Detector(landmarks=landmarks))
    for shift in range(0, 24, 4):
        faces = tracker(pair[:, shift : shift + 480])
        assert sorted(faces.ids) == [0, 1]
        assert faces.landmarks.shape == (2, landmarks, 2)


def test_the_align_command(cli, tmp_path, pair, detector):
    Image.new("RGB", (64, 64)).save(tmp_path / "empty.png")
    done = cli("align", "pair.png", "empty.png", "--out", "out", "--size", 64, "--transforms")
    assert (done.returncode, done.stderr) == (0, "cascade: empty.png: no face\n")
    assert len(list(tmp_path.glob("out/[!.]*"))) == 4
    for number, (crop, matrix) in enumerate(
        zip(*cascade.align(pair, detector(pair), size=64), strict=True)
    ):
        assert np.array_equal(read(tmp_path / f"out/pair_{number}.png"), crop)
        assert np.allclose(
            json.loads((tmp_path / f"out/pair_{number}.json").read_text())["transform"], matrix
        )


def test_the_blur_command_does_the_rest_and_names_what_is_broken(
    cli, tmp_path, pair, film, detector
):
    (tmp_path / "in/deeper").mkdir(parents=True)
    Image.fromarray(pair).save(tmp_path / "in/deeper/é 写真.JPG", "JPEG")
    film(tmp_path / "in/clip.mp4", [pair] * 3, sound="aac")
    (tmp_path / "in/broken.png").write_bytes((tmp_path / "pair.png").read_bytes()[:9000])
    done = cli("blur", "in", "--out", "out")
    assert done.returncode == 1 and "broken.png" in done.stderr
    assert not (tmp_path / "out/broken.png").exists()
    assert len(detector(tmp_path / "out/deeper/é 写真.JPG")) == 0
    assert [len(detector(f.pixels)) for f in video.frames(tmp_path / "out/clip.mp4")] == [0] * 3


def test_edited_detections_leave_one_person_visible(cli, tmp_path, pair, detector):
    record = json.loads(cli("detect", "pair.png").stdout)
    record["faces"] = [{"box": face["box"]} for face in record["faces"] if face["box"][0] < 256]
    (tmp_path / "edited.json").write_text(json.dumps(record, indent=2))
    shutil.copy(tmp_path / "pair.png", tmp_path / "unlisted.png")

    done = cli("blur", "./pair.png", "unlisted.png", "--faces", "edited.json", "--out", "out")
    assert done.returncode == 1 and "unlisted.png: the list of faces has no entry" in done.stderr
    assert [path.name for path in tmp_path.glob("out/[!.]*")] == ["pair.png"]
    hidden = read(tmp_path / "out/pair.png")
    assert np.array_equal(hidden[:, 256:], pair[:, 256:])
    assert len(detector(hidden[:, :256])) == 0
