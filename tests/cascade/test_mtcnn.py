"""MTCNN on our pipeline: with the authors' weights it finds what facenet-pytorch finds."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import logit

import cascade
from cascade import models
from cascade.boxes import iou, sides
from cascade.mtcnn import LAYERS, Mtcnn
from eval.datasets import wider
from eval.peers import Facenet
from training.export import export
from training.recipes.papers import MODEL, ONET, PNET, RNET


def converted(theirs, name):
    """One of facenet-pytorch's networks as ours."""
    network = Mtcnn(LAYERS[name], rising=False)
    weighted = [each for each in theirs.children() if hasattr(each, "weight")]
    hidden = 2 * len(network.layers)
    for layer, linear, prelu in zip(network.layers, weighted[::2], weighted[1::2], strict=False):
        kernels = layer.convolution.weight
        if linear.weight.ndim == 2:  # it reads a map column by column, channels last
            kernels.copy_(linear.weight.view(kernels.transpose(1, 3).shape).transpose(1, 3))
        else:
            kernels.copy_(linear.weight)
        layer.bias.copy_(linear.bias)
        layer.slopes.copy_(prelu.weight)

    classes, box, *points = (
        torch.column_stack([head.weight.flatten(1), head.bias]) for head in weighted[hidden:]
    )
    rows = [classes[1:] - classes[:1], box]
    for head in points:  # five x and five y from the corner, not five points from the centre
        head[:, -1] -= 0.5
        rows.append(head.unflatten(0, (2, 5)).transpose(0, 1).flatten(0, 1))
    head = torch.cat(rows)
    network.units.fill_(1)
    network.head.weight[: len(head)], network.head.bias[: len(head)] = head[:, :-1], head[:, -1]
    return network


@pytest.fixture(scope="module")
def rivals(tmp_path_factory):
    """facenet-pytorch, and a detector of ours with its weights and settings."""
    pytest.importorskip("facenet_pytorch")
    theirs, folder = Facenet(), tmp_path_factory.mktemp("authors")
    for name, size in ("pnet", 12), ("rnet", 24), ("onet", 48):
        with torch.no_grad():
            network = converted(getattr(theirs.network, name), name)
        export(network, np.zeros((2, size, size, 3), np.uint8), folder, name)
    scans = (replace(PNET, threshold=logit(0.6)),)
    looks = tuple(replace(look, threshold=logit(0.7)) for look in (RNET, ONET))
    models.write(replace(MODEL, scans=scans, looks=looks), folder)
    return theirs, cascade.Detector(model=folder, refiner=None, min_face=20, threads=1)


def test_the_same_faces_in_portraits(rivals, astronaut, hopper):
    photo = np.hstack([astronaut, hopper[:512]])
    theirs, ours = (faces[faces.scores > 0.9] for faces in (find(photo) for find in rivals))
    assert len(theirs) == len(ours) == 2
    overlaps = iou(theirs.boxes, ours.boxes)
    assert (overlaps.max(axis=1) > 0.85).all()
    apart = np.linalg.norm(theirs.landmarks - ours.landmarks[overlaps.argmax(axis=1)], axis=2)
    assert (apart.mean(axis=1) < 0.03 * sides(theirs.boxes)).all()


def test_the_same_faces_in_crowds(rivals, data):
    """Resampling differs, and so do marginal faces; each is to find the other's sure ones."""
    shared = [], []
    for photo in wider.read(data, "val")[:6]:
        found = [find(cascade.images.read(photo.path)) for find in rivals]
        for hits, one, other in zip(shared, found, found[::-1], strict=True):
            sure = one[(one.scores > 0.99) & (sides(one.boxes) > 20)]
            hits.extend(iou(sure.boxes, other.boxes).max(axis=1, initial=0) > 0.6)
    assert min(map(len, shared)) >= 5
    assert min(map(np.mean, shared)) >= 0.9


@pytest.mark.parametrize("name", LAYERS)
def test_batch_norm_folds_away(name):
    torch.manual_seed(0)
    network, size = Mtcnn(LAYERS[name]), {"pnet": 13, "rnet": 24, "onet": 48}[name]
    pixels = torch.randint(256, (96, size, size, 3), dtype=torch.uint8)
    with torch.no_grad():
        for weights in network.head.weight, *(layer.bias for layer in network.layers):
            weights.normal_(0, 0.1)
        for layer in network.layers:  # one batch is then enough to fill the running statistics
            layer.variance.zero_()
        trained = network(pixels)
        for layer in network.layers:
            layer.mean *= 10
            layer.variance *= 10
        assert torch.allclose(network.eval()(pixels), trained, atol=0.05 * trained.abs().max())


@pytest.mark.parametrize("shape", [(1, 1), (7, 300), (9, 9), (13, 11)])
def test_shipped_weights_take_the_smallest_photos(shape):
    assert not len(cascade.detect(np.zeros((*shape, 3), np.uint8), model="mtcnn"))


def test_shipped_weights_find_the_faces_of_the_tuned_cascade(astronaut, hopper):
    for photo in astronaut, hopper:
        best = cascade.detect(photo, model="mtcnn").boxes[:1]
        assert iou(best, cascade.detect(photo).boxes[:1]) > 0.7
