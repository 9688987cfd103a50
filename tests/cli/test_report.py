import shutil
from pathlib import Path

import pandas as pd
import pytest
from scipy.stats import chi2

from discs import OPTICS, PAIR, SHAPE, drifting, hologram, write_frames
from napari_holo3d import Project, open_frames
from napari_holo3d.specs import ObjectClass, RunSettings, Sample, Sampling
from napari_holo3d.workflows.counting.counts import count_project
from napari_holo3d.workflows.recordings.recording import Recording
from napari_holo3d.workflows.recordings.runs import attach_run
from napari_holo3d.workflows.report import write_report

FRAMES = 12
FRAME_ML = SHAPE[0] * SHAPE[1] * 0.5**2 * 90 / 1e12


@pytest.fixture
def flow(holo3d):
    """Discs that cross in four frames, one entering every second frame, and one bad frame."""
    frames = [
        hologram(
            [
                (40 + 55 * (k % 3), x)
                for k in range(-1, 6)
                if 0 < (x := 35 + 60 * (n - 2 * k)) < 250
            ],
            n,
        )
        for n in range(FRAMES)
    ]
    write_frames(Path("run"), frames)
    Path("run/frame_12 <i>.png").write_text("not an image")
    line = "detect run --z-range-um 50 140 --optics optics.toml --project p --model starter --track"
    assert "7 tracks from 24 detections" in holo3d(line).out


def summary(holo3d, options):
    outcome = holo3d(f"report p --out report --overwrite {options}")
    return pd.read_csv("report/summary.csv", index_col="class"), outcome.err


def test_concentrations_come_from_detections_or_tracks_and_never_mix_them(holo3d, flow):
    table, said = summary(holo3d, "")
    assert (table["count"].total, table.per_ml.isna().all()) == (7, True)
    assert "volume is unknown" in said
    table, said = summary(holo3d, "--chamber-depth-um 91")
    assert table.per_ml.isna().all()
    assert "narrower than the chamber" in said

    with Project.open("p") as project:
        objects = project.objects
        project.set_label(objects.object_id[objects.track_id == 2].iloc[0], "8TRC")
        project.class_list.merge("1TRC", "SP")
    total = summary(holo3d, "--chamber-depth-um 90 --dilution 10")[0].loc["total"]
    assert (total["count"], total.per_ml) == (24, pytest.approx(240 / FRAMES / FRAME_ML))
    assert total.per_ml_high > 1.8 * total.per_ml  # 24 independent events would give 1.49
    assert summary(holo3d, "")[0].per_ml.total == total.per_ml
    table = summary(holo3d, "--pumped-ml 0.5 --dilution 1")[0]
    # The last frame is bad, and objects that would have entered in it are missed.
    assert table.per_ml.total == pytest.approx(14 * 16.3 / 15.3, rel=0.01)
    assert table["count"]["8TRC"] == 1
    assert table.cells_per_ml["8TRC"] == pytest.approx(8 * table.per_ml.total / 7)
    assert table.cells_per_ml[["SP", "debris"]].tolist() == [0, 0]
    assert (
        "pumped volume"
        in holo3d("report p --out r --pumped-ml 1 --chamber-depth-um 9", status=1).err
    )


def test_a_random_sample_of_labels_corrects_the_counts(holo3d, flow, monkeypatch):
    monkeypatch.setattr("napari_holo3d.analysis.concentrations.LEAST_SAMPLE", 3)
    with Project.open("p") as project:
        objects = project.objects
        (guess,) = objects.prediction.mode()
        some = objects[objects.track_id < 5].drop_duplicates("track_id").object_id
        project.set_label(some, "16TRC")
        assert "corrected_count" not in count_project(project).summary
        project.select(some)[["object_id", "label"]].to_csv("sample.csv")
        assert "0 labels set" in holo3d("import sample.csv --project p --at-random").out
        table = count_project(project, Sampling(pumped_ml=1)).summary.set_index("class")
    assert table.loc[["16TRC", guess], ["count", "corrected_count"]].to_numpy().tolist() == [
        [5, 7],
        [2, 0],
    ]


def test_a_project_that_cannot_be_written_to_is_counted(holo3d, flow):
    with Project.open("p") as project:
        project._database.execute("PRAGMA query_only = ON")
        counts = count_project(project, Sampling(chamber_depth_um=90))
        write_report(project, counts, "report")
    assert counts.summary.per_ml.iloc[-1] == pytest.approx(24 / FRAMES / FRAME_ML)
    assert "remember this volume" in Path("report/report.html").read_text("utf-8")


def test_folders_that_wait_to_be_searched_are_no_part_of_the_volume(holo3d):
    frames = drifting(12)
    holo3d(f"detect {write_frames(Path('a'), frames[:4])} {DETECT}")
    with Project.open("q") as project:
        for name, own in (("b", frames[4:8]), ("c", frames[8:])):
            opened = open_frames(write_frames(Path(name), own))
            attach_run(project, Recording(opened, RunSettings(OPTICS)))
        project.samples.set([Sample("all", ("a", "b", "c"))])
        summary = count_project(project, Sampling(pumped_ml=3)).summary
    assert summary.iloc[-1][["count", "per_ml"]].tolist() == [4, pytest.approx(4)]


