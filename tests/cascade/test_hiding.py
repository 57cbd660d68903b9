import io

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms, ImageSequence, PngImagePlugin

from cascade import video
from cascade.alignment import ARCFACE
from cascade.faces import Faces
from cascade.hiding import blur, blur_file
from cascade.hiding.gaps import HOLD, NEAR, bridge
from cascade.hiding.search import worth_hiding
from cascade.images import open_image, read
from cascade.records import Record
from tcdcn.geometry import squares, transform

BOX = [40, 24, 56, 40]  # With its margin, it is [20:44, 36:60].
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def shows(pixels, left=40, top=24):
    """Whether the stripes of a scene's patch can be seen."""
    green = pixels[top + 2 : top + 14, left : left + 16, 1].astype(int)
    return np.abs(green[:, 2:] - green[:, :-2]).mean() > 50


def faces_of(*boxes, score=1, ids=None):
    count = len(boxes)
    return Faces(np.reshape(boxes, (-1, 4)), [score] * count, np.zeros((count, 5, 2)), ids=ids)


def listed(*boxes, frame=None, size=(0, 0)):
    return Record("", *size, faces_of(*boxes), frame)


@pytest.fixture
def hide(spotter):
    def hide(source, **options):
        target = source.with_stem("hidden")
        blur_file(source, target, detector=spotter, **options)
        return target

    return hide


@pytest.mark.parametrize("method", ["blur", "pixelate", "fill"])
def test_blur_changes_a_copy_and_only_the_box_and_its_margin(scene, method):
    photo = scene((40, 24))
    hidden = blur(photo, faces_of(BOX), method=method)
    assert shows(photo) and not shows(hidden)
    hidden[20:44, 36:60] = photo[20:44, 36:60]
    assert np.array_equal(hidden, photo)


