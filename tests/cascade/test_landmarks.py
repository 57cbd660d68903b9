import shutil

import numpy as np
import pytest

import cascade
from cascade import models
from eval.datasets import ibug
from eval.landmarks import measure
from tcdcn.dense import Dense
from tcdcn.geometry import MIRRORED_68, five_points
from tcdcn.pyramid import Pyramid
from tcdcn.refiner import Upright

FACE = np.array([(-0.2, -0.2), (0.2, -0.2), (0.1, 0), (-0.15, 0.2), (0.15, 0.2)])


@pytest.fixture(scope="module")
def dense():
    return cascade.Detector(landmarks=68, threads=1)


def apart(points, others):
    """In outer eye-corner distances."""
    return np.linalg.norm(points - others, axis=1).mean() / np.linalg.norm(points[36] - points[45])


def test_68_points_are_in_ibug_order_and_agree_with_the_five(dense, detector, hopper):
    face, five = dense(hopper)[:1], detector(hopper)[:1]
    np.testing.assert_allclose(five_points(face.landmarks), five.landmarks, atol=9)
    x, y = face.landmarks[0].T
    assert x[0] < x[36] < x[39] < x[27] < x[42] < x[45] < x[16]
    assert y[19] < y[37] < y[30] < y[51] < y[57] < y[8]


def test_a_mirrored_photo_gives_mirrored_points(dense, hopper):
    mirrored = dense(hopper[:, ::-1]).landmarks[0, MIRRORED_68] * [-1, 1] + [hopper.shape[1], 0]
    assert apart(dense(hopper).landmarks[0], mirrored) < 0.025


@pytest.mark.parametrize("options", [{"refiner": None, "landmarks": 68}, {"refiner": "dense"}])
def test_other_ways_to_68_points(dense, hopper, options):
    assert apart(dense(hopper).landmarks[0], cascade.detect(hopper, **options).landmarks[0]) < 0.04


def test_attributes_leave_the_68_points_alone(dense, hopper):
    faces = dense.replace(attributes=True)(hopper)
    np.testing.assert_array_equal(faces.landmarks, dense(hopper).landmarks)
    assert faces.attributes["glasses"][0] > 0.5


def test_no_face_still_has_68_points(dense):
    assert dense(np.zeros((64, 64, 3), np.uint8)).landmarks.shape == (0, 68, 2)


def test_attributes_come_along(dense, detector, hopper):
    ours, theirs = (each.replace(attributes=True)(hopper) for each in (dense, detector))
    np.testing.assert_array_equal(ours.attributes["yaw"], theirs.attributes["yaw"])


def test_a_refiner_sets_its_own_number_of_points(tmp_path, dense, hopper):
    shutil.copy(models.SHIPPED / "dense/dense.onnx", tmp_path)
    models.write(Dense("dense", 96, 3, points=20), tmp_path)  # the last 20: the lips
    lips = cascade.detect(hopper, refiner=tmp_path).landmarks[0]
    np.testing.assert_allclose(lips, dense(hopper).landmarks[0, 48:], atol=5)
    with pytest.raises(ValueError, match="gives 20 points"):
        cascade.Detector(refiner=tmp_path, landmarks=68)


@pytest.mark.parametrize("landmarks", [0, 21, "68"])
def test_other_counts_are_refused(landmarks):
    with pytest.raises(ValueError, match="5 or 68"):
        cascade.Detector(landmarks=landmarks)


def test_the_shipped_network_is_small():
    assert (models.SHIPPED / "dense/dense.onnx").stat().st_size < 3e6


def test_the_shipped_network_is_accurate_on_300w(dense, data):
    photos = ibug.read(data, "common")
    photos = photos[:: max(len(photos) // 50, 1)]
    errors = measure(photos, (dense(photo.path) for photo in photos))
    assert errors.mean < 3.8  # the mean of so few faces strays by 0.3 from that of all 554
    assert errors.failed <= 4


def test_small_faces_get_one_look_and_large_ones_two():
    counts = []

    def run(network, crops):
        counts.append(len(crops))
        return np.tile(FACE.ravel(), (len(crops), 1))

    boxes = np.array([[0, 0, 30, 47], [0, 0, 30, 48]])
    start, cut = np.stack([FACE, FACE]) * 40 + 20, Pyramid(np.zeros((64, 64, 3), np.uint8)).cut
    once = Upright("net", 64, 2.8)(run, cut, boxes, start).points
    mixed = Upright("net", 64, 2.8, passes=2, once_under=48)(run, cut, boxes, start).points
    assert counts == [2, 2, 1]
    np.testing.assert_allclose(mixed[0], once[0])
    assert abs(mixed[1] - once[1]).max() > 0.5
