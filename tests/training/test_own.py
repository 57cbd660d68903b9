import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from typer.testing import CliRunner

import cascade
from cascade import images
from eval.datasets.own import read_any
from tcdcn import dense
from tcdcn.dense import Dense
from tcdcn.geometry import MIRRORED_68, five_points, invert, transform, upright
from training import __main__ as command
from training import pack, pictures
from training.anchors import anchored
from training.point_losses import Coordinates, Heatmaps, Votes
from training.samples.dense import DenseSamples, mean_shape, mirror_order

CHOSEN = [0, 8, 16, 36, 45, 57]


@pytest.fixture(scope="module")
def labels(samples, tmp_path_factory):
    """The sample photos and their mirror images, with six model-labelled points as .pts files."""
    folder = tmp_path_factory.mktemp("labels")
    for name in "astronaut", "hopper":
        for step in 1, -1:
            pixels = images.read(samples / f"{name}.jpg")[:, ::step]
            points = cascade.detect(pixels, landmarks=68).landmarks[0, CHOSEN] + 0.5
            Image.fromarray(pixels).save(folder / f"{name}{step}.jpg")
            rows = "".join(f"{x} {y}\n" for x, y in points)
            (folder / f"{name}{step}.pts").write_text(f"version: 1\nn_points: 6\n{{\n{rows}}}\n")
    return folder


@pytest.fixture(scope="module")
def packed(labels, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pack")
    pack.write(anchored(read_any(labels), 50), folder)
    return pack.read({folder: 1})


def train(labels, out, *options):
    return CliRunner().invoke(command.app, ["own", f"--labels={labels}", f"--out={out}", *options])


@pytest.fixture(scope="module")
def trained(labels, tmp_path_factory):
    out = tmp_path_factory.mktemp("own")
    assert train(labels, out, "--scale=0.012").exit_code == 0
    return out


def error(refiner, labels):
    """On one of the training faces, in its width."""
    photo = read_any(labels)[-1]
    found = cascade.Detector(refiner=refiner, threads=1)(photo.path).landmarks[0]
    return np.linalg.norm(found - photo.landmarks[0], axis=1).mean() / np.ptp(
        photo.landmarks[0, :, 0]
    )


def test_own_points_are_learnt_and_used_as_a_refiner(trained, labels):
    assert error(trained, labels) < 0.08


def test_rcpr_learns_own_points(labels, tmp_path):
    assert train(labels, tmp_path / "a", "--network=rcpr", "--scale=0.03").exit_code == 0
    assert error(shutil.move(tmp_path / "a", tmp_path / "moved"), labels) < 0.08


def test_a_finished_run_is_left_alone_and_not_mistaken_for_another(trained, labels):
    before = (trained / "votes.onnx").stat().st_mtime_ns
    assert train(labels, trained).exit_code == 0
    assert "other labels" in train(labels / "hopper1.pts", trained).output
    assert (trained / "votes.onnx").stat().st_mtime_ns == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["own"], "needs --labels"),
        (["dense"], "needs --data"),
        (["dense", "--labels=."], "for the recipe own"),
        (["own", "--labels=.", "--network=vgg"], "the networks are votes"),
    ],
)
def test_mistakes_are_named(arguments, message):
    result = CliRunner().invoke(command.app, arguments)
    assert result.exit_code
    assert message in result.output


def test_points_that_lie_on_no_face_are_refused(labels):
    shares = [replace(photo, landmarks=photo.landmarks / 512) for photo in read_any(labels)]
    with pytest.raises(ValueError, match="only 0 of 4"):
        list(anchored(shares, 50))


def test_a_close_up_keeps_its_points_on_the_face(packed):
    for pyramid, points in zip(packed.pyramids, packed.landmarks, strict=True):
        assert pyramid.width < 250
        np.testing.assert_allclose(cascade.detect(pyramid[0]).landmarks[0], points[:5], atol=4)


def test_mirrored_samples_keep_left_on_the_left(packed):
    order = mirror_order(mean_shape(packed))
    assert order == [2, 1, 0, 4, 3, 5]
    points = DenseSamples(packed, Dense("any", 32, 3, 6), order)(np.random.default_rng(0), 40)[
        "points"
    ]
    assert (points[:, [0, 3, 5, 8], 0] < points[:, [1, 4, 7, 9], 0]).all()


def test_twins_are_found_in_a_symmetric_scheme_only(hopper):
    both = np.vstack([cascade.detect(hopper[:, ::n], landmarks=68).landmarks[:1] for n in (1, -1)])
    shape = transform(invert(upright(five_points(both), 1)), both).mean(axis=0)
    assert mirror_order(shape) == MIRRORED_68
    assert mirror_order(shape[36:42]) is None


@pytest.mark.parametrize(
    ("loss", "reading", "shape"),
    [
        (Votes(), dense.votes, (1, 6, 6, 21)),
        (Coordinates(), dense.coordinates, (1, 14)),
        (Coordinates(smooth=True), dense.coordinates, (1, 14)),
        (Heatmaps(), dense.subpixel, (1, 7, 48, 48)),
    ],
)
def test_each_loss_is_least_where_its_reading_is_right(loss, reading, shape):
    truth = np.random.default_rng(0).uniform(-0.4, 0.4, (1, 7, 2)).astype(np.float32)
    truth[0, 5] = np.nan
    answers = torch.zeros(shape, requires_grad=True)
    optimizer = torch.optim.Rprop([answers])
    for _ in range(60):
        optimizer.zero_grad()
        sum(loss(answers, {"points": torch.from_numpy(truth)}).values()).backward()
        optimizer.step()
    assert answers.isfinite().all()
    assert np.nanmax(abs(reading(answers.detach().numpy()) - truth)) < 0.01


def test_pictures(trained, labels, tmp_path):
    result = CliRunner().invoke(pictures.app, [str(trained), f"--on={labels}", f"--out={tmp_path}"])
    assert result.exit_code == 0
    drawn = {file.stem: np.asarray(Image.open(file)).std() for file in tmp_path.iterdir()}
    assert set(drawn) == {"curves", "filters", "heatmaps", "answers", "failures"}
    assert min(drawn.values()) > 10
