"""The manual's examples run."""

import re
import shlex
from pathlib import Path

import pandas as pd

from napari_holo3d import open_frames
from napari_holo3d.cli import main

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def test_the_tutorial_and_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in "".join(blocks("index.md", "sh")).splitlines():
        assert main(shlex.split(line)[1:]) == 0
    assert pd.read_csv("results/summary.csv").cells_per_ml.iloc[-1] > 0

    Path("run").mkdir()
    Path("sample/frames.tif").rename("run/frames.tif")
    names = {"frame": open_frames("run")[0], "background": None}
    for block in blocks("python.md", "python") + blocks("focus-and-detection.md", "python"):
        exec(block, names)
    assert names["probabilities"].shape == (len(names["table"]), 7)
    assert Path("second-culture.csv").exists()
