"""What the benchmarks of the real viewer share."""

import time
from contextlib import contextmanager

from napari_holo3d.gui.launch import dock_panel  # isort: skip (it loads torch before Qt)

import napari
from qtpy.QtCore import QEventLoop, QTimer
from qtpy.QtTest import QTest


def open_viewer():
    """The viewer, its session and its panel, on a 1366 × 768 screen."""
    viewer = napari.Viewer()
    session = dock_panel(viewer)
    (panel,) = viewer.window.dock_widgets.values()
    panel.window().setGeometry(0, 0, 1366, 700)
    panel.window().activateWindow()
    QTest.qWaitForWindowActive(panel.window())
    return viewer, session, panel


def wait(seconds):
    """Run the event loop as the application does, leaving other threads free."""
    QTimer.singleShot(round(1e3 * seconds), (loop := QEventLoop()).quit)
    loop.exec()


def settle(session):
    wait(0.05)
    while not session.jobs.idle:
        wait(0.05)


@contextmanager
def stalls_ms():
    """Yields a list that fills with the gaps between turns of the event loop."""
    gaps, last, timer = [], time.perf_counter(), QTimer()

    def tick():
        nonlocal last
        gaps.append(1e3 * (time.perf_counter() - last))
        last = time.perf_counter()

    timer.timeout.connect(tick)
    timer.start(4)
    yield gaps
    timer.stop()
