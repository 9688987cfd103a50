"""An experiment of simulated discs, from its folders to its report."""

import io
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from discs import PAIR, SHAPE, hologram, write_frames
from napari_holo3d import Project, Sampling, workflows
from napari_holo3d.analysis.charts import CHARTS

FRAME_ML = SHAPE[0] * SHAPE[1] * 0.5**2 * 90 / 1e12
RELEASED = (
    "class,count,independent_objects,per_ml,per_ml_low,per_ml_high,cells_per_ml,cells_per_ml_low,"
    "cells_per_ml_high"
)


@pytest.fixture
def experiment(holo3d):
    """One disc a frame on the first day, and two on the second."""
    Path("days").mkdir()
    write_frames(Path("days/day_1"), [hologram(PAIR[:1], seed) for seed in (0, 1)])
    write_frames(Path("days/day_2"), [hologram(PAIR, seed) for seed in (2, 3)])
    holo3d("detect days --z-range-um 50 140 --optics optics.toml --project p")


def totals(holo3d, options=""):
    holo3d(f"report p --out r --overwrite {options}")
    table = pd.read_csv("r/summary.csv", keep_default_na=False, na_values=[""])
    return table.query("`class` == 'total'").set_index("sample")


def test_each_sample_has_its_own_figures_until_they_share_a_name(holo3d, experiment):
    printed = pd.read_csv(io.StringIO(holo3d("samples p").out))
    assert printed["sample"].tolist() == ["day_1", "day_2"]
    table = totals(holo3d, "--chamber-depth-um 90 --dilution 2")
    np.testing.assert_allclose(table.per_ml * FRAME_ML, [2, 4], rtol=1e-5)
    assert Path("r/summary.csv").read_text().startswith(RELEASED)

    names = ["<i>a", "=1+1"]
    sheet = printed.assign(
        sample=names, dilution=[None, 4], day=[0, 2], count="$x^$", **{"@b": "<b>"}
    )
    sheet.to_csv("sheet.csv", index=False)
    assert "Set 2 samples of 2" in holo3d("samples p sheet.csv").out
    table = totals(holo3d)
    np.testing.assert_allclose(table.per_ml * FRAME_ML, [2, 8], rtol=1e-5)
    assert table.index.tolist() == ["<i>a", "'=1+1"]
    assert (table["count"].tolist(), *table[["sample count", "'@b"]].iloc[0]) == (
        [2, 4],
        "$x^$",
        "<b>",
    )
    page = Path("r/report.html").read_text("utf-8")
    assert "&lt;i&gt;a" in page
    assert "<i>" not in page
    assert "4 in-line holograms of 2 samples" in page
    assert "dilution by 2 to 4 times" in page
    assert "<svg" in Path("r/figures/growth.svg").read_text("utf-8")
    spectra = pd.read_csv("r/figures/size-spectra.csv", encoding="utf-8-sig")
    sums = spectra.query("`class` == 'total'").groupby("sample")[["per_ml", "biovolume_um3_per_ml"]]
    np.testing.assert_allclose(sums.sum(), table[list(sums.sum())].sort_index(), rtol=1e-5)

    Path("sheet.csv").write_text("folder,sample,dilution,day\nday_1,all,1,\nday_2,all,2,")
    assert "differ in `dilution`" in holo3d("samples p sheet.csv", status=1).err
    Path("sheet.csv").write_text("folder,sample,dilution,day\nday_1,all,1,\nday_2,all,1,")
    holo3d("samples p sheet.csv")
    assert totals(holo3d).per_ml.to_dict() == {"all": pytest.approx(1.5 / FRAME_ML)}
    assert not Path("r/figures/growth.svg").exists()


def test_one_samples_fault_withholds_only_its_own_figures(holo3d, experiment):
    Path("sheet.csv").write_text("sample,chamber_depth_um\nday_1,200")
    holo3d("samples p sheet.csv")
    said = holo3d("report p --out r --chamber-depth-um 90").err
    assert "day_1: There are no concentrations, because the searched range" in said
    assert totals(holo3d).per_ml.isna().tolist() == [True, False]


def test_a_cast_gives_a_profile_and_each_mark_leads_to_its_objects(holo3d, experiment):
    Path("sheet.csv").write_text("folder,sample\nday_1,cast\nday_2,cast")
    holo3d("samples p sheet.csv")
    with closing(sqlite3.connect("p/project.holo3d")) as database, database:
        database.execute("UPDATE frames SET water_depth_m = iif(number < 2, 1, 19)")
    with Project.open("p") as project:
        counts = workflows.count_project(project, Sampling(chamber_depth_um=90))
    profile = counts.experiment.depth_profile.query("`class` == 'total'")
    np.testing.assert_allclose(profile.water_depth_m, [1, 19])
    np.testing.assert_allclose(profile.per_ml * FRAME_ML, [1, 2])
    (select,) = CHARTS["Depth profile"](counts.experiment, "per_ml").marks.values()
    assert [len(select(point).of(counts.objects)) for point in (0, 1)] == [2, 4]
    for title in ("Concentrations", "Size spectra"):
        marks = CHARTS[title](counts.experiment, "per_ml").marks.values()
        assert sum(len(select(0).of(counts.objects)) for select in marks) == 6
