import numpy as np
import pytest
from PIL import Image

from cascade.faces import Faces
from cascade.hiding import Cover
from eval import hiding
from eval.labels import Labelled


def finds(*boxes):
    return lambda pixels: Faces(
        np.reshape(boxes, (-1, 4)), np.ones(len(boxes)), np.empty((len(boxes), 0, 2))
    )


def test_one_face_hidden_one_missed_and_one_false_patch(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (100, 100, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "a.png")
    truth = np.array([[10, 10, 30, 30], [10, 60, 30, 80]], np.float32)
    photo = Labelled(tmp_path / "a.png", truth, np.empty((2, 0, 2)), np.zeros(2, bool))

    def peer(pixels):
        rough = [
            box for box in truth.astype(int) if pixels[box[1] : box[3], box[0] : box[2]].std() > 50
        ]
        return finds(*rough)(pixels)

    outcome = hiding.hide_photo(photo, Cover(), finds(truth[0], [60, 60, 80, 80]), peer, finds())
    assert outcome == hiding.Outcome(2, 1, 0, 2, 1, pytest.approx(0.09), 0)
    assert hiding.total([outcome] * 3).before == 6


def test_a_real_clip_keeps_its_facts_and_a_remuxed_one_does_not(data, tmp_path):
    av = pytest.importorskip("av")
    from cascade import video

    clip = data / "video/short_hamilton_clip.mp4"
    with open(tmp_path / "copy.mp4", "w+b") as file:
        video.rewrite_planes(clip, file, lambda planes: None, threads=1)
    assert hiding.facts(tmp_path / "copy.mp4") == hiding.facts(clip)

    with av.open(str(clip)) as source, av.open(str(tmp_path / "mute.mp4"), "w") as out:
        stream = out.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            packet.stream = stream
            out.mux([packet] if packet.size else [])
    assert hiding.facts(tmp_path / "mute.mp4")["sound"] != hiding.facts(clip)["sound"]