def test_names_stay_text_in_the_report_and_the_tables(holo3d, flow):
    with Project.open("p") as project:
        project.class_list.rename("2TRC", "<b>x</b>")
        project.class_list.rename("4TRC", "=1+1")
        first, second = project.object_ids()[:2]
        project.labels.set({first: "<b>x</b>", second: "=1+1"})
        project.labels.set_unsure(second)
    assert "'=1+1" in summary(holo3d, "--pumped-ml 1")[0].index
    page = Path("report/report.html").read_text("utf-8")
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert "frame_12 &lt;i&gt;.png" in page
    assert not any(each in page for each in ("<b>", "<i>", "http", "<script"))


DETECT = "--z-range-um 50 140 --optics optics.toml --project q"


def total(holo3d):
    holo3d("report q --out r --overwrite --chamber-depth-um 90")
    return pd.read_csv("r/summary.csv").iloc[-1]


def test_a_still_slide_is_counted(holo3d):
    write_frames(Path("slide"), [hologram(PAIR, seed) for seed in range(5)])
    assert "2 tracks" in holo3d(f"detect slide --track {DETECT}").out
    assert total(holo3d).per_ml == pytest.approx(2 / FRAME_ML)


def test_a_background_among_the_frames_is_no_sampled_water(holo3d):
    write_frames(Path("run"), [*drifting(2), hologram([])])
    holo3d(f"detect run {DETECT}")
    holo3d(f"detect run --background run/frame_2.png {DETECT}")
    assert total(holo3d).per_ml == pytest.approx(1 / FRAME_ML)
    assert "1 mL of the 1 pumped" in holo3d("report q --out pumped --pumped-ml 1").err
    Path("run").rename("moved")
    assert "2 objects in 2 frames" in holo3d("detect moved --z-range-um 50 140 --project q").out


def test_folders_keep_their_settings_and_a_bad_one_stops_no_other(holo3d):
    pairs = iter([drifting(4)[:2], drifting(4)[2:]])
    for name, options in {"a": "", "c": "--wavelength-um 0.6 --sample still"}.items():
        holo3d(f"detect {write_frames(Path(name), next(pairs))} {options} {DETECT}")
    Path("b").mkdir()
    Path("b/broken.png").write_text("no image")
    told = holo3d("detect a b c --z-range-um 50 140 --project q").out
    assert "(4 already searched); 1 skipped" in told
    write_frames(Path("d"), drifting(5)[4:])
    holo3d("detect d --z-range-um 0.05 0.14 --optics optics.toml --project q", status=1)
    with Project.open("q") as project:
        assert [run.name for run in project.runs.all()] == ["a", "c"]


def test_moved_frames_count_once_and_their_namesakes_anew(holo3d):
    frames = drifting(6)
    holo3d(f"detect {write_frames(Path('run'), frames[:3])} {DETECT}")
    Path("run").rename("moved")
    assert "3 already searched" in holo3d(f"detect moved {DETECT}").out
    assert total(holo3d)["count"] == 3
    shutil.rmtree("moved")
    holo3d(f"detect {write_frames(Path('next'), frames[3:])} {DETECT}")
    Path("sheet.csv").write_text("folder,sample\nnext,run")
    holo3d("samples q sheet.csv")
    assert total(holo3d)["count"] == 6
    holo3d(f"detect {write_frames(Path('next'), [frame[:180] for frame in frames[3:]])} {DETECT}")
    holo3d(f"detect {Path('next').rename('last')} {DETECT}")
    assert total(holo3d)["count"] == 6


def test_still_objects_count_beside_a_moving_one_or_are_warned_of(holo3d):
    still = [(40, 40), (40, 130), (40, 215)]
    write_frames(Path("run"), [hologram([*still, (140, 30 + 20 * n)], n) for n in range(10)])
    holo3d(f"detect run {DETECT}")
    assert "It has 3 of about their size that lie still" in holo3d("report q --out first").err
    holo3d(f"detect run --sample still {DETECT}")
    assert "lie still" not in holo3d("report q --out second").err
    assert total(holo3d).per_ml == pytest.approx(4 / FRAME_ML)


def test_objects_that_stay_through_a_run_get_the_poisson_interval(holo3d):
    write_frames(Path("slide"), [hologram(PAIR, seed) for seed in range(30)])
    holo3d(f"detect slide --sample still {DETECT}")
    # The recovery's own small uncertainty is in the interval too.
    assert 1 <= total(holo3d).per_ml_high * FRAME_ML / (chi2.ppf(0.975, 6) / 2) < 1.005


def test_each_folder_is_a_run_with_its_own_background(holo3d):
    write_frames(Path("a"), drifting(8))
    write_frames(Path("b"), [frame[:180] for frame in drifting(9)])
    assert "17 objects in 17 frames." in holo3d(f"detect b a {DETECT}").out
    with Project.open("q") as project:
        assert [(run.name, run.frame_count) for run in project.runs.all()] == [("a", 8), ("b", 9)]


def test_a_model_brings_its_classes_and_their_cells(holo3d):
    write_frames(Path("run"), [hologram(PAIR)])
    holo3d(f"detect run {DETECT}")
    with Project.open("q") as project:
        project.class_list.set(
            [ObjectClass("pair", 2, "#ff0000"), ObjectClass("duo", 2, "#00ff00")]
        )
        project.labels.set(dict(zip(project.object_ids(), ["pair", "duo"], strict=True)))
    holo3d("train q --init starter --out own.safetensors")
    shutil.rmtree("q")
    assert "classes are now" in holo3d(f"detect run --model own.safetensors {DETECT}").out
    assert total(holo3d).cells_per_ml == pytest.approx(4 / FRAME_ML)
