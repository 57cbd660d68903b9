"""Every form of a picture gives its pixels, or an error that says why not."""

import io
import os
import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from cascade.images import ImageError, load, read

# How a camera stores an upright picture under each EXIF orientation.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


@pytest.fixture
def picture(hopper):
    return cv2.resize(hopper, (96, 112), interpolation=cv2.INTER_AREA)


def encode(pixels, kind, mode=None, orientation=None, **options):
    image, file = Image.fromarray(pixels), io.BytesIO()
    image = image.convert(mode, dither=0, palette=Image.Palette.ADAPTIVE) if mode else image
    if orientation is not None:
        exif = Image.Exif()
        exif[0x0112] = orientation
        options["exif"] = exif.tobytes()
    if kind == "HEIF":
        pillow_heif.from_pillow(image).save(file, quality=90, **options)
    else:
        image.save(file, kind, **({"quality": 95} if kind != "TIFF" else {}), **options)
    return file.getvalue()


def difference(ours, theirs):
    assert ours.shape == theirs.shape and ours.dtype == np.uint8 and ours.flags.c_contiguous
    return np.abs(ours.astype(int) - theirs).mean()


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"])
def test_a_photo_is_read_as_displayed(picture, kind, orientation):
    stored = encode(STORED[orientation](picture), kind, orientation=orientation)
    photo = load(stored)
    assert (photo.width, photo.height) == (96, 112)
    assert difference(photo.pixels, picture) < 4
    if kind != "HEIF":
        assert np.array_equal(read(Image.open(io.BytesIO(stored))), photo.pixels)


