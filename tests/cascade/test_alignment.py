import cv2
import numpy as np
import pytest

from cascade.alignment import ARCFACE, align
from cascade.boxes import around
from cascade.faces import Faces
from tcdcn.geometry import squares, transform

UNIT = (ARCFACE + 0.5) / 112 - 0.5


def face(x, y, side, degrees=0):
    """A face that the ArcFace template fits exactly, with a crop of this centre, side and turn."""
    centre = np.array([[x, y]], float)
    frame = squares(centre, np.array([side]), np.radians(degrees))
    return Faces(around(centre, np.array([[side * 0.6]])), [1], transform(frame, UNIT))


def noise(side):
    return np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8)


@pytest.mark.parametrize("quarters", range(4))
def test_an_aligned_photo_comes_back_pixel_for_pixel(quarters):
    photo = noise(112)
    [crop], _ = align(np.rot90(photo, -quarters), face(56, 56, 111.9999, 90 * quarters))
    assert crop.dtype == np.uint8
    assert np.abs(crop.astype(int) - photo).max() <= 1


@pytest.mark.parametrize("template", ["arcface", "ffhq", "box"])
@pytest.mark.parametrize(("size", "margin"), [(64, 0), (225, 0.3)])
def test_the_transform_says_where_a_point_of_the_photo_went(template, size, margin):
    photo = np.zeros((600, 600, 3), np.uint8)
    photo[280:300, 310:330] = 255
    [crop], transforms = align(
        photo, face(300, 300, 200, 35), template=template, size=size, margin=margin
    )
    moments = cv2.moments(crop[..., 0])
    spot = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
    assert crop.shape == (size, size, 3)
    assert transform(transforms, np.array([[320, 290]]))[0, 0] == pytest.approx(spot, abs=0.2)


def test_ffhq_puts_the_eyes_where_its_recipe_does():
    points = np.array([[90, 100], [110, 100], [100, 110], [92, 120], [108, 120]], float)
    _, transforms = align(noise(200), Faces([[80, 80, 120, 130]], [1], [points]), template="ffhq")
    # The side is 4 eye distances, and the centre a tenth of the way down to the mouth.
    assert transform(transforms, points)[0, :2].ravel() == pytest.approx([384, 486.4, 640, 486.4])


def test_68_points_align_like_their_five():
    five = face(100, 100, 80, 20)
    dense = np.zeros((1, 68, 2))
    dense[:, 36:42], dense[:, 42:48] = five.landmarks[:, 0], five.landmarks[:, 1]
    dense[:, [30, 48, 54]] = five.landmarks[:, 2:]
    expected = align(noise(200), five).transforms
    assert align(noise(200), Faces(five.boxes, [1], dense)).transforms == pytest.approx(
        expected, abs=1e-3
    )


@pytest.mark.parametrize("period", [2, 3, 5, 7])
def test_stripes_too_fine_for_the_crop_turn_grey(period):
    stripes = 127.5 + 127 * np.cos(np.arange(1800) * 2 * np.pi / period)
    photo = np.tile(stripes.astype(np.uint8)[:, None], (1800, 1, 3))
    [crop], _ = align(photo, face(900, 900, 1200, 10))
    assert crop.std() < 0.15 * photo.std()


def test_beyond_the_photo_arcface_is_black_and_ffhq_goes_on():
    photo, cut_off = np.full((100, 100, 3), (200, 120, 40), np.uint8), face(0, 50, 80)
    [arcface], _ = align(photo, cut_off)
    [ffhq], _ = align(photo, cut_off, template="ffhq", size=64)
    assert (arcface[:, :54] == 0).all() and (arcface[:, 58:] == photo[0, 0]).all()
    assert (ffhq == photo[0, 0]).all()


@pytest.mark.parametrize("template", ["arcface", "ffhq", "box"])
@pytest.mark.parametrize("largest", [False, True])
def test_no_face_gives_no_crop(template, largest):
    crops, transforms = align(noise(9), Faces.empty(), template=template, size=8, largest=largest)
    assert (crops.shape, transforms.shape) == ((0, 8, 8, 3), (0, 2, 3))


def test_largest():
    faces = Faces([[0, 0, 9, 9], [20, 20, 52, 52]], [1, 0.6], np.zeros((2, 5, 2)))
    crops, _ = align(noise(60), faces, template="box", size=32, largest=True)
    assert np.array_equal(crops, [noise(60)[20:52, 20:52]])


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        (UNIT, {"template": "arc"}, "one of arcface, ffhq, box, got 'arc'"),
        (UNIT, {"size": 0}, "got 0"),
        (UNIT, {"size": 10**6}, "from 1 to 8192"),
        (UNIT, {"margin": 20}, "share of the side"),
        (UNIT[:3], {}, "5 or 68"),
        (UNIT * np.nan, {}, "needs landmarks"),
        (UNIT * 0, {"template": "ffhq"}, "needs landmarks"),
    ],
)
def test_errors(points, options, message):
    with pytest.raises(ValueError, match=message):
        align(noise(9), Faces([[0, 0, 9, 9]], [1], [points]), **options)
