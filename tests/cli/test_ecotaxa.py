"""EcoTaxa both ways, on simulated frames. Its default formulas are applied to the archive."""

import csv
import getpass
import io
import shutil
import zipfile
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from discs import OPTICS, Z_RANGE_UM, hologram, write_frames
from napari_holo3d import Project
from napari_holo3d.analysis.recovery import Recovery
from napari_holo3d.cli import main
from napari_holo3d.data.exchange.instruments import write_optics
from napari_holo3d.specs import Sampling
from napari_holo3d.workflows.counting.counts import count_project

CATEGORY, STATUS = "object_annotation_category", "object_annotation_status"
STUCK = (165, 215)


@pytest.fixture(scope="module")
def detected(tmp_path_factory):
    """Two samples of discs that cross in four frames, past a stuck one. No tracks are stored."""
    folder = tmp_path_factory.mktemp("ecotaxa")
    write_optics(folder / "optics.toml", OPTICS)
    empty = write_frames(folder / "empty", [hologram([], 99)]) / "frame_0.png"
    for seed, name in enumerate("ab"):
        places = [
            [(35 + 40 * (k % 3), x) for k in range(-1, 4) if 0 < (x := 35 + 60 * (n - 2 * k)) < 250]
            for n in range(8)
        ]
        frames = [hologram([*each, STUCK], 10 * seed + n) for n, each in enumerate(places)]
        line = ["detect", write_frames(folder / name, frames), "--z-range-um", *Z_RANGE_UM]
        line += ["--optics", folder / "optics.toml", "--background", empty]
        assert main(list(map(str, [*line, "--project", folder / "p", "--model", "starter"]))) == 0
    return folder / "p"


@pytest.fixture
def project(holo3d, detected):
    with Project.open(shutil.copytree(detected, "p")) as project:
        yield project


