import sys
from fractions import Fraction

import numpy as np
import pytest

from cascade import video

av = pytest.importorskip("av")
pytestmark = pytest.mark.filterwarnings("error")  # users would see them


def copy(source, how=video.rewrite, paint=lambda pixels: pixels):
    target = source.with_stem("copy")
    with open(target, "w+b") as file:
        how(source, file, paint, threads=1)
    return target


def pixels(path):
    return np.array([frame.pixels for frame in video.frames(path)], int)


def facts(path):
    """What a copy must keep."""
    with av.open(str(path)) as container:
        picture = container.streams.video[0]
        sound = [(p.pts * p.time_base, bytes(p)) for p in container.demux()
                 if p.stream.type == "audio" and p.size]  # fmt: skip
        return {
            "format": container.format.name,
            # An MPEG program stream states no duration.
            "milliseconds": path.suffix != ".mpg" and round(container.duration / 1000),
            "sound": sound,
            "aspect": picture.sample_aspect_ratio or 1,
            "colours": (picture.codec_context.color_trc, picture.codec_context.color_primaries),
            "bits": picture.codec_context.format.components[0].bits,
            "times": [round(frame.time, 5) for frame in video.frames(path)],
        }


HDR = {"pix_fmt": "yuv420p10le", "color_trc": 18, "color_primaries": 9}
FILMS = [
    ("a.mp4", {"sound": "aac"}),
    ("a.MP4", {"rate": Fraction(30000, 1001), "sound": "aac"}),
    ("a.mp4", {"stamps": [3, 4, 5, 9, 10, 20, 21, 25], "rate": Fraction(2997, 100)}),
    ("a.mp4", {"sample_aspect_ratio": Fraction(4, 3), "pix_fmt": "yuvj420p"}),
    ("a.mov", {"codec": "libx265", "sound": "aac", "turn": (-90,), **HDR}),
    ("a.mov", {"codec": "prores", "pix_fmt": "yuv422p10le", "sound": "pcm_s16le"}),
    ("a.mov", {"codec": "png", "pix_fmt": "rgb24"}),
    ("a.mkv", {"stamps": [0, 1, 2, 9, 10, 20, 21, 25], "sound": "flac"}),
    ("a.webm", {"codec": "libvpx-vp9", "sound": "libopus"}),
    ("a.avi", {"codec": "mpeg4", "sound": "pcm_s16le"}),
    ("a.avi", {"codec": "mjpeg", "pix_fmt": "yuvj422p"}),
    ("a.ts", {"sound": "aac"}),
    ("a.mpg", {"codec": "mpeg2video"}),
    ("a.wmv", {"codec": "wmv2"}),
    ("a.flv", {"codec": "flv"}),
    ("a.ogv", {"codec": "libvpx"}),
]


@pytest.mark.parametrize(("name", "options"), FILMS)
def test_a_copy_keeps_timestamps_sound_and_looks(tmp_path, film, scene, name, options):
    source = film(tmp_path / name, [scene((8 * n, 8)) for n in range(8)], **options)
    for how in (video.rewrite, video.rewrite_planes):
        target = copy(source, how)
        assert facts(target) == facts(source)
        assert np.abs(pixels(target) - pixels(source)).mean() < 3


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_frames_are_read_and_painted_as_displayed(tmp_path, film, scene, quarters, mirrored):
    stored = scene((8, 8), size=(150, 90))
    source = film(tmp_path / "a.mp4", [stored] * 2, turn=(90 * quarters, mirrored))
    shown = np.rot90(stored, quarters)[:, :: -1 if mirrored else 1]
    assert np.abs(pixels(source) - shown).mean() < 5

    def whiten_top_left(picture):
        picture = picture.copy()
        picture[:20, :40] = 255
        return picture

    painted = pixels(copy(source, paint=whiten_top_left))
    assert np.abs(painted - whiten_top_left(shown)).mean() < 5


def test_odd_sides_are_kept(tmp_path, film, scene):
    source = film(tmp_path / "a.mov", [scene(size=(75, 51))], codec="png", pix_fmt="rgb24")
    assert pixels(copy(source)).shape == (1, 51, 75, 3)


def test_tags_are_left_behind(tmp_path, film, scene):
    source = film(tmp_path / "a.mkv", [scene()], tags={"location": "+48.8577+002.2950/"})
    assert b"48.8577" in source.read_bytes()
    assert b"48.8577" not in copy(source).read_bytes()


def test_a_tag_in_an_old_encoding_does_no_harm(tmp_path, film, scene):
    source = film(tmp_path / "a.avi", [scene()] * 2, codec="mpeg4", tags={"title": "Cafe noir"})
    source.write_bytes(source.read_bytes().replace(b"Cafe", "Café".encode("latin-1")))
    assert len(list(video.frames(copy(source)))) == 2


def test_track(tmp_path, film, scene, spotter):
    frames = [scene((8 + 2 * n, 8)) for n in range(3)]
    source = film(tmp_path / "a.mp4", frames, stamps=[0, 1, 5], turn=(90,))
    results = [
        (r.number, r.time, r.width, r.height, *r.faces.ids) for r in video.track(source, spotter)
    ]
    assert results == [(0, 0, 96, 160, 0), (1, 0.04, 96, 160, 0), (2, 0.2, 96, 160, 0)]


@pytest.mark.parametrize("content", [b"", b"some text", b"ffconcat version 1.0\nfile good.mp4\n"])
def test_what_is_no_video_is_refused_by_name(tmp_path, film, scene, content):
    film(tmp_path / "good.mp4", [scene()])
    (tmp_path / "bad.mp4").write_bytes(content)
    with pytest.raises(ValueError, match=r"bad\.mp4: cannot be processed as a video"):
        pixels(tmp_path / "bad.mp4")


def test_a_cut_off_download_is_refused(tmp_path, data):
    whole = (data / "video/short_hamilton_clip.mp4").read_bytes()
    (tmp_path / "half.mp4").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(ValueError, match=r"half\.mp4: "):
        next(video.frames(tmp_path / "half.mp4"))


def test_a_name_is_never_a_protocol(tmp_path, film, scene, monkeypatch):
    film(tmp_path / "concat:a.mp4", [scene()])
    monkeypatch.chdir(tmp_path)
    assert len(pixels("concat:a.mp4")) == 1


def test_without_pyav_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(ValueError, match="pip install av"):
        pixels("a.mp4")
