import numpy as np
import pytest

from cascade.tracker import MEMORY, MOTION, Cuts, Tracker, steady


def ids(tracker, frames):
    """Each frame's ids, from left to right."""
    return [faces.ids[np.argsort(faces.boxes[:, 0])].tolist() for faces in map(tracker, frames)]


@pytest.mark.parametrize("points", [5, 68])
def test_faces_that_pass_each_other_keep_their_ids_between_scans(spotter, scene, points):
    tracker = Tracker(spotter.replace(points=points), rescan=10)
    results = [tracker(scene((10 + 4 * n, 10), (130 - 4 * n, 30, 0.9))) for n in range(30)]
    assert [faces.ids.tolist() for faces in results] == [[0, 1]] * 30
    assert results[-1].landmarks.shape == (2, points, 2)
    assert len(spotter.scans) == 3


@pytest.mark.parametrize(
    ("patches", "expected"),
    [
        pytest.param([[], *[[(9, 9)]] * 4], [[], [], [], [], [0]], id="newcomer"),
        pytest.param([[(9, 9, 0.3)], [(9, 9, 0.3)], [(9, 9)]], [[], [], [0]], id="faint at first"),
        pytest.param([[(9, 9)], [(9, 9, 0.3)], [(9, 9)]], [[0], [0], [0]], id="one poor frame"),
        pytest.param([[(9, 9)], [(29, 9)], [(49, 9)]], [[0], [0], [0]], id="too fast to follow"),
        pytest.param([[(9, 9)], [], [], [(12, 9)]], [[0], [], [], [0]], id="covered briefly"),
        pytest.param([[(9, 9)], [(120, 60)]], [[0], [1]], id="someone else"),
    ],
)  # fmt: skip
def test_ids(spotter, scene, patches, expected):
    assert ids(Tracker(spotter, rescan=4), (scene(*each) for each in patches)) == expected


def test_a_face_that_stays_away_is_forgotten(spotter, scene):
    frames = [scene((9, 9)), *[scene()] * (MEMORY + 1), scene((9, 9))]
    assert ids(Tracker(spotter, rescan=1), frames)[-1] == [1]


@pytest.mark.parametrize("change", [{"shot": 1}, {"size": (200, 96)}])
def test_a_cut_starts_a_scan_and_ends_all_ids(spotter, scene, change):
    frames = [scene((9, 9)), scene((9, 9)), scene((9, 9), (99, 9), **change)]
    assert ids(Tracker(spotter, rescan=100), frames) == [[0], [0], [1, 2]]


@pytest.mark.parametrize("light", [1, 0.2])
def test_cuts_are_found_in_any_light_and_a_pan_is_none(scene, light):
    frames = [
        scene(shot=shot, size=(400, 96))[:, x : x + 160] for shot in (0, 1) for x in (0, 4, 8)
    ]
    found = list(map(Cuts(), ((frame * light).astype(np.uint8) for frame in frames)))
    assert found == [True, False, False, True, False, False]


def smoothed(path, size=100.0):
    points = [path[0]]
    for now in path[1:]:
        points.append(steady(points[-1], now, np.array([size])))
    return np.array(points)


def test_smoothing_takes_out_two_thirds_of_the_shake():
    noisy = 50 + np.random.default_rng(0).normal(0, 0.5, (400, 1, 5, 2))
    assert smoothed(noisy).std(axis=0).mean() < noisy.std(axis=0).mean() / 3


@pytest.mark.parametrize("speed", [0.1, 0.5, 1, 2, 5, 40])
def test_smoothing_never_trails_far(speed):
    path = np.arange(100)[:, None, None, None] * np.array([speed, 0])
    assert np.abs(smoothed(path) - path).max() <= 0.36 * MOTION * 101


def test_rescan_must_be_positive(spotter):
    with pytest.raises(ValueError, match="at least 1, got 0"):
        Tracker(spotter, rescan=0)
