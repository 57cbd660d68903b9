"""The papers' recipes and experiments, for a few steps on a few photos."""

import numpy as np
import pytest

import cascade
from eval.commands import papers
from eval.datasets import mtfl, wider
from training import sources, tasks
from training.experiments import mtcnn, tcdcn
from training.experiments.lab import Lab, over_seeds
from training.jobs import Workspace
from training.machine import Machine
from training.recipes import RECIPES


@pytest.fixture(scope="module")
def packs(tmp_path_factory):
    return tmp_path_factory.mktemp("packs")


@pytest.fixture
def space(data, packs, tmp_path, monkeypatch):
    faces, scenes = mtfl.read(data, "train")[:20], wider.read(data, "train")[:12]
    for name in "mtfl", "mtfl-tenth", "mtfl-aside", "celeba":
        monkeypatch.setitem(sources.SOURCES, name, lambda _: faces)
    monkeypatch.setitem(sources.SOURCES, "wider", lambda _: scenes)
    monkeypatch.setattr(tasks, "VALIDATION", 8)
    return Workspace(data, tmp_path, packs, Machine(), scale=0.002)


def stride(photos, wanted):
    return max(len(photos) // wanted, 1)


@pytest.mark.parametrize("recipe", ["tcdcn-paper", "sun23"])
def test_a_recipe_gives_a_refiner(recipe, space, hopper):
    RECIPES[recipe].run(space)
    points, tuned = (cascade.detect(hopper, refiner=r).landmarks[0] for r in (space.out, "tcdcn"))
    assert np.abs(points - tuned).max() < 30


def test_the_mtcnn_recipe_goes_on_from_the_shipped_weights(space, hopper):
    RECIPES["mtcnn"].run(space, ["pnet"], [cascade.models.SHIPPED / "mtcnn"])
    assert len(cascade.detect(hopper, model=space.out, min_face=80))


@pytest.mark.parametrize(
    ("experiment", "last_row"),
    [
        (tcdcn.auxiliary, "all"),
        (tcdcn.stopping, "unstopped"),
        (tcdcn.locality, "local"),
        (mtcnn.mining, "no-landmarks"),
    ],
)
def test_an_experiment_writes_a_table_and_a_plot(experiment, last_row, space):
    if experiment is mtcnn.mining:
        every = stride(wider.read(space.data, "val"), 2 * mtcnn.EVERY)
    else:
        every = stride(mtfl.read(space.data, "test"), 20)
    lab = Lab(space, range(1), every)
    experiment(lab)
    stem = lab.stem(experiment.__name__)
    table = stem.with_suffix(".md").read_text("utf-8")
    assert table.splitlines()[-1].startswith(f"| {last_row} ") and "nan" not in table
    assert stem.with_suffix(".png").exists()


@pytest.mark.parametrize("command", [papers.published, papers.runtimes])
def test_the_refiners_are_compared(command, data, tmp_path, capsys):
    command(data, every=stride(mtfl.read(data, "test"), 8), out=tmp_path)
    printed = capsys.readouterr().out
    assert all(f"| {name} " in printed for name in papers.REFINERS) and "nan" not in printed
    assert list(tmp_path.glob("*.png"))


def test_figures_over_seeds():
    assert (over_seeds([1, 2, 3]), over_seeds([0.25], 3)) == ("2.00 ± 1.00", "0.250")
