"""The examples in the README and the docs run.

A page's Python blocks share a namespace; of its shell blocks, the lines that call `cascade` run.
`<!-- not run -->` on the line before a block exempts it.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^(<!-- not run -->\s*)?^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)")
PAGES = ["README.md", *sorted(str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md"))]


def examples(page):
    for exempt, language, code in BLOCK.findall((ROOT / page).read_text()):
        if language == "python" and not exempt:
            yield language, code
        elif language in ("sh", "bash", "shell", "console") and not exempt:
            lines = (line.removeprefix("$ ") for line in code.replace("\\\n", "").splitlines())
            yield from (("sh", line) for line in lines if re.search(r"(^|\| )cascade ", line))


@pytest.fixture
def desk(tmp_path, monkeypatch, samples, astronaut, hopper):
    """A working folder with the files that examples speak of."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    shutil.copytree(samples, "samples")
    shutil.copytree(samples, "photos", ignore=shutil.ignore_patterns("*.md"))
    shutil.copy(samples / "astronaut.jpg", "photo.jpg")
    Image.fromarray(np.hstack([astronaut, hopper[:512]])).save("party.jpg")
    with av.open("clip.mp4", "w") as clip:
        stream = clip.add_stream("libx264", 25, width=256, height=256)
        for shift in range(6):
            frame = av.VideoFrame.from_ndarray(astronaut[:256, 90 + shift :][:, :256].copy())
            clip.mux(stream.encode(frame))
        clip.mux(stream.encode())


@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page, desk):
    namespace = {}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, page, "exec"), namespace)
        else:
            subprocess.run(code, shell=True, check=True, stdin=subprocess.DEVNULL)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    links = LINK.findall(BLOCK.sub("", (ROOT / page).read_text()))
    assert [link for link in links if not ((ROOT / page).parent / link).exists()] == []
