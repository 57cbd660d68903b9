import numpy as np
import pytest

from tcdcn.geometry import MIRRORED, five_points, invert, similarity, squares, transform, upright

FACE = np.array([[-1, -1], [1, -1], [0, 0], [-0.8, 1.2], [0.8, 1.2]])


@pytest.fixture
def frames():
    rng = np.random.default_rng(0)
    return squares(rng.uniform(0, 500, (20, 2)), rng.uniform(5, 90, 20), rng.uniform(-3, 3, 20))


def test_a_frame_turns_clockwise_about_its_centre():
    frame = squares(np.array([[100, 50]]), np.array([20]), np.pi / 2)
    assert np.allclose(transform(frame, np.array([[0, 0], [0.5, 0]])), [[100, 50], [100, 60]])


def test_inverting_undoes_a_frame(frames):
    assert np.allclose(transform(invert(frames), transform(frames, FACE)), FACE)


def test_a_similarity_is_recovered(frames):
    assert np.allclose(similarity(FACE, transform(frames, FACE)), frames)


def test_an_upright_crop_is_the_same_for_any_tilt_and_size(frames):
    points = transform(frames, FACE)
    inside = transform(invert(upright(points, 3)), points)
    assert np.allclose(inside, (FACE - FACE.mean(0)) / (3 * 2.2))


def test_an_upright_crop_does_not_collapse_in_profile():
    assert np.allclose(upright(FACE[None] * [0, 10], 3)[0, :, :2], np.eye(2) * 66)


def test_mirroring_keeps_left_first():
    assert np.array_equal((FACE * [-1, 1])[MIRRORED], FACE)


def test_five_of_68_points():
    numbers = np.arange(68.0)[None, :, None].repeat(2, axis=2)
    assert five_points(numbers)[0, :, 0].tolist() == [38.5, 44.5, 30, 48, 54]
