"""The photos that people bring, through the default detector."""

import io
import tracemalloc

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image

import cascade
from cascade.boxes import iou, sides

# Each sample's box and five points, model-labelled by YuNet-n.
BOXES = {"astronaut": [178, 66, 270, 177], "hopper": [177, 123, 355, 335]}
POINTS = {
    "astronaut": [[203, 104], [247, 104], [225, 128], [204, 143], [243, 144]],
    "hopper": [[224, 197], [307, 196], [265, 239], [230, 274], [304, 272]],
}


@pytest.fixture(params=BOXES)
def name(request):
    return request.param


@pytest.fixture
def photo(name, request):
    return request.getfixturevalue(name)


def view(photo, name, canvas, side, angle=0, at=(0.5, 0.5)):
    """A square picture with the face at this size, tilt and place; and where its points land."""
    box = np.array(BOXES[name], float)
    centre = (box[:2] + box[2:]) / 2
    matrix = cv2.getRotationMatrix2D(centre, angle, side / sides(box[None])[0])
    matrix[:, 2] += np.multiply(at, canvas) - centre
    return cv2.warpAffine(photo, matrix, (canvas, canvas)), cv2.transform(
        np.array([POINTS[name]], float), matrix
    )[0]


def assert_one_face(faces, points):
    assert len(faces) == 1
    eyes = np.linalg.norm(points[1] - points[0])
    assert np.linalg.norm(faces.landmarks[0] - points, axis=1).mean() < 0.15 * eyes


def assert_same(ours, theirs, within):
    assert len(ours) == len(theirs) > 0
    limit = within * sides(theirs.boxes)
    assert (np.abs(ours.boxes - theirs.boxes).max(axis=1) < limit).all()
    assert (np.abs(ours.landmarks - theirs.landmarks).max(axis=(1, 2)) < limit).all()


def save(image, kind, **options):
    file = io.BytesIO()
    (pillow_heif.from_pillow(image) if kind == "HEIF" else image).save(file, format=kind, **options)
    return file.getvalue()


def test_the_samples(detector, photo, name):
    faces = detector(photo)
    assert_one_face(faces, np.array(POINTS[name]))
    assert iou(faces.boxes, np.array([BOXES[name]], np.float32)) > 0.6


def test_a_phone_photo_stored_sideways(detector, hopper):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert detector(save(Image.fromarray(np.rot90(hopper)), "PNG", exif=exif)) == detector(hopper)


@pytest.mark.parametrize(
    ("kind", "mode"),
    [("HEIF", "RGB"), ("WEBP", "RGB"), ("GIF", "RGB"), ("JPEG", "CMYK"), ("PNG", "LA")],
)
def test_formats_and_colour_modes(detector, photo, kind, mode):
    assert_same(detector(save(Image.fromarray(photo).convert(mode), kind)), detector(photo), 0.08)


def test_a_dim_photo(detector, photo):
    assert_same(detector(photo // 5), detector(photo), 0.08)


def test_every_form_gives_identical_faces(detector, samples, hopper):
    path, expected = samples / "hopper.jpg", detector(hopper)
    with open(path, "rb") as file, Image.open(path) as opened:
        for form in [path, path.read_bytes(), file, opened, hopper.transpose(2, 0, 1) / 255]:
            assert detector(form) == expected
    assert cascade.detect(cv2.imread(path), bgr=True) == expected


def test_a_large_jpeg_decoded_at_reduced_size(detector, photo):
    stored = save(Image.fromarray(cv2.resize(photo, None, fx=6, fy=6)), "JPEG")
    assert detector.read(stored).reduction > 1
    full = detector(np.asarray(Image.open(io.BytesIO(stored))))
    confident = full[full.scores > 0.8 * full.scores[0]]
    assert_same(detector(stored)[: len(confident)], confident, 0.02)


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (900, 5), (8, 40000), (11, 11), (301, 203)])
@pytest.mark.parametrize("options", [{}, {"rotations": True, "attributes": True}])
def test_no_face(size, options):
    faces = cascade.detect(np.full((*size, 3), 120, np.uint8), **options)
    assert faces.boxes.shape == (0, 4) and faces.landmarks.shape == (0, 5, 2)
    assert ("yaw" in faces.attributes) == bool(options)


@pytest.mark.parametrize(
    ("canvas", "side"),
    [(112, 80), (300, 270), (300, 340), (3600, 3000)],
    ids=["a crop", "fills the frame", "overflows it", "3,000 pixels"],
)
def test_a_large_face(detector, photo, name, canvas, side):
    picture, points = view(photo, name, canvas, side)
    assert_one_face(detector(picture), points)


@pytest.mark.parametrize("at", [(0.08, 0.5), (0.92, 0.5), (0.5, 0.1), (0.5, 0.92)])
def test_a_face_cut_by_the_border(detector, photo, name, at):
    picture, points = view(photo, name, 400, 120, at=at)
    faces = detector(picture)
    assert_one_face(faces, points)
    assert faces.boxes.min() >= 0 and faces.boxes.max() <= 400


@pytest.mark.parametrize("angle", [-45, -30, 30, 45])
def test_a_tilted_head(detector, photo, name, angle):
    picture, points = view(photo, name, 400, 120, angle)
    assert_one_face(detector(picture), points)


@pytest.mark.parametrize("angle", [0, 90, 180, 270])
def test_a_scan_on_its_side(photo, name, angle):
    picture, points = view(photo, name, 400, 120, angle, at=(0.4, 0.6))
    assert_one_face(cascade.detect(picture, rotations=True), points)


def test_a_large_scan_on_its_side(hopper):
    picture, points = view(hopper, "hopper", 2601, 700, 90, at=(0.4, 0.6))
    assert_one_face(cascade.detect(picture, rotations=True), points)


def test_over_1000_faces(detector, astronaut):
    tile = cv2.resize(astronaut[30:230, 125:325], (61, 61), interpolation=cv2.INTER_AREA)
    faces = detector(np.tile(tile, (29, 37, 1)))
    cells = {tuple(cell) for cell in faces.landmarks[:, 2] // 61}
    assert len(faces) == len(cells) == 29 * 37


@pytest.mark.filterwarnings("error")
def test_200_megapixels(detector, hopper):
    canvas = np.zeros((12247, 16331), np.uint8)
    canvas[9000:11400, 13000:15048] = cv2.resize(hopper[..., 1], None, fx=4, fy=4)
    stored = cv2.imencode(".jpg", canvas)[1].tobytes()
    tracemalloc.start()
    faces = detector(stored)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_one_face(faces, np.multiply(POINTS["hopper"], 4) + np.array([13000, 9000]))
    assert peak < canvas.size
