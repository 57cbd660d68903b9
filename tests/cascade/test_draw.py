import numpy as np
import pytest

from cascade import Faces, draw

BOX = [[40, 60, 160, 180]]


@pytest.mark.parametrize("count", [0, 5, 68])
def test_the_box_and_every_point_are_marked_on_a_copy(count):
    points = np.random.default_rng(0).integers(70, 150, (count, 2))
    image = np.zeros((200, 200, 3), np.uint8)
    marked = draw(image, Faces(BOX, [1], [points + 0.5])).any(axis=2)
    assert marked[points[:, 1], points[:, 0]].all() and marked[60, 40:160].all()
    assert not marked[:55].any() and not image.any()


def test_an_id_is_written_and_unknown_points_are_not():
    faces = Faces(BOX, [1], np.full((1, 5, 2), np.nan), ids=[3])
    marked = draw(np.zeros((200, 200, 3), np.uint8), faces).any(axis=2)
    assert marked[30:55, 40:70].any() and not marked[:20].any()


def test_the_channel_order_is_kept(astronaut):
    faces = Faces(BOX, [1], np.full((1, 5, 2), 100))
    assert np.array_equal(
        draw(astronaut[..., ::-1], faces, bgr=True)[..., ::-1], draw(astronaut, faces)
    )
    assert np.array_equal(draw(astronaut, Faces.empty()), astronaut)
