"""The manual's examples run."""

import re
import shlex
from pathlib import Path

import pandas as pd

from napari_holo3d import Optics, Project, RunSettings, open_frames, workflows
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


def test_the_growth_tutorial_gives_intervals_that_cover_the_true_rates(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulate, *others = "".join(blocks("growth-experiment.md", "sh")).splitlines()
    for line in f"{simulate} --count 1 --shape 256 256 --per-frame 4", *others:
        assert main(shlex.split(line)[1:]) == 0
    truth = pd.read_csv("flasks/truth.csv").groupby("treatment").growth_per_day.first()
    rates = pd.read_csv("results/figures/growth-rates.csv")
    rates = rates[rates["class"] == "total"].set_index("treatment").loc[truth.index]
    assert truth.between(rates.growth_per_day_low, rates.growth_per_day_high).all()


def test_the_python_examples_of_release_0_1_0_still_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    optics = Optics(wavelength_um=0.65, pixel_um=0.5, medium_index=1.333)
    workflows.write_run(Path("run"), optics, 8, 0, (256, 256), (100, 400), per_frame=3)
    with Project.open_or_create("culture") as project:
        workflows.detect_frames(project, open_frames("run"), RunSettings(optics), (100, 400))
        found = len(project.objects)

    names = {}
    exec((Path(__file__).parent / "fixtures" / "python-0.1.0.txt").read_text("utf-8"), names)
    assert names["probabilities"].shape == (len(names["table"]), 7)
    assert pd.read_csv("second-culture.csv").prediction.count() == found > 0
    assert pd.read_csv("second-results/summary.csv").per_ml.iloc[-1] > 0
