"""The manual's examples run, and what it names is in the product."""

import ast
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command

from napari_holo3d import Optics, Project, RunSettings, open_frames, workflows
from napari_holo3d.analysis.agreement import Agreement
from napari_holo3d.analysis.growth import growth_rates
from napari_holo3d.analysis.intervals import corrected_counts, weighted_count
from napari_holo3d.cli import main
from napari_holo3d.cli.app import make_app

DOCS = Path(__file__).parents[1] / "docs"
SOURCE = DOCS.parent / "src" / "napari_holo3d"


def prose(page):
    return " ".join((DOCS / page).read_text("utf-8").replace("\n>", "\n").split())


def strings(folder):
    trees = (ast.parse(path.read_text("utf-8")) for path in folder.rglob("*.py"))
    nodes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return {node.value for node in nodes if isinstance(node.value, str)}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def test_the_tutorial_and_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in "".join(blocks("index.md", "sh")).splitlines():
        assert main(shlex.split(line)[1:]) == 0
    assert pd.read_csv("results/summary.csv").cells_per_ml.iloc[-1] > 0

    Path("run").mkdir()
    Path("sample/frames.tif").rename("run/frames.tif")
    names = {}
    for block in blocks("python.md", "python"):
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


def test_the_manual_has_every_command_and_gives_each_only_its_own_options():
    options = {
        name: {"--help", *(flag for each in command.params for flag in each.opts)}
        for name, command in get_command(make_app()).commands.items()
    }
    listed = re.findall(
        r"^\| `([a-z-]+) ([^`]*)`", (DOCS / "command-line.md").read_text("utf-8"), re.M
    )
    assert {name for name, _ in listed} == set(options)
    for page in DOCS.glob("*.md"):
        text = page.read_text("utf-8").replace("\\\n", "")
        listed += re.findall(r"(?:^|`)holo3d ([a-z][a-z-]*)([^`\n]*)", text, re.M)
    for name, rest in listed:
        assert set(re.findall(r"--[a-z-]+", rest)) <= options[name], f"{name} {rest}"


def test_the_symptoms_quote_real_messages():
    messages = "\n".join(strings(SOURCE))
    quotes = re.findall(r'^\| "(.+?)" \|', (DOCS / "troubleshooting.md").read_text("utf-8"), re.M)
    assert quotes
    assert [quote for quote in quotes if quote not in messages] == []


@pytest.mark.parametrize(("count", "views"), [(25, 1), (100, 1), (400, 1), (400, 4)])
def test_the_worked_intervals(count, views):
    _, low, high = weighted_count(count, count * views, views)
    assert f"| {low:.0f} to {high:.0f} |" in prose("counting.md")


def test_the_worked_correction():
    predicted, sample = np.repeat([0, 1], [800, 200]), np.array([[36.0, 4], [2, 8]])
    counts = corrected_counts(np.ones(1000), predicted, sample, np.eye(2))
    for name, value, low, high in zip(("1TRC", "2TRC"), *counts, strict=True):
        quoted = re.search(rf"{value:.0f} `{name}` \((\d+) to (\d+)\)", prose("counting.md"))
        # The interval comes from random draws.
        assert [int(each) for each in quoted.groups()] == pytest.approx([low, high], abs=10)


def test_the_worked_growth_rate():
    counts = np.array([100, 200, 400, 100, 180, 324, 100, 220, 484])
    design = {"class": "total", "treatment": "", "replicate": [*"AAABBBCCC"], "day": [0, 1, 2] * 3}
    rows = pd.DataFrame(design | weighted_count(counts, counts, 1).columns("per_ml"))
    rate = growth_rates(rows, "per_ml").iloc[0]
    ends = f"{rate.growth_per_day_low:.2f} to {rate.growth_per_day_high:.2f}"
    assert f"{rate.growth_per_day:.2f} a day ({ends})" in prose("samples.md")


def test_the_worked_kappa():
    kappa = Agreement("Ben's", pd.DataFrame([[20, 5], [10, 15]])).kappa
    assert f"= {kappa:.2f}," in prose("labelling.md")
