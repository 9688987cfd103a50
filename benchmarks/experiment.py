"""Experiments: growth rates and beads from raw, simulated frames, and the time for many samples.

python benchmarks/experiment.py growth|beads|samples [--seeds 1 2 3]
"""

import argparse
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile

from napari_holo3d import Optics, Project, RunSettings, Sampling, open_frames, workflows
from napari_holo3d.optics.background.rolling import short_hash
from napari_holo3d.progress import silent
from napari_holo3d.workflows.recordings.experiments import split_into_runs
from napari_holo3d.workflows.recordings.runs import add_to_run

SCENES = Path(__file__).resolve().parents[2] / "shared" / "reference" / "scenes.py"
OPTICS = Optics(0.65, 0.5, 1.333)


def holo3d(line, folder):
    command = [sys.executable, "-m", "napari_holo3d", *line.split()]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def growth(folder, seed):
    """The second tutorial."""
    holo3d(f"simulate experiment --out flasks --seed {seed}", folder)
    options = "--background flasks/background.tif --optics flasks/optics.toml --z-range-um 100 400"
    holo3d(f"detect flasks {options} --model starter --project p", folder)
    holo3d("samples p flasks/samples.csv", folder)
    holo3d("report p --out r", folder)
    truth = pd.read_csv(folder / "flasks/truth.csv").groupby("treatment").growth_per_day.first()
    rates = pd.read_csv(folder / "r/figures/growth-rates.csv").query("`class` == 'total'")
    for row in rates.itertuples():
        print(
            f"Seed {seed}, {row.treatment}, {row.samples} samples: {row.growth_per_day:.2f} a day "
            f"({row.growth_per_day_low:.2f} to {row.growth_per_day_high:.2f}); "
            f"the truth is {truth[row.treatment]}."
        )


def beads(folder, seed, frames=12):
    """Spheres of five materials, from an independent simulator."""
    arguments = ["beads", "b", "--count", str(frames), "--seed", str(seed)]
    subprocess.run(
        [sys.executable, SCENES, *arguments], cwd=folder, check=True, capture_output=True
    )
    options = "--background b/background.tif --optics b/optics.toml --z-range-um 100 450"
    holo3d(f"detect b/frames {options} --project p", folder)
    holo3d("report p --out r --chamber-depth-um 350", folder)
    total, truth = (
        pd.read_csv(folder / "r/summary.csv").iloc[-1],
        pd.read_csv(folder / "b/truth.csv"),
    )
    volume_ml = frames * 768 * 1024 * truth.pixel_um[0] ** 2 * 350 / 1e12
    biovolume = total.biovolume_um3_per_ml * volume_ml / (np.pi / 6 * truth.diameter_um**3).sum()
    print(
        f"Seed {seed}, {len(truth)} beads: concentration "
        f"{total.per_ml * volume_ml / len(truth):.3f}"
        f" and biovolume {biovolume:.3f} of the truth."
    )


def samples(folder, seed):
    """Folders of two frames, each of which is given the objects of one searched folder."""
    workflows.write_run(folder / "first", OPTICS, 2, seed, (256, 256), (100, 400), per_frame=4)
    settings, rng = RunSettings(OPTICS), np.random.default_rng(seed)
    with Project.open_or_create(folder / "p") as project:
        workflows.detect_frames(project, open_frames(folder / "first"), settings, (100, 400))
    for before, count in ((1, 10), (10, 100), (100, 1000)):
        for number in range(before, count):
            (own := folder / f"to-{count}" / str(number)).mkdir(parents=True)
            tifffile.imwrite(own / "frames.tif", rng.integers(90, 110, (2, 256, 256), np.uint8))
        with Project.open(folder / "p") as project:
            start, given = time.process_time(), workflows.GivenSettings.of(settings)
            for name, run in split_into_runs(open_frames(folder / f"to-{count}"), given).items():
                add_to_run(project, run, given, None, silent, lambda _: None, name=name)
            adding = (time.process_time() - start) / (count - before)
            _copy_first_run(project)
            start = time.process_time()
            counts = workflows.count_project(project, Sampling(chamber_depth_um=300))
            counted = time.process_time()
            workflows.write_report(project, counts, folder / f"report-{count}")
            print(
                f"{len(counts.samples)} samples: {1000 * adding:.0f} ms to add one, "
                f"{counted - start:.1f} s to count, {time.process_time() - counted:.1f} s to write."
            )


def _copy_first_run(project):
    with closing(sqlite3.connect(project.folder / "project.holo3d")) as database, database:
        names = [row[1] for row in database.execute("PRAGMA table_info(objects)")]
        own = {
            "object_id": "o.object_id || f.frame_id",
            "run_id": "f.run_id",
            "frame_id": "f.frame_id",
        }
        database.execute(
            f"INSERT INTO objects SELECT {', '.join(own.get(name, f'o.{name}') for name in names)}"
            " FROM frames AS f CROSS JOIN objects AS o ON o.frame_id = f.page + 1"
            " WHERE f.status = 'pending'"
        )
        searched = "status, search_key, height_px, width_px, near_um, far_um, limits"
        database.execute(
            f"UPDATE frames SET ({searched}) = (SELECT {searched} FROM frames LIMIT 1)"
        )
        measured = "recovery, recovery_key"
        database.execute(f"UPDATE runs SET ({measured}) = (SELECT {measured} FROM runs LIMIT 1)")
        keys = database.execute(
            "SELECT run_id, min(frame_id) FROM frames GROUP BY run_id"
        ).fetchall()
        database.executemany(
            "UPDATE runs SET recovery_key = json_replace(recovery_key, '$[2]', ?) WHERE run_id = ?",
            [(short_hash([first, first + 1]), run_id) for run_id, first in keys],
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["growth", "beads", "samples"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    arguments = parser.parse_args()
    for seed in arguments.seeds:
        with tempfile.TemporaryDirectory() as scratch:
            globals()[arguments.job](Path(scratch), seed)