@pytest.mark.parametrize(
    "options", [{"orientation": 0}, {"orientation": 9}, {"exif": b"Exif\0\0garbled", "dpi": (9, 9)}]
)
def test_meaningless_exif_is_upright(picture, options):
    assert difference(read(encode(picture, "JPEG", **options)), picture) < 4


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("size", [(160, 120), (164, 122), (163, 125)])
def test_reduced_coordinates_are_exact(size, orientation):
    pixels = np.zeros((*size[::-1], 3), np.uint8)
    pixels[32:64, 48:96] = 255
    stored = encode(STORED[orientation](pixels), "JPEG", orientation=orientation)
    asked = []
    photo = load(stored, reduction=lambda *sides: asked.append(sides) or 5.5)
    ys, xs = np.nonzero(photo.pixels[..., 0] > 127)
    edges = np.array([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]) * photo.reduction
    assert edges.tolist() == [48, 32, 96, 64]
    assert asked == [size] == [(photo.width, photo.height)]
    assert photo.reduction == (4 if orientation == 1 else {160: 4, 164: 2, 163: 1}[size[0]])


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *((kind, None, {}) for kind in ["HEIF", "AVIF", "WEBP", "TIFF", "BMP", "GIF", "PPM"]),
        ("JPEG", None, {"progressive": True}),
        ("MPO", None, {"save_all": True, "append_images": [Image.new("RGB", (96, 112))]}),
        ("TIFF", None, {"compression": "tiff_lzw"}),
        ("JPEG", "L", {}),
        ("JPEG", "CMYK", {}),
        ("TIFF", "CMYK", {}),
        ("PNG", "L", {}),
        ("PNG", "LA", {}),
        ("PNG", "P", {}),
        ("PNG", "P", {"transparency": bytes(range(256))}),
        ("PNG", "RGBA", {}),
        ("HEIF", "RGBA", {}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_formats_are_read_by_content_whatever_pillows_limit(
    picture, tmp_path, monkeypatch, kind, mode, options
):
    (tmp_path / "wrong.JPG").write_bytes(encode(picture, kind, mode, **options))
    expected = np.asarray(Image.fromarray(picture).convert("L" if mode in ("L", "LA") else "RGB"))
    limit = 10**6 if kind in ("WEBP", "AVIF") else 100  # Those two apply it as they decode.
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", limit)
    assert difference(read(tmp_path / "wrong.JPG"), read(expected)) < 4
    assert limit == Image.MAX_IMAGE_PIXELS


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pnm"])
@pytest.mark.parametrize("grey", [False, True])
def test_16_bits_are_scaled(picture, suffix, grey):
    pixels = picture[..., 1] if grey else picture
    stored = cv2.imencode(suffix, (pixels if grey else pixels[..., ::-1]).astype(np.uint16) * 257)
    assert np.array_equal(read(stored[1].tobytes()), read(pixels))


def test_one_picture_in_every_form(picture, tmp_path):
    path = tmp_path / "-é 写真 'a\".jpg"
    path.write_bytes(stored := encode(picture, "JPEG"))
    expected = read(path)
    unwound = io.BytesIO()
    unwound.write(stored)
    out, into = os.pipe()
    os.write(into, stored)
    os.close(into)
    with open(path, "rb") as file, open(out, "rb") as pipe, Image.open(path) as opened:
        for form in [str(path), stored, bytearray(stored), unwound, file, file, pipe, opened]:
            assert np.array_equal(read(form), expected)
            assert form is pipe or np.array_equal(read(form, bgr=True), expected)


def test_a_tensor(picture):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(picture).permute(2, 0, 1)
    for form in [tensor, tensor[None], (tensor / 255).requires_grad_()]:
        assert np.array_equal(read(form), picture)


ARRAYS = {
    "0..1": lambda a: a / 255,
    "half floats": lambda a: (a / 255).astype(np.float16),
    "0..255": lambda a: a.astype(np.float32),
    "int64": lambda a: a.astype(np.int64),
    "uint16": lambda a: a.astype(np.uint16) * 257,
    "big-endian": lambda a: (a.astype(np.uint16) * 257).astype(">u2"),
    "channels first": lambda a: a.transpose(2, 0, 1).copy(),
    "batch of one": lambda a: a[None],
    "alpha": lambda a: np.dstack([a, np.full(a.shape[:2], 255, np.uint8)]),
    "flipped": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "sliced": lambda a: a.repeat(2, axis=1)[:, ::2],
    "read-only": lambda a: np.broadcast_to(a, a.shape),
    "column-major": np.asfortranarray,
}


@pytest.mark.parametrize("form", ARRAYS)
def test_arrays(picture, form):
    assert difference(read(ARRAYS[form](picture)), picture) == 0
    assert difference(read(ARRAYS[form](picture[..., ::-1]), bgr=True), picture) == 0


def test_what_is_ready_is_not_copied(picture):
    photo = load(picture)
    assert photo.pixels is picture
    assert load(photo, bgr=True) is photo


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.linspace(-1, 1, 300).reshape(10, 10, 3), r"\(10, 10, 3\), dtype float64, range -1..1"),
        (np.linspace(-2.1, 2.6, 300).reshape(3, 10, 10), r"\(3, 10, 10\).*-2.1..2.6"),
        (np.linspace(-127, 128, 100).reshape(10, 10), "-127..128"),
        (np.full((8, 8), 4.0), "4..4"),
        (np.full((8, 8), np.nan), "nan"),
        (np.full((8, 8), 255, np.uint16), "uint16, range 255..255"),
        (np.full((8, 8), 4095, np.uint16), "4095"),
        (np.ones((8, 8), bool), "bool"),
        (np.zeros((2, 8, 8, 3), np.uint8), r"\(2, 8, 8, 3\)"),
        (np.zeros((8, 8, 8), np.uint8), r"\(8, 8, 8\)"),
        (np.zeros((0, 8, 3), np.uint8), r"\(0, 8, 3\)"),
        (np.zeros(64, np.uint8), r"\(64,\)"),
        (None, "failed camera read"),
        (["a.jpg"], "expected a path"),
        (io.StringIO("text"), '"rb"'),
    ],
)
def test_a_doubtful_image_is_described(array, message):
    with pytest.raises(ImageError, match=message):
        read(array)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "No such file"), (b"", "empty"), (b"<html>404</html>", "not a JPEG, PNG")],
)
def test_a_bad_file_is_named(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(ImageError, match=f"bad.jpg: .*{cause}"):
        read(tmp_path / "bad.jpg")


@pytest.mark.parametrize("share", [0.01, 0.5, 0.9])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        *((kind, {}) for kind in ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF"]),
        ("JPEG", {"progressive": True}),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_cut_off_download_is_named(picture, tmp_path, kind, options, share):
    stored = encode(picture, kind, **options)
    (tmp_path / "cut.jpg").write_bytes(stored[: int(len(stored) * share)])
    with pytest.raises(ImageError, match=r"cut\.jpg: .*truncated or damaged"):
        read(tmp_path / "cut.jpg")


@pytest.mark.filterwarnings("ignore:Image size")
def test_a_huge_header_is_refused(picture):
    png = bytearray(encode(picture, "PNG"))
    png[16:24] = struct.pack(">II", 30000, 30000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    jpeg = bytearray(encode(picture, "JPEG"))
    sides = jpeg.index(b"\xff\xc0") + 5
    jpeg[sides : sides + 4] = struct.pack(">HH", 30000, 30000)
    for stored in (png, jpeg):
        with pytest.raises(ImageError, match="30000 x 30000 pixels is over the limit of 500"):
            read(stored)
