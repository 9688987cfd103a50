"""Open, scroll and label a large project in the real viewer.

By default it is the simulated sample run, its objects repeated ten to a frame, sharing their crops.
A project that is given, such as the one of `night.py`, gains 60 labels unless it is `--look-only`.

    python benchmarks/studio.py [PROJECT] [--look-only] [--objects 100000]
"""

import argparse
import resource
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
from qtpy.QtCore import QTimer
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication
from viewer_timing import open_viewer, settle, stalls_ms, wait

from napari_holo3d import Project, open_frames
from napari_holo3d.specs import RunSettings
from napari_holo3d.workflows.detection.run_search import detect_frames
from napari_holo3d.workflows.studies.demo import FRAMES_FOLDER, write_sample_run


def make_project(folder, count):
    sample = write_sample_run(folder)
    with Project.open_or_create(folder) as project:
        frames = open_frames(folder / FRAMES_FOLDER)
        detect_frames(project, frames, RunSettings(sample.optics), sample.z_range_um)
        ids = project.object_ids()
        project.labels.set({each: ["1TRC", "SP"][n % 2] for n, each in enumerate(ids[100:])})
    counting = "WITH RECURSIVE n(i) AS (SELECT {} UNION ALL SELECT i + 1 FROM n WHERE i < {})"
    with closing(sqlite3.connect(folder / "project.holo3d")) as database, database:
        database.execute(
            f"{counting.format(len(frames), count // 10 - 1)} INSERT INTO frames (run_id, path,"
            " page, number, status) SELECT 1, 'later_' || i || '.tif', 0, i, 'done' FROM n"
        )
        measured = "SELECT name FROM pragma_table_info('objects') WHERE name LIKE 'measured%'"
        same = "run_id, origin, y_px, x_px, auto_z_um, focus_quality, pixel_um, crop_id"
        same += "".join(f", {name}" for (name,) in database.execute(measured))
        database.execute(
            f"{counting.format(len(ids), count - 1)} INSERT INTO objects (object_id, frame_id,"
            f" {same}) SELECT 'o' || lower(hex(randomblob(8))), 1 + i / 10, {same}"
            f" FROM n JOIN objects ON objects.rowid = 1 + i % {len(ids)}"
        )


def times_ms(action, widget, count=30):
    """From each action to its result on the screen."""
    times = []
    for number in range(count):
        start = time.perf_counter()
        action(number)
        widget.repaint()
        times.append(1e3 * (time.perf_counter() - start))
        wait(0.2)
    return f"median {np.median(times):.0f} ms, longest {max(times):.0f} ms"


def key_times_ms(panel):
    return times_ms(
        lambda number: QTest.keyClick(QApplication.focusWidget(), "123"[number % 3]),
        panel.label_step,
    )


def look(folder, session, panel):
    state, start, processor_s = session.state, time.perf_counter(), time.process_time()
    with stalls_ms() as gaps:
        session.loading.choose_paths([folder])
        while session.depth.plane is None or state.run is None:
            assert not session.jobs.notice.is_error, session.jobs.notice
            wait(0.02)
        panel.window().repaint()
        wait(0.01)
    print(
        f"{state.object_count} objects open in {time.perf_counter() - start:.2f} s, "
        f"{time.process_time() - processor_s:.2f} s of processor time, "
        f"longest stall {max(gaps):.0f} ms"
    )
    settle(session)
    print("Turning a frame:", times_ms(lambda number: state.show_frame(number % 7 + 1), panel, 14))
    ids = state.objects.object_id.tolist()
    print("Selecting:", times_ms(lambda number: state.select([ids[number % len(ids)]]), panel, 14))


def label(session, panel):
    panel.go_to(panel.label_step)
    settle(session)
    print("A key:", key_times_ms(panel))
    session.learning.train("fast3d")
    wait(2)
    print("A key while training:", key_times_ms(panel))
    assert session.jobs.busy
    session.jobs.cancel()
    settle(session)

    bar, mover = panel.show_gallery().grid.verticalScrollBar(), QTimer()
    settle(session)
    wait(0.5)
    mover.timeout.connect(lambda: bar.setValue(bar.value() + 37))
    with stalls_ms() as gaps:
        mover.start(16)
        wait(3)
        mover.stop()
    print(f"Scrolling the gallery: longest stall {max(gaps):.0f} ms")
    with stalls_ms() as gaps:
        start = time.perf_counter()
        session.gallery.ask(order="Largest first")
        settle(session)
    print(f"Sorting it: {time.perf_counter() - start:.1f} s, longest stall {max(gaps):.0f} ms")


def main(folder, look_only):
    viewer, session, panel = open_viewer()
    wait(1)
    empty_mb = psutil.Process().memory_info().rss / 1e6
    look(folder, session, panel)
    if not look_only:
        label(session, panel)
    most_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    print(f"Memory: {empty_mb:.0f} MB for an empty viewer, and {most_mb:.0f} MB at most")
    viewer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", nargs="?", type=Path)
    parser.add_argument("--look-only", action="store_true")
    parser.add_argument("--objects", type=int, default=100_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if not args.project:
            make_project(Path(name), args.objects)
        main(args.project or Path(name), args.look_only)
