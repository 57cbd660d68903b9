"""The studies' commands finish on real data. The 224-pixel one is too slow to be among them."""

import pytest
from typer.testing import CliRunner

from eval.datasets import ibug
from training.experiments.__main__ import app


@pytest.mark.parametrize(
    ("name", "scale", "tables", "row"),
    [
        ("imm", 0.001, ["imm-nose", "imm", "300w-anchored"], "mean shape"),
        ("rcpr", 0.02, ["rcpr"], "TCDCN's starts"),
    ],
)
def test_a_study_writes_its_tables_and_plots(data, tmp_path, name, scale, tables, row):
    if len(ibug.read(data, "train")) > 100:
        pytest.skip("packing the whole of 300-W takes a minute")
    options = [f"--data={data}", f"--out={tmp_path}", f"--scale={scale}"]
    CliRunner().invoke(app, [name, *options], catch_exceptions=False)
    for table in tables:
        assert row in (tmp_path / f"{table}.md").read_text()
        assert (tmp_path / f"{table}.png").exists()
