"""Detectors by name, and the peers behind them."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper, save

from cascade.boxes import iou
from eval.detectors import build, parse
from eval.peers import YuNet
from tcdcn.geometry import five_points

ASTRONAUT = np.array([[178, 64, 272, 178]])
EYES = [[204, 101], [247, 104]]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("yunet-n", ("yunet-n", {})),
        ("cascade:min-face=20, refiner=None", ("cascade", {"min_face": 20, "refiner": None})),
        (
            "cascade:model=C:/Runs/A,rotations=True",
            ("cascade", {"model": "C:/Runs/A", "rotations": True}),
        ),
    ],
)
def test_parse(spec, expected):
    assert parse(spec) == expected


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("yunet", "choose from cascade"),
        ("cascade:rotations", "expected option=value"),
        ("facenet:size=3", "no option 'size'"),
    ],
)
def test_bad_names_are_explained(spec, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        build(spec, tmp_path)


@pytest.mark.parametrize(
    ("spec", "needs"),
    [
        ("yunet-n", None),
        ("yunet-s:longer_side=320", None),
        ("yunet-n-opencv:longer_side=320", None),
        ("facenet:min_face=60", "facenet_pytorch"),
        ("dlib", "dlib"),
    ],
)
def test_peers_find_the_astronaut(spec, needs, astronaut, request):
    data = request.getfixturevalue("tmp_path" if needs else "data")
    if needs:
        pytest.importorskip(needs)
    elif not (data / "peers").exists():
        pytest.skip("YuNet's models are not among the data")
    detect = build(spec, data)
    faces = detect(astronaut[:400])[:1]
    assert iou(faces.boxes, ASTRONAUT) > 0.6
    assert np.abs(five_points(faces.landmarks)[0, :2] - EYES).max() < 6
    assert len(detect(np.zeros((100, 130, 3), np.uint8))) == 0


def test_yunet_decodes_a_known_cell(tmp_path):
    """A stand-in for the network, on 64 x 32 pixels, whose cell (1, 2) of stride 16 fires."""
    outputs = {
        f"{head}_{stride}": np.zeros((1, 64 * 32 // stride**2, width), np.float32)
        for head, width in {"cls": 1, "obj": 1, "bbox": 4, "kps": 10}.items()
        for stride in (8, 16, 32)
    }
    for head, values in {"cls": 1, "obj": 0.64, "bbox": [0.5, 0, 0, 0], "kps": 0.25}.items():
        outputs[f"{head}_16"][0, 1 * 4 + 2] = values
    graph = helper.make_graph(
        [
            helper.make_node("Constant", [], [name], value=numpy_helper.from_array(values))
            for name, values in outputs.items()
        ],
        "yunet",
        [helper.make_tensor_value_info("input", TensorProto.FLOAT, [1, 3, 32, 64])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    save(model, path := tmp_path / "yunet.onnx")
    [face] = YuNet(path, threshold=0.7, longer_side=64)(np.zeros((60, 128, 3), np.uint8))
    assert face.score == pytest.approx(0.8)
    assert face.box.tolist() == [64, 16, 96, 48]
    assert face.landmarks.tolist() == [[72, 40]] * 5
