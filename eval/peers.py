"""Other face libraries behind our interface: an (H, W, 3) uint8 RGB array in, `Faces` out."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from cascade.faces import Faces

YUNET_STRIDES = (8, 16, 32)
YUNET_OVERLAP = 0.45  # what its authors evaluate with


class YuNet:
    """YuNet through ONNX Runtime, scored as in OpenCV.

    With `longer_side`, larger photos are first shrunk to it.
    """

    def __init__(
        self, model_path: Path, *, threshold: float, longer_side: int | None = None, threads: int = 1
    ) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        self.session = onnxruntime.InferenceSession(model_path, options, ["CPUExecutionProvider"])
        self.threshold = threshold
        self.longer_side = longer_side

    def __call__(self, image: NDArray[np.uint8]) -> Faces:
        size = np.array(image.shape[1::-1])
        if self.longer_side and size.max() > self.longer_side:
            small = np.maximum(1, np.round(size * self.longer_side / size.max())).astype(int)
            image = np.asarray(cv2.resize(image, small.tolist()))
        scores, points = self._candidates(image)
        points *= size / image.shape[1::-1]
        xywh = np.hstack([points[:, 0], points[:, 1] - points[:, 0]])
        kept = np.asarray(cv2.dnn.NMSBoxes(xywh, scores, 0, YUNET_OVERLAP), int)
        boxes = points[kept, :2].clip(0, size).reshape(-1, 4)
        return Faces(boxes, scores[kept], points[kept, 2:])

    def _candidates(self, image: NDArray[np.uint8]) -> tuple[NDArray[Any], NDArray[Any]]:
        """(N,) scores over the threshold, and (N, 7, 2): two box corners and five landmarks."""
        height, width = image.shape[:2]
        planes = np.zeros((1, 3, height + -height % 32, width + -width % 32), np.float32)
        for plane, channel in zip(planes[0, ::-1], cv2.split(image), strict=True):  # to BGR
            plane[:height, :width] = channel
        outputs = self.session.run(None, {"input": planes})
        scores, points = [], []
        for level, stride in enumerate(YUNET_STRIDES):
            face, thing, box, marks = (output[0] for output in outputs[level::3])
            squared = (face * thing).ravel()
            cells = np.flatnonzero(squared >= self.threshold**2)
            origin = np.stack(np.divmod(cells, planes.shape[3] // stride)[::-1], axis=1)
            centre, half = box[cells, None, :2], np.exp(box[cells, None, 2:]) / 2
            offsets = np.hstack([centre - half, centre + half, marks[cells].reshape(-1, 5, 2)])
            scores.append(np.sqrt(squared[cells]))
            points.append((origin[:, None] + offsets) * stride)
        return np.concatenate(scores), np.concatenate(points)
