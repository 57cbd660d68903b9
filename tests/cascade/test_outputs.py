import os
from pathlib import Path

import pytest

from cascade import inputs
from cascade.outputs import Folder, atomic


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ["a/x.jpg", "a/sub/Y.PNG", "a/notes.txt", "a/._x.jpg", "a/.git/z.jpg", "b/x.jpg"]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name)


def fill(*arguments, out="out", settings="", suffixes=("",)):
    """Copy each source, once a suffix. Returns those that were not skipped."""
    sources = inputs.find(arguments, inputs.PHOTOS, out)
    folder = Folder(Path(out), arguments, sources, settings)
    todo = [source for source in sources if not folder.done(source)]
    for source in todo:
        target = folder.draft(source)
        for suffix in suffixes:
            target.with_stem(target.stem + suffix).write_text(Path(source).read_text() + settings)
        folder.keep(source)
    return todo


def contents(out="out"):
    files = (path for path in Path(out).rglob("*") if path.is_file() and path.name != ".cascade")
    return {str(path.relative_to(out)): path.read_text() for path in files}


def test_finding():
    os.symlink("..", "a/sub/loop")
    found = inputs.find(["a", "a/notes.txt", "./a/x.jpg", "missing.jpg"], inputs.PHOTOS)
    assert found == ["a/sub/Y.PNG", "a/x.jpg", "a/notes.txt", "missing.jpg"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["a"], {"x.jpg": "a/x.jpg", "sub/Y.PNG": "a/sub/Y.PNG"}),
        (["a/sub/Y.PNG", "b"], {"Y.PNG": "a/sub/Y.PNG", "x.jpg": "b/x.jpg"}),
        (["a/x.jpg", "b/x.jpg"], {"a/x.jpg": "a/x.jpg", "b/x.jpg": "b/x.jpg"}),
        (["a", "b"], {name: name for name in ["a/x.jpg", "a/sub/Y.PNG", "b/x.jpg"]}),
    ],
)
def test_names(arguments, expected):
    assert fill(*arguments)
    assert not fill(*arguments)
    assert contents() == expected


def test_an_earlier_output_is_neither_overwritten_nor_mistaken():
    fill("a/x.jpg")
    fill("b/x.jpg")
    fill("a/x.jpg", settings="!")
    Path("b/x.jpg").write_text("edited!!")
    fill("b/x.jpg")
    assert contents() == {
        "x.jpg": "a/x.jpg",
        "x (2).jpg": "b/x.jpg",
        "x (3).jpg": "a/x.jpg!",
        "x (4).jpg": "edited!!",
    }


def test_a_name_that_passed_to_another_source_is_not_done():
    fill("a/x.jpg")
    os.remove("out/x.jpg")
    fill("b/x.jpg")
    assert fill("a/x.jpg")


def test_only_what_is_missing_is_written_again():
    fill("b", suffixes="01")
    os.remove("out/x1.jpg")
    Path("out/x0.jpg").write_text("retouched")
    fill("b", suffixes="01")
    assert contents() == {"x0.jpg": "retouched", "x1.jpg": "b/x.jpg"}


def test_a_source_that_gave_nothing_is_done():
    assert fill("b", suffixes=()) and not fill("b", suffixes=())


def test_outputs_are_not_inputs():
    assert fill("b", out="b/out") and not fill("b", out="b/out")


@pytest.mark.parametrize("out", ["b", "link"])
def test_the_folder_of_an_input_is_refused(out):
    os.symlink("b", "link")
    with pytest.raises(ValueError, match="holds the input"):
        fill("b", out=out)
    assert contents("b") == {"x.jpg": "b/x.jpg"}


def test_a_killed_run_leaves_nothing_behind_the_next():
    Folder(Path("out"), ["b"], ["b/x.jpg"], "").draft("b/x.jpg").write_text("half")
    fill("b")
    assert contents() == {"x.jpg": "b/x.jpg"}


def test_an_interrupted_write_changes_nothing():
    with pytest.raises(KeyboardInterrupt), atomic("b/x.jpg") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert contents("b") == {"x.jpg": "b/x.jpg"}
