"""What one new file costs under `--watch`, in a folder of 20,000 simulated frames.

The older frames are small, and are marked as searched without a search. The newest are whole ones.

    python benchmarks/watching.py [--frames 20000]
"""

import argparse
import math
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import tifffile

from napari_holo3d import Optics, Project, RunSettings, open_frames, propagate
from napari_holo3d.specs import DepthRange, DetectionLimits
from napari_holo3d.workflows.detection.run_recovery import search_method
from napari_holo3d.workflows.detection.watching import WAITING, watch_folder
from napari_holo3d.workflows.recordings.recording import Recording
from napari_holo3d.workflows.recordings.runs import attach_run

SETTINGS, Z_RANGE = RunSettings(Optics(0.65, 0.5, 1.333)), DepthRange.of((50, 140))
SMALL, WHOLE, WHOLE_FRAMES, PASSES = (96, 96), (768, 1024), 260, 9


class FinishedError(Exception):
    """Leaves the watch without its last pass, which goes through the whole folder."""


def camera(folder, count):
    """Writes the next frame each time that it is asked: a disc, somewhere else in each."""
    rng, (y, x) = np.random.default_rng(0), np.indices(WHOLE)
    disc = np.where(np.hypot(y - WHOLE[0] / 2, x - WHOLE[1] / 2) <= 5, 0.3, 1.0)
    light = (120 * np.abs(propagate(disc, 90, SETTINGS.optics)) ** 2).astype(np.float32)
    for number in range(count + PASSES):
        height, width = SMALL if number < count - WHOLE_FRAMES else WHOLE
        own = np.roll(light, rng.integers(-300, 300, 2), (0, 1)) if height == WHOLE[0] else 120
        frame = own + 1.5 * rng.standard_normal((height, width), np.float32)
        tifffile.imwrite(folder / f"frame_{number}.tif", frame.clip(0, 255).astype(np.uint8))
        yield


def mark_searched(project, folder):
    run = attach_run(project, Recording(open_frames(folder), SETTINGS))
    method = search_method(run.recording, Z_RANGE, DetectionLimits())
    with project.transaction():
        for index, frame_id in enumerate(run.frame_ids):
            key = f"{method}  {run.recording.background_key(index)}"
            project.runs.mark_searched(frame_id, WHOLE, Z_RANGE, key)


def now():
    return np.array([time.perf_counter(), time.process_time()])


def main(root, count):
    (folder := root / "camera").mkdir()
    frames, marks, passes = camera(folder, count), {}, []
    for _ in range(count):
        next(frames)

    def progress(done, total, activity):
        if activity == WAITING:
            marks.clear()
            marks["tick"] = now() + np.array([0.1, 0])  # It sleeps that long next.
        elif activity == "Detecting":
            assert total < WHOLE_FRAMES, "The old frames are being searched."
            marks.setdefault("first", now())
            marks["last"] = now()

    def on_search(run):
        search = marks["last"] - marks["first"]
        passes.append((now() - marks["tick"] - search, search))
        assert len(passes) == 1 or run.project.placements.in_frame(run.frame_ids[-1])
        if len(passes) > PASSES:
            raise FinishedError
        next(frames)

    with Project.open_or_create(root / "project") as project, suppress(FinishedError):
        mark_searched(project, folder)
        watch_folder(project, folder, SETTINGS, Z_RANGE, math.inf, progress, on_search=on_search)
    (first, _), *later = passes
    beyond, search = np.transpose(later, (1, 0, 2))
    for title, (wall_s, processor_s) in {
        f"Taking up a folder of {count} searched frames": first,
        "A new file beyond its search, median": np.median(beyond, 0),
        "A new file beyond its search, longest": beyond.max(0),
        "Its search with its background, median": np.median(search, 0),
        "Its search with its background, longest": search.max(0),
    }.items():
        print(f"{title}: {wall_s:.2f} s, {processor_s:.2f} s of processor time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=20_000)
    with tempfile.TemporaryDirectory() as name:
        main(Path(name).resolve(), parser.parse_args().frames)
