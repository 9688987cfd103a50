"""Open, scroll and label a project of 100,000 objects in the real viewer.

It is the simulated sample run, its objects repeated over 10,000 frames, sharing their crops.
"""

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

FRAMES, OBJECTS = 10_000, 100_000


def make_project(folder):
    sample = write_sample_run(folder)
    with Project.open_or_create(folder) as project:
        frames = open_frames(folder / FRAMES_FOLDER)
        detect_frames(project, frames, RunSettings(sample.optics), sample.z_range_um)
        ids = project.object_ids()
        project.labels.set({each: ["1TRC", "SP"][n % 2] for n, each in enumerate(ids[100:])})
    counting = "WITH RECURSIVE n(i) AS (SELECT {} UNION ALL SELECT i + 1 FROM n WHERE i < {})"
    with closing(sqlite3.connect(folder / "project.holo3d")) as database, database:
        database.execute(
            f"{counting.format(len(frames), FRAMES - 1)} INSERT INTO frames (run_id, path, page,"
            " number, status) SELECT 1, 'later_' || i || '.tif', 0, i, 'done' FROM n"
        )
        measured = "SELECT name FROM pragma_table_info('objects') WHERE name LIKE 'measured%'"
        same = "run_id, origin, y_px, x_px, auto_z_um, focus_quality, pixel_um, crop_id"
        same += "".join(f", {name}" for (name,) in database.execute(measured))
        database.execute(
            f"{counting.format(len(ids), OBJECTS - 1)} INSERT INTO objects (object_id, frame_id,"
            f" {same}) SELECT 'o' || lower(hex(randomblob(8))), 1 + i / 10, {same}"
            f" FROM n JOIN objects ON objects.rowid = 1 + i % {len(ids)}"
        )


def key_times_ms(panel, count=30):
    """From each key to the next object's crop on the screen."""
    times = []
    for number in range(count):
        start = time.perf_counter()
        QTest.keyClick(QApplication.focusWidget(), "123"[number % 3])
        panel.label_step.repaint()
        times.append(1e3 * (time.perf_counter() - start))
        wait(0.2)
    return f"median {np.median(times):.0f} ms, longest {max(times):.0f} ms"


def main(folder):
    make_project(folder)
    viewer, session, panel = open_viewer()
    wait(1)
    empty_mb, start = psutil.Process().memory_info().rss / 1e6, time.perf_counter()
    session.loading.choose_paths([folder])
    settle(session)
    print(f"{session.state.object_count} objects open in {time.perf_counter() - start:.2f} s")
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
    print(
        f"Memory over an empty viewer: {psutil.Process().memory_info().rss / 1e6 - empty_mb:.0f} MB"
    )
    viewer.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