@pytest.mark.parametrize("method", ["blur", "pixelate", "fill"])
def test_the_strength_is_the_same_at_any_size(astronaut, method):
    box = np.array([[180, 70, 270, 180]])
    large = blur(cv2.resize(astronaut, None, fx=4, fy=4), 4 * box, method=method)
    shrunk = cv2.resize(large, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    assert cv2.absdiff(shrunk, blur(astronaut, box, method=method))[70:180, 180:270].mean() < 3


@pytest.mark.parametrize("boxes", [[], Faces.empty(), [[-50, -50, -20, -20]], [[5, 5, 5, 5]]])
def test_boxes_without_pixels_change_nothing(scene, boxes):
    assert np.array_equal(blur(scene(), boxes), scene())


def test_a_box_over_the_border_is_hidden(scene):
    assert not shows(blur(scene((0, 0)), [[-8, -8, 16, 16]]), 0, 0)


@pytest.mark.parametrize(
    ("boxes", "options", "message"),
    [
        ([[40, 24, 16, 16]], {}, r"x1 < x2 .* got the box \[40.0, 24.0, 16.0, 16.0\]"),
        ([[0, 0, np.nan, 9]], {}, "nan"),
        ([[0, 0, 9, 9, 1]], {}, r"\(N, 4\) as x1, y1, x2, y2, got shape \(1, 5\)"),
        ([BOX], {"method": "mosaic"}, "blur, pixelate, fill"),
        ([BOX], {"margin": -0.1}, "0 or more"),
    ],
)
def test_what_would_leave_a_face_visible_is_an_error(scene, boxes, options, message):
    with pytest.raises(ValueError, match=message):
        blur(scene(), boxes, **options)


@pytest.mark.parametrize(
    ("faces", "expected"),
    [
        pytest.param([(0.06, 8, 0)], [True], id="faint and small"),
        pytest.param([(0.1, 90, 0), (0.25, 90, 0)], [False, True], id="filling the photo"),
        pytest.param([(0.15, 8, 1), (0.25, 8, 2)], [False, True], id="turned"),
        pytest.param([(0.9, 8, 3), (0.06, 8, 3), (0.06, 8, 1)], [True, True, False], id="sideways"),
    ],
)
def test_which_faint_faces_are_hidden(faces, expected):
    scores, sides, quarters = np.array(faces).T
    frames = squares(np.full((len(faces), 2), 50), sides, quarters * np.pi / 2)
    points = transform(frames, ARCFACE / 112 - 0.5)
    found = Faces(np.outer(sides, [0, 0, 1, 1]), scores, points)
    assert worth_hiding(found, np.empty((100, 100, 3)), 0.05) == found[expected]


def bridged(seen, count=60, cut=None, score=1):
    """The boxes to hide, for one face that is `seen` at {frame: left}."""
    found = {n: faces_of([x, 0, x + 10, 10], score=score, ids=[0]) for n, x in seen.items()}
    return list(bridge((found.get(n, Faces.empty()), n == cut) for n in range(count)))


@pytest.mark.parametrize(
    ("options", "first", "last"),
    [
        ({}, 30 - HOLD, 30 + HOLD),
        ({"score": 0.1}, 30 - NEAR, 30 + NEAR),
        ({"cut": 31}, 30 - HOLD, 30 + NEAR),
        ({"cut": 30}, 30 - NEAR, 30 + HOLD),
    ],
)
def test_a_face_is_hidden_before_and_after_it_is_seen(options, first, last):
    hidden = [n for n, boxes in enumerate(bridged({30: 0}, **options)) if len(boxes)]
    assert hidden == list(range(first, last + 1))


def test_a_moving_face_is_hidden_all_along_a_gap():
    for n, [box] in enumerate(bridged({0: 0, 10: 80}, count=11)):
        assert box[0] <= 8 * n and box[2] >= 8 * n + 10


def test_faces_that_share_an_id_are_all_hidden():
    [boxes] = bridge([(faces_of(BOX, [0, 0, 9, 9], [9, 9, 20, 20], ids=[3, 3, -1]), True)])
    assert len(boxes) == 3


def test_bridging_reads_only_a_little_ahead():
    frames = iter([(Faces.empty(), False)] * 100)
    next(bridge(frames))
    assert len(list(frames)) == 100 - HOLD - 1


def save(image, path, **options):
    if path.suffix == ".heic":
        pillow_heif.from_pillow(image).save(path, **options)
    else:
        image.save(path, **options)
    return path


def opened(path):
    return open_image(io.BytesIO(path.read_bytes()))


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "avif", "heic"])
@pytest.mark.parametrize("orientation", [1, 6])
def test_a_photo_keeps_format_and_profile_and_loses_all_else(
    tmp_path, scene, hide, suffix, orientation
):
    exif = Image.Exif()
    exif.update({0x0112: orientation, 0x010E: "secret", 0x8825: {27: b"secret place"}})
    stored = Image.fromarray(np.rot90(scene((40, 24)), orientation // 6))
    private = {"exif": exif.tobytes(), "xmp": b"<x>secret</x>", "comment": "secret"}
    source = save(stored, tmp_path / f"a.{suffix}", icc_profile=PROFILE, **private)
    assert b"secret" in source.read_bytes() and shows(read(source))

    target = hide(source)
    assert b"secret" not in target.read_bytes() and not shows(read(target))
    assert opened(target).format == opened(source).format
    assert opened(target).info["icc_profile"] == PROFILE
    assert cv2.absdiff(read(target), read(source))[:, 80:].mean() < 2


@pytest.mark.parametrize(
    ("suffix", "mode"),
    [
        *(("png", mode) for mode in ("RGB", "RGBA", "L", "LA", "P", "1", "I;16")),
        *(("tif", mode) for mode in ("CMYK", "I;16", "F")),
        ("bmp", "RGB"),
        ("pgm", "L"),
        ("webp", "RGB"),
    ],
)
def test_a_lossless_file_changes_nowhere_else(tmp_path, scene, hide, suffix, mode):
    image = Image.fromarray(scene((40, 24)))
    if mode == "I;16":
        image = Image.fromarray(np.asarray(image)[..., 1] * np.uint16(251))
    image = image.convert(mode)
    if mode.endswith("A"):
        image.putalpha(Image.fromarray(scene(shot=1)[..., 1]))
    source = save(image, tmp_path / f"a.{suffix}", lossless=True)
    result = opened(hide(source, records=[listed(BOX)]))
    assert result.mode == {"P": "RGB", "1": "L"}.get(mode, mode)
    before, after = np.array(image.convert(result.mode)), np.array(result)
    assert not np.array_equal(before, after)
    after[20:44, 36:60] = before[20:44, 36:60]
    assert np.array_equal(before, after)


def test_a_png_keeps_sixteen_bits_of_colour(tmp_path, scene, hide):
    deep = scene((40, 24))[..., ::-1] * np.uint16(251)
    cv2.imwrite(str(tmp_path / "a.png"), deep)
    target = hide(tmp_path / "a.png")
    assert not shows(read(target))
    assert np.array_equal(cv2.imread(str(target), cv2.IMREAD_UNCHANGED)[:, 60:], deep[:, 60:])


def test_a_png_keeps_its_gamma_and_loses_its_text(tmp_path, scene, hide):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", (55_000).to_bytes(4, "big"))
    chunks.add_text("Author", "secret")
    source = save(Image.fromarray(scene()), tmp_path / "a.png", pnginfo=chunks)
    assert opened(hide(source)).info == {"gamma": 0.55}


@pytest.mark.parametrize("place", ["thumbnail", "second picture", "trailer"])
def test_a_jpeg_loses_the_pictures_inside_it(tmp_path, scene, hide, place):
    image, source = Image.fromarray(scene((40, 24))), tmp_path / "a.jpg"
    inner = save(image, source).read_bytes()
    if place == "thumbnail":
        save(image, source, exif=Image.Exif().tobytes() + inner)
    elif place == "second picture":
        save(image, source, format="MPO", save_all=True, append_images=[image])
    else:
        source.write_bytes(inner + inner)
    assert source.read_bytes().count(b"\xff\xd8\xff") == 2
    assert hide(source).read_bytes().count(b"\xff\xd8\xff") == 1


@pytest.mark.parametrize("suffix", ["gif", "png", "webp", "avif", "tif"])
def test_every_frame_or_page_is_hidden(tmp_path, scene, hide, suffix):
    places = [(8, 8), (70, 40), (130, 70)]
    first, *rest = (Image.fromarray(scene(place, shot=place[0])) for place in places)
    options = {"save_all": True, "append_images": rest, "duration": [40, 90, 200], "loop": 0}
    source = save(first, tmp_path / f"a.{suffix}", **options)

    def look(path):
        frames = (frame.convert("RGB") for frame in ImageSequence.Iterator(opened(path)))
        pairs = zip(frames, places, strict=True)
        return [(shows(read(frame), *place), frame.info.get("duration")) for frame, place in pairs]

    assert all(visible for visible, _ in look(source))
    assert look(hide(source)) == [(False, duration) for _, duration in look(source)]


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([], "has no entry for it"),
        ([listed(BOX)], "ends before frame 1"),
        ([listed(BOX, size=(80, 48))], "it is 160 x 96, but .* made for 80 x 48"),
    ],
)
def test_a_list_that_does_not_fit_the_file_writes_nothing(tmp_path, scene, hide, records, message):
    first, second = (Image.fromarray(scene((40, 24), shot=shot)) for shot in range(2))
    source = save(first, tmp_path / "a.gif", save_all=True, append_images=[second])
    with pytest.raises(ValueError, match=message):
        hide(source, records=records)
    assert list(tmp_path.iterdir()) == [source]


