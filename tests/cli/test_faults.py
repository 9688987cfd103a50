"""Faults of the machine, and input past the limits: one sentence, and nothing lost."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
import tifffile

from discs import drifting, write_frames
from napari_holo3d import InputError, Optics, Project, autofocus

DETECT = "detect run --z-range-um 50 140 --optics optics.toml --project p"
LIMITED = """
import resource, signal, sys
import napari_holo3d.workflows.recordings.reconstruction, psutil
import napari_holo3d.workflows.detection.run_search
from napari_holo3d.cli import main
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
limit, size = getattr(resource, sys.argv[1]), int(sys.argv[2])
size += psutil.Process().memory_info().vms * (limit == resource.RLIMIT_AS)
resource.setrlimit(limit, (size, size))
for line in sys.argv[3:]:
    print(main(line.split()))
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it sets Linux resource limits")


def errors_under(limit, size, *lines):
    command = [sys.executable, "-c", LIMITED, limit, str(size), *lines]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"OMP_NUM_THREADS": "1"}
    )
    assert (done.stdout.split(), "Traceback" in done.stderr) == (["1"] * len(lines), False), (
        done.stderr
    )
    return [line for line in done.stderr.splitlines() if line.startswith("Error: ")]


@linux_only
def test_a_full_disk_keeps_the_finished_frames_and_leaves_no_half_file(holo3d):
    write_frames(Path("run"), drifting(12))
    lines = DETECT, "reconstruct run --z-um 90 --optics optics.toml --out field.npy"
    assert all("space" in error for error in errors_under("RLIMIT_FSIZE", 180_000, *lines))
    assert not list(Path().glob("*.npy"))
    assert "12 objects in 12 frames (" in holo3d(DETECT).out


@linux_only
def test_a_full_disk_on_a_new_project_is_one_sentence(holo3d):
    write_frames(Path("run"), drifting(1))
    assert "space" in errors_under("RLIMIT_FSIZE", 9000, DETECT)[0]
    assert "1 object in 1 frame." in holo3d(DETECT).out


@linux_only
def test_a_frame_past_the_limit_is_refused_unread_and_one_too_large_for_memory_is_named(holo3d):
    np.lib.format.open_memmap("huge.npy", "w+", np.uint8, (9000, 9000))
    tifffile.imwrite("huge.tif", shape=(30_000, 30_000), dtype=np.uint8)
    tifffile.imwrite("large.tif", np.full((7000, 7000), 9, np.uint8), compression="zlib")
    lines = [
        f"reconstruct {name} --z-um 9 --optics optics.toml --out a.npy"
        for name in ("huge.npy", "huge.tif", "large.tif")
    ]
    *refusals, lack = errors_under("RLIMIT_AS", 300_000_000, *lines)
    assert all("past the limit of 70" in each for each in refusals)
    assert "not enough memory" in lack


def test_a_search_past_the_limit_of_planes_is_refused(monkeypatch):
    monkeypatch.setattr("napari_holo3d.optics.reconstruction.passband.MAX_PLANES", 20)
    with pytest.raises(InputError, match="narrow it"):
        autofocus(drifting(1)[0], Optics(0.65, 0.5, 1.333), (10, 5000))


def test_a_label_is_refused_and_not_lost_in_silence_when_the_folder_has_vanished(holo3d):
    write_frames(Path("run"), drifting(1))
    holo3d(DETECT)
    with Project.open("p") as project:
        ids = project.object_ids()
        shutil.rmtree("p")
        with pytest.raises(InputError, match="can't be used"):
            project.set_label(ids, "SP")


def test_one_run_gives_the_same_objects_in_five_formats(holo3d):
    frames = np.array(drifting(9))
    light, dark = np.median(frames, 0), np.zeros_like(frames[0])
    tifffile.imwrite("plain.tif", frames)
    tifffile.imwrite("deep.ome.tif", frames.astype(np.uint16) * 16)
    np.save("divided.npy", frames / light)
    tifffile.imwrite("subtracted.tif", (frames - light).astype(np.float32))
    for folder in map(Path, ("mixed", "red")):
        folder.mkdir()
    for n, frame in enumerate(frames):
        iio.imwrite(f"mixed/{n}.png", np.dstack([frame] * 3) if n % 2 else frame)
        iio.imwrite(f"red/{n}.bmp", np.dstack([frame, dark + 3, dark]))
    tables = []
    for name in ("plain.tif", "deep.ome.tif", "mixed", "red", "divided.npy", "subtracted.tif"):
        holo3d(f"detect {name} --z-range-um 50 140 --optics optics.toml --project {name}-p")
        with Project.open(f"{name}-p") as project:
            tables.append(project.objects[["frame", "y_px", "x_px", "z_um"]])
    assert len(tables[0]) == 9
    for table in tables[1:]:
        pd.testing.assert_frame_equal(table, tables[0], atol=1)


def test_overwriting_spares_the_project_and_the_holograms(holo3d):
    write_frames(Path("run"), [drifting(1)[0].astype("f4")])
    holo3d(DETECT)
    kept = {path: path.read_bytes() for path in (Path("p/project.holo3d"), Path("run/frame_0.tif"))}
    assert "own file" in holo3d("export p --out p/project.holo3d --overwrite", status=1).err
    line = "reconstruct run --z-um 9 --optics optics.toml --out run/frame_0.tif --overwrite"
    assert "holograms themselves" in holo3d(line, status=1).err
    assert all(path.read_bytes() == content for path, content in kept.items())


def test_depths_in_millimetres_are_refused():
    with pytest.raises(InputError, match="in micrometres"):
        autofocus(drifting(1)[0], Optics(0.65, 0.5, 1.333), (0.1, 0.4))
