"""The quick scorer against the protocol carried out word for word."""

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.optimize import linear_sum_assignment

from eval import fddb
from eval.datasets.fddb import Elliptical

WIDTH, HEIGHT = 80, 60


def mask_overlap(box, ellipse):
    rectangle, oval = np.zeros((2, HEIGHT, WIDTH), np.uint8)
    x, y, width, height = map(int, (*box[:2], *(box[2:] - box[:2])))
    cv2.rectangle(rectangle, (x, y), (x + width, y + height), 1, -1)
    centre, radii = [round(v) for v in ellipse[3:]], [int(v) for v in ellipse[:2]]
    cv2.ellipse(oval, centre, radii, np.degrees(ellipse[2]), 0, 360, 1, -1)
    return (rectangle & oval).sum() / (rectangle | oval).sum()


def test_roc_equals_matching_anew_at_every_threshold(tmp_path, boxed):
    rng = np.random.default_rng(0)
    Image.new("RGB", (WIDTH, HEIGHT)).save(path := tmp_path / "a.jpg")
    photos, found = [], []
    for count in (0, 1, 6, 9, 12):
        ellipses = rng.uniform([12, 9, -2, 5, 5], [18, 12, 2, 70, 50], (3, 5))
        centres = ellipses[rng.integers(3, size=count), 3:] + rng.normal(0, 5, (count, 2))
        photos.append(Elliptical(path, None, None, None, name="a", ellipses=ellipses))
        found.append(boxed(np.hstack([centres - 12, centres + 12]), rng.random(count).round(1)))

    roc = fddb.roc(photos, found)
    assert roc.at(10**6)[0] > 0.2
    for point, threshold in enumerate(roc.thresholds):
        kept, matched = [faces.boxes[faces.scores >= threshold] for faces in found], []
        for photo, boxes in zip(photos, kept, strict=True):
            table = np.reshape([mask_overlap(b, e) for b in boxes for e in photo.ellipses], (-1, 3))
            matched.extend(table[linear_sum_assignment(-table)])
        hits = sum(overlap > 0.5 for overlap in matched)
        assert roc.false_positives[point] == sum(map(len, kept)) - hits
        assert roc.discrete[point] == hits / 15
        assert roc.continuous[point] == pytest.approx(sum(matched) / 15)
