"""The package runs outside the checkout, beside only the dependencies that it declares."""

import json
import shutil
import subprocess
import sys
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


def link(requirements, site):
    """Lend an environment these distributions of ours, and those that they require."""
    for requirement in map(Requirement, requirements):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            installed = distribution(requirement.name)
            for top in {file.parts[0] for file in installed.files} - {"..", "__pycache__"}:
                if not (site / top).exists():
                    (site / top).symlink_to(installed.locate_file(top))
            link(installed.requires or [], site)


def wheel(tmp_path):
    ignored = shutil.ignore_patterns(".*", "*.egg-info", "__pycache__", "build", "runs", "data")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=ignored)
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", tmp_path, source)
    (built,) = tmp_path.glob("*.whl")
    return built


def git_url(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_a_plain_install_detects(tmp_path, samples, source):
    venv.create(tmp_path / "venv", symlinks=True)
    python, (site,) = tmp_path / "venv/bin/python", tmp_path.glob("venv/lib/*/site-packages")
    run(sys.executable, "-m", "pip", "install", *OFFLINE, "--target", site, source(tmp_path))
    packages = {path.parent.name for path in site.glob("*/*.py")}
    assert (
        packages == {path.parent.name for path in site.glob("*/py.typed")} == {"cascade", "tcdcn"}
    )
    assert sum(path.stat().st_size for path in site.glob("*/weights/**/*")) < 30e6

    link(PROJECT["dependencies"], site)
    assert not (site / "torch").exists()
    printed = run(
        python, "-I", site / "bin/cascade", "detect", samples / "astronaut.jpg", cwd=tmp_path
    )
    assert len(json.loads(printed)["faces"]) == 1


def test_requirements_have_no_upper_bounds():
    groups = [PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()]
    bounds = (bound for group in groups for each in group for bound in Requirement(each).specifier)
    assert {bound.operator for bound in bounds} == {">="}