def test_no_file_is_overwritten(tmp_path, scene, spotter):
    source = save(Image.fromarray(scene((40, 24))), tmp_path / "a.png")
    with pytest.raises(FileExistsError):
        blur_file(source, source, detector=spotter)
    assert shows(read(source))


@pytest.mark.parametrize("options", [{}, {"pix_fmt": "yuv420p10le"}, {"turn": (90,)}])
def test_a_video_is_hidden_where_the_detector_misses(tmp_path, scene, film, hide, options):
    missed = {0, 1, 5, 6, 7, 10, 11}
    shown = [scene((8 + 4 * n, 24, 0 if n in missed else 1)) for n in range(12)]
    stored = [np.rot90(pixels, -1).copy() for pixels in shown] if "turn" in options else shown
    source = film(tmp_path / "a.mp4", stored, **options)
    for path, visible in ((source, True), (hide(source), False)):
        frames = video.frames(path)
        assert [shows(frame.pixels, 8 + 4 * frame.number) for frame in frames] == [visible] * 12


def test_in_a_listed_video_one_person_stays_visible(tmp_path, scene, film, hide):
    source = film(tmp_path / "a.mp4", [scene((40, 24), (100, 24))] * 4)
    target = hide(source, records=[listed(BOX, frame=0), listed(BOX, frame=3)])
    looks = [(shows(frame.pixels), shows(frame.pixels, 100)) for frame in video.frames(target)]
    assert looks == [(False, True)] * 4
