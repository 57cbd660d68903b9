"""What may import what."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = ["training", "eval", "cascade", "tcdcn"]


def imported(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


@pytest.mark.parametrize("package", PACKAGES[1:])
def test_imports_run_one_way(package):
    above = set(PACKAGES[: PACKAGES.index(package)])
    files = list((ROOT / package).rglob("*.py"))
    assert files
    assert [file for file in files if above & set(imported(file))] == []


def test_detecting_imports_nothing_heavy(samples):
    script = """
import sys
from cascade.cli import app
app(["detect", sys.argv[1]], standalone_mode=False)
heavy = {"av", "dask", "distributed", "onnx", "pillow_heif", "rich", "scipy", "torch", "tqdm"}
sys.exit(", ".join(heavy & set(sys.modules)) or None)
"""
    subprocess.run([sys.executable, "-c", script, samples / "hopper.jpg"], check=True)
