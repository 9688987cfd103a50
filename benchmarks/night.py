"""A night's project, of 100,000 frames and a million objects, and the jobs that must cope with it.

Sixteen simulated frames are really searched and classified. Their objects then drift through the
other frames. Each copy has a crop of its own on disk: a real one, under light of its own strength.

    python benchmarks/night.py FOLDER [--objects 1000000] [--jobs report review export]
"""

import argparse
import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from napari_holo3d import Optics, Project, RunSettings, load_model, open_frames, workflows
from napari_holo3d.data.store.crops.encoding import _HEADER
from napari_holo3d.specs import short_hash

SHARED = Path(__file__).resolve().parents[2] / "shared"
OPTICS, SEARCHED, EACH_FRAME, VIEWS, LABELS = Optics(0.65, 0.5, 1.333), 16, 10, 4, 1000
HEIGHT, WIDTH = 768, 1024


def build(folder, count):
    make = [sys.executable, SHARED / "reference/make.py", "snapshots", folder / "real"]
    subprocess.run([*make, "--count", str(SEARCHED), "--seed", "31"], check=True)
    with Project.open_or_create(folder / "project") as project:
        frames = open_frames(folder / "real/frames")
        workflows.detect_frames(project, frames, RunSettings(OPTICS), (80, 420))
        workflows.classify_objects(project, load_model("starter"))
        real = len(project.objects)
    size = (folder / "project/project.holo3d").stat().st_size
    print(f"{real} objects as detected: {size / real / 1000:.1f} kB each, with the empty tables.")
    with closing(sqlite3.connect(folder / "project/project.holo3d")) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("PRAGMA cache_size = -1000000")
        _add_frames(database, folder, count // EACH_FRAME)
        _add_objects(database, count)
    with Project.open(folder / "project") as project:
        drawn = project.select(columns=["object_id", "prediction"]).sample(LABELS, random_state=0)
        project.labels.set(dict(zip(drawn.object_id, drawn.prediction, strict=True)))


def _rows(database, table):
    database.row_factory = sqlite3.Row
    return [dict(row) for row in database.execute(f"SELECT * FROM {table}")]


def _insert(database, table, rows):
    marks = ", ".join(f":{name}" for name in rows[0])
    database.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)


def _add_frames(database, folder, count):
    real, rows = _rows(database, "frames"), []
    (folder / "frames").mkdir()
    for number in range(count):
        like = real[number % SEARCHED]
        path = folder / "frames" / f"frame_{number}{Path(like['path']).suffix}"
        path.hardlink_to(like["path"])
        rows.append(like | {"frame_id": number + 1, "number": number, "path": str(path)})
    database.execute("DELETE FROM frames")
    _insert(database, "frames", rows)
    method = json.loads(_rows(database, "runs")[0]["recovery_key"])[0]
    key = json.dumps([method, count, short_hash(list(range(1, count + 1)))])
    database.execute("UPDATE runs SET recovery_key = ?", [key])


def _add_objects(database, count):
    names = "objects", "predictions", "crops", "crop_pixels", "clean_crops", "clean_pixels"
    real = {name: sorted(_rows(database, name), key=lambda row: row["crop_id"]) for name in names}
    for name in names:
        database.execute(f"DELETE FROM {name}")
    rng, tracks = np.random.default_rng(0), count // VIEWS
    entries = rng.uniform(0, count // EACH_FRAME - VIEWS, tracks)
    rows_px, depths_um = rng.uniform(20, HEIGHT - 20, tracks), rng.uniform(110, 390, tracks)
    kinds, track = rng.integers(len(real["objects"]), size=tracks), np.arange(count) // VIEWS
    frames = np.ceil(entries[track]).astype(int) + np.arange(count) % VIEWS
    places = np.c_[rows_px[track], (frames - entries[track]) * WIDTH / VIEWS, depths_um[track]]
    places += rng.normal(0, (0.5, 0.5, 2), places.shape)
    order, number = np.argsort(frames, kind="stable"), 0
    for piece in np.array_split(order, count // 2000):
        rows = {name: [] for name in names}
        for at in piece.tolist():
            number += 1
            y_px, x_px, z_um = places[at].tolist()
            own = {"crop_id": number, "prediction_id": number, "digest": int(rng.integers(2**62))}
            own |= {"object_id": f"o{rng.bytes(8).hex()}", "frame_id": int(frames[at]) + 1}
            own |= {"y_px": y_px, "x_px": x_px, "auto_z_um": z_um}
            for name in names:
                like = real[name][kinds[track[at]]]
                row = like | {key: value for key, value in own.items() if key in like}
                if "pixels" in row:
                    mark, side, step = _HEADER.unpack_from(row["pixels"])
                    header = _HEADER.pack(mark, side, step * (0.95 + 0.1 * number / count))
                    row["pixels"] = header + row["pixels"][_HEADER.size :]
                rows[name].append(row)
        for name in names:
            _insert(database, name, rows[name])


def timed(title, *arguments):
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{title} failed"
    print(
        f"{title}: {time.perf_counter() - start:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of "
        f"processor time, {usage.ru_maxrss / 1e6:.2f} GB",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("--objects", type=int, default=1_000_000)
    parser.add_argument("--jobs", nargs="*", default=["report", "review"])
    args = parser.parse_args()
    if not (project := args.folder / "project").exists():
        build(args.folder, args.objects)
        size = (project / "project.holo3d").stat().st_size
        print(f"{args.objects} objects: {size / args.objects / 1000:.1f} kB each.", flush=True)
    lines = {
        "report": f"report {project} --out {args.folder}/report --overwrite --chamber-depth-um 300",
        "review": f"review {project} --model starter",
        "export": f"export {project} --out {args.folder}/objects.csv --overwrite",
    }
    for job in args.jobs:
        for turn in ("first", "second"):
            timed(f"A {turn} {job}", "-m", "napari_holo3d", *lines[job].split())
