"""The shipped weights keep their scores, on about a hundred photos of each set."""

import pytest

from cascade.models import SHIPPED
from eval import wider
from eval.datasets import mtfl
from eval.datasets import wider as wider_set
from eval.detectors import find
from eval.landmarks import measure


def hundred(photos):
    return photos[:: max(1, len(photos) // 100)]


def test_wider_face(data):
    photos = hundred(wider_set.read(data, "val"))
    curves = wider.curves(data, photos, find("cascade", data, photos, whole_curve=True))
    for subset, least in {"easy": 0.85, "medium": 0.84, "hard": 0.74}.items():
        assert curves[subset].average_precision > least


def test_aflw(data):
    photos = hundred(mtfl.read(data, "test"))
    refined, own = (
        measure(photos, find(s, data, photos)) for s in ("cascade", "cascade:refiner=none")
    )
    assert refined.mean < min(6, own.mean) and refined.failed <= 7


@pytest.mark.parametrize("folder", sorted(SHIPPED.iterdir()), ids=lambda folder: folder.name)
def test_every_weight_has_a_card(folder):
    assert "python -m training" in (folder / "README.md").read_text()


def test_the_weights_stay_under_30_megabytes():
    assert sum(file.stat().st_size for file in SHIPPED.rglob("*.*")) < 30e6
