import numpy as np
import pytest

from tcdcn.geometry import invert, squares, transform
from tcdcn.pyramid import Pyramid


def square(x, y, side, angle=0):
    return squares(np.array([[x, y]]), np.array([side]), angle)


def centre_of_mass(pixels):
    weights = pixels[..., 0] / pixels[..., 0].sum()
    return [weights.sum(axis) @ (np.arange(weights.shape[1 - axis]) + 0.5) for axis in (0, 1)]


@pytest.fixture
def blob():
    """Centred on (301.3, 190.6), in a photo of odd sides."""
    y, x = np.indices((413, 627)) + 0.5
    light = 255 * np.exp(-((x - 301.3) ** 2 + (y - 190.6) ** 2) / (2 * 14**2))
    return Pyramid(light.round().astype(np.uint8)[..., None].repeat(3, axis=2))


def test_a_crop_at_full_size_is_a_slice(astronaut):
    assert np.array_equal(
        Pyramid(astronaut).cut(square(112, 62, 24), 24)[0], astronaut[50:74, 100:124]
    )


@pytest.mark.parametrize("scale", [1, 0.7, 0.5, 0.3, 0.125])
def test_levels_keep_coordinates(blob, scale):
    assert np.allclose(
        np.divide(centre_of_mass(blob.scaled(scale)), scale), [301.3, 190.6], atol=0.1
    )


@pytest.mark.parametrize(("side", "angle"), [(130, 0), (200, 0.7), (450, -2)])
def test_crops_keep_coordinates(blob, side, angle):
    frame = square(310, 185, side, angle)
    expected = (transform(invert(frame), np.array([[301.3, 190.6]]))[0, 0] + 0.5) * 48
    assert np.allclose(centre_of_mass(blob.cut(frame, 48)[0]), expected, atol=0.05)


def test_a_fine_pattern_does_not_alias():
    checks = (np.indices((900, 900)).sum(0) % 2 * 255).astype(np.uint8)[..., None].repeat(3, 2)
    assert np.ptp(Pyramid(checks).cut(square(450, 450, 500, 0.2), 24)) <= 1


def test_outside_the_photo_is_black():
    crop = Pyramid(np.full((40, 40, 3), 200, np.uint8)).cut(square(0, 20, 24), 24)[0]
    assert not crop[:, :12].any() and (crop[:, 12:] == 200).all()


def test_the_far_end_of_a_panorama():
    strip = np.random.default_rng(0).integers(256, size=(30, 70000, 3), dtype=np.uint8)
    assert np.array_equal(
        Pyramid(strip).cut(square(69012, 14, 24), 24)[0], strip[2:26, 69000:69024]
    )
