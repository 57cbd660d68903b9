import numpy as np
import pytest

from cascade.boxes import around
from cascade.priors import company


def company_of_first(*faces, photos=None):
    """Each face is x, y, height and logit."""
    faces = np.array(faces, float)
    photos = np.zeros(len(faces), int) if photos is None else np.array(photos)
    return company(photos, around(faces[:, :2], faces[:, 2:3]), faces[:, 3])[0]


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ((900, 110, 20, 20), np.log(11 / 5**0.5)),
        ((900, 110, 20, 1.5), np.log(6 / 3**0.5)),
        ((900, 110, 20, -20), 0),
        ((900, 140, 20, 20), -np.log(5**0.5)),
        ((900, 100, 80, 20), -np.log(5**0.5)),
    ],
    ids=["sure", "half sure", "false", "in another row", "of another size"],
)
def test_company_is_sure_faces_of_one_size_in_one_row(other, expected):
    assert company_of_first((50, 100, 20, 3), other) == pytest.approx(expected, abs=1e-4)


def test_another_photos_faces_are_no_company():
    assert company_of_first((50, 100, 20, 3), (90, 100, 20, 9), photos=[0, 1]) == pytest.approx(0)


@pytest.mark.parametrize("scale", [0.4, 1.13, 7, 40])
def test_company_is_the_same_at_any_resolution(scale):
    faces = np.array([(50, 100, 20, 0), (90, 95, 24, 3), (130, 110, 17, 1)])
    scaled = faces * [scale, scale, scale, 1]
    assert company_of_first(*scaled) == pytest.approx(company_of_first(*faces), abs=0.05)


@pytest.mark.parametrize("height", [1e-3, 1e9])
def test_any_height_has_company(height):
    assert company_of_first((0, 0, height, 0), (5, 0, height, 20)) > 1
