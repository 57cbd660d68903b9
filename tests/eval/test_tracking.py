import numpy as np
import pytest

from cascade.faces import Faces
from eval import tracking


def walk(lefts, id=0):
    """A face 100 wide at each of these places in turn; None where it is missed."""
    return [
        Faces.empty()
        if x is None
        else Faces([[x, 0, x + 100, 100]], [1], [[[x, 50]] * 5], ids=[id])
        for x in lefts
    ]


def test_a_face_is_kept_when_half_of_it_overlaps():
    assert tracking.kept(walk([0, 0, 0, 0, None]), walk([0, 30, 40, None, 0])) == 0.5


def test_one_tracked_face_stands_for_one_scanned_face():
    twins = Faces([[0, 0, 100, 100], [9, 0, 109, 100]], [1, 1], np.zeros((2, 5, 2)))
    assert tracking.kept([twins], walk([4])) == 0.5


@pytest.mark.parametrize("delay", [0, 0.5, 2])
def test_lag_recovers_a_known_delay(delay):
    times = np.arange(20)
    assert tracking.lag(walk(3 * times), walk(3 * (times - delay))) == pytest.approx(
        (delay, 3 * delay)
    )


def test_noise_is_no_lag():
    noise = np.random.default_rng(0).normal(0, 1, 2000)
    frames, _ = tracking.lag(walk(noise), walk(np.zeros(2000)))
    assert abs(frames) < 0.1


def test_the_tracker_takes_out_two_thirds_of_the_shake(astronaut, detector):
    raw, smoothed = tracking.shake(astronaut[:256, 100:356], detector, frames=40, noise=4)
    assert 0 < smoothed < raw / 3
