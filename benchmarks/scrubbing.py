"""Drag the depth slider in the real viewer, on a simulated frame of 4096 × 3000 pixels."""

import tempfile
import time
from pathlib import Path

import numpy as np
from qtpy.QtCore import QTimer
from viewer_timing import open_viewer, settle, stalls_ms, wait

from napari_holo3d.gui.session import depth
from napari_holo3d.gui.session.planes import render
from napari_holo3d.simulation.sample import sample_run
from napari_holo3d.specs import RunSettings

DRAG_S = 3.0
computing_s = []


def timed_render(*arguments):
    start, plane = time.perf_counter(), render(*arguments)
    computing_s.append(time.perf_counter() - start)
    return plane


def drag(session, slider):
    planes, mover, start = [], QTimer(), time.perf_counter()

    def count():
        planes.append(session.depth.plane)

    session.depth.plane_changed.connect(count)
    mover.timeout.connect(
        lambda: slider.setValue(round(slider.maximum() * (time.perf_counter() - start) / DRAG_S))
    )
    computing_s.clear()
    with stalls_ms() as dragging:
        slider.setSliderDown(True)
        mover.start(8)
        wait(DRAG_S)
        mover.stop()
    rate, start = len(planes) / DRAG_S, time.perf_counter()
    computed = len(computing_s) / sum(computing_s)
    with stalls_ms() as releasing:
        slider.setSliderDown(False)
        settle(session)
        exact_s = time.perf_counter() - start
        wait(0.3)
    session.depth.plane_changed.disconnect(count)
    assert planes[-1].image.shape == (3000, 4096)
    return (
        f"planes computed at {computed:.0f} a second and drawn at {rate:.0f}, "
        f"longest stall {max(dragging):.0f} ms; "
        f"the exact plane after {exact_s:.2f} s, longest stall {max(releasing):.0f} ms"
    )


def main(folder):
    sample, depth.render = sample_run(), timed_render
    np.save(folder / "frame.npy", np.tile(sample.frames[0], (5, 6))[:3000, :4096])
    viewer, session, panel = open_viewer()
    session.loading.choose_paths([folder / "frame.npy"], RunSettings(sample.optics), (100, 400))
    settle(session)
    wait(1)
    for name, zoom in (("Whole frame", 1), ("Zoomed 6 times", 6)):
        viewer.scene.camera.zoom *= zoom
        wait(0.5)
        print(f"{name}: {drag(session, panel.depth_step.depth_control.slider)}")
    viewer.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