def exported(holo3d):
    """The types of the archive's columns, and a row of text for each object."""
    holo3d("export p --format ecotaxa --out objects.zip --overwrite")
    with zipfile.ZipFile("objects.zip") as archive:
        content, files = archive.read("ecotaxa_objects.tsv"), archive.namelist()
    assert content.startswith(b"\xef\xbb\xbf")
    table = pd.read_csv(io.BytesIO(content), sep="\t", dtype=str, na_filter=False)
    types, rows = table.iloc[0], table.iloc[1:]
    assert set(rows.img_file_name) == set(files) - {"ecotaxa_objects.tsv"}
    assert rows.img_rank.tolist() == ["0", "1"] * (len(rows) // 2)
    assert ((rows[CATEGORY] == "") == (rows[STATUS] == "")).all()
    for level, prefixes in (("sample_id", "sample_"), ("acq_id", ("acq_", "sample_"))):
        shared = [name for name in rows if name.startswith(prefixes)]
        assert len(rows[shared].drop_duplicates()) == rows[level].nunique()
    numbers = {name: pd.to_numeric(rows[name]) for name in types.index[types == "[f]"]}
    return types, rows.assign(**numbers)[::2].set_index("object_id")


def test_its_formulas_give_the_summarys_concentrations(holo3d, project, monkeypatch):
    def yields(self, sizes_um, depths_um):
        return np.linspace(0.4, 0.9, len(sizes_um)), np.zeros(len(sizes_um))

    monkeypatch.setattr(Recovery, "yields", yields)
    a, b = project.samples.all()
    project.samples.set([replace(a, pumped_ml=0.5, dilution=10), replace(b, dilution=3)])
    project.sampling = Sampling(chamber_depth_um=90)
    objects = project.objects
    is_stuck = np.hypot(objects.y_px - STUCK[0], objects.x_px - STUCK[1]) < 3
    project.set_label(objects[~is_stuck].groupby("sample").object_id.last(), "8TRC")
    summary = count_project(project).summary.set_index(["sample", "class"]).query("count > 0")
    rows = exported(holo3d)[1]

    assert (is_stuck.sum(), project.is_tracked) == (16, False)
    assert not rows.index.isin(objects.object_id[is_stuck]).any()
    assert rows.sample_id.value_counts().to_dict() == {"a": 5, "b": 16}
    per_ml = 1 / (1 / rows.acq_sub_part) / (rows.sample_tot_vol / 1000) / 1e6
    totals = summary.xs("total", level="class")
    assert per_ml.groupby(rows.sample_id).sum().to_dict() == pytest.approx(dict(totals.per_ml))
    by_class = per_ml.groupby([rows.sample_id, rows[CATEGORY]]).sum().to_dict()
    assert by_class == pytest.approx(dict(summary.per_ml.drop("total", level=1)), rel=0.01)
    spheres_mm3 = 4 / 3 * np.pi * (np.sqrt(rows.object_area / np.pi) * rows.acq_pixel_size) ** 3
    assert spheres_mm3.median() * 1e9 == pytest.approx(np.pi / 6 * 5**3, rel=0.3)
    ours = (per_ml * rows.object_biovolume_mm3 * 1e9).groupby(rows.sample_id).sum().to_dict()
    assert ours == pytest.approx(dict(totals.biovolume_um3_per_ml), rel=0.01)


def test_samples_and_labels_are_described_and_names_stay_text(holo3d, project):
    a, _ = project.samples.all()
    factors = {"Treatment": "=1+1", "id": "007", "tot vol": "a\tb"}
    place = {"latitude": -52.69, "longitude": 4.125, "water_depth_m": 12.5}
    time = datetime(2025, 3, 4, 5, 6, 7)
    project.samples.set([replace(a, name="001", time=time, factors=factors, **place)])
    first, second, third = exported(holo3d)[1].index[:3]
    project.class_list.rename("2TRC", "<b>x</b>")
    project.class_list.rename("4TRC", "=1+1")
    project.labels.set({first: "<b>x</b>", second: "=1+1"})
    project.labels.set_unsure(second)
    types, rows = exported(holo3d)

    expected = {"sample_id": "001", "object_date": "20250304", "object_time": "050607"}
    expected |= {"sample_treatment": "'=1+1", "sample_id_": "007", "sample_tot_vol_": "a b"}
    assert set(types[list(expected)]) == {"[t]"}
    expected |= {"object_lat": -52.69, "object_lon": 4.125}
    expected |= {"object_depth_min": 12.5, "object_depth_max": 12.5}
    assert rows.loc[first, list(expected)].to_dict() == expected
    assert rows.iloc[-1][["sample_id", "object_date", "sample_treatment"]].tolist() == ["b", "", ""]
    assert rows.sample_tot_vol.isna().all()
    three = rows.loc[[first, second, third]]
    assert three[STATUS].tolist() == ["validated", "dubious", "predicted"]
    assert three.object_annotation_person_name.tolist() == [getpass.getuser()] * 2 + [""]
    when = three.object_annotation_date[first] + three.object_annotation_time[first] + "Z"
    assert abs(datetime.now(UTC) - datetime.strptime(when, "%Y%m%d%H%M%S%z")).days == 0

    before = project.objects, project.labels.history(), project.classes
    assert "0 labels set" in holo3d("import objects.zip --project p").out
    assert project.objects.equals(before[0])
    assert project.labels.history().equals(before[1])
    assert project.classes == before[2]
    project.set_label(first, "SP")
    assert "and kept: 1 label" in holo3d("import objects.zip --project p").out
    assert project.select([first]).label.tolist() == ["SP"]


def test_imported_crops_are_a_sample_with_no_volume(holo3d):
    crops = np.random.default_rng(0).random((2, 2, 32, 32))
    np.savez("crops.npz", crops=crops, labels=["SP", "debris"])
    holo3d("import crops.npz --project p --optics optics.toml")
    rows = exported(holo3d)[1]
    assert rows[CATEGORY].tolist() == ["SP", "debris"]
    assert (set(rows.sample_id), rows.sample_tot_vol.isna().all()) == ({"p (not counted)"}, True)


def as_ecotaxa_exports(rows, types=False):
    header = ["object_id", CATEGORY, STATUS, "object_annotation_person_name"]
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", quoting=csv.QUOTE_ALL)
    writer.writerows([header, *[["[t]"] * 4] * types, *[(*row, "Zoë") for row in rows] * 2])
    return text.getvalue()


@pytest.mark.parametrize("name", ["export.zip", "export.tsv"])
def test_what_is_validated_comes_back_as_one_step(holo3d, project, name):
    ids = project.object_ids()[:5]
    categories = ["debris<not-living", "larvae<Annelida", "larvae<Mollusca", "Copepoda", "", "SP"]
    states = ["validated", "validated", "dubious", "predicted", "", "validated"]
    rows = list(zip([*ids, "elsewhere"], categories, states, strict=True))
    Path("export.tsv").write_text(as_ecotaxa_exports(rows), "utf-8-sig", newline="")
    with zipfile.ZipFile("export.zip", "w") as archive:
        archive.writestr("a/ecotaxa_a.tsv", as_ecotaxa_exports(rows[:2], True).encode("latin-1"))
        archive.writestr("b/ecotaxa_b.tsv", as_ecotaxa_exports(rows[2:], True))
        archive.writestr("__MACOSX/a/._ecotaxa_a.tsv", b"\0\5")
    known = len(project.classes)
    said = holo3d(f"import {name} --project p").out
    assert "3 labels set" in said
    assert "passed over: 1 object" in said
    objects = project.select(ids)
    assert objects.label.fillna("").tolist() == ["debris", *categories[1:3], "", ""]
    assert objects.unsure.tolist() == [False, False, True, False, False]
    assert [each.name for each in project.classes[known:]] == categories[1:3]
    assert set(project.labels.history().author) == {"Zoë"}
    project.undo()
    assert project.objects.label.isna().all()


def test_a_file_that_is_refused_changes_nothing(holo3d, project):
    first, second = project.object_ids()[:2]
    classes = project.classes
    for rows, cause in (
        ([("elsewhere", "new", "validated")], "none of this project's objects"),
        ([(first, "new", "validated"), (first, "SP", "validated")], "two labels"),
        ([(first, "new", "validated"), (second, "total", "validated")], "row of every summary"),
    ):
        Path("export.tsv").write_text(as_ecotaxa_exports(rows), "utf-8", newline="")
        assert cause in holo3d("import export.tsv --project p", status=1).err
    Path("cut.zip").write_bytes(b"PK")
    assert "not a whole zip" in holo3d("import cut.zip --project p", status=1).err
    assert (project.classes, project.objects.label.isna().all()) == (classes, True)
