"""Joining, splitting and rejecting objects, with clicks and keys."""

import numpy as np
import pytest

from discs import OPTICS, Z_RANGE_UM, hologram_of, write_frames
from gui.driver import SHIFT
from napari_holo3d import Project, open_frames
from napari_holo3d.specs import RunSettings
from napari_holo3d.workflows.detection.run_search import detect_run
from napari_holo3d.workflows.recordings.recording import Recording
from napari_holo3d.workflows.recordings.runs import attach_run


@pytest.fixture
def project_folder(tmp_path):
    """Two discs that touch, above a rod in two pieces."""
    y, x = np.indices((192, 256))
    discs = (np.hypot(y - 50, x - 110) <= 12) | (np.hypot(y - 50, x - 130) <= 9)
    pieces = (abs(y - 140) <= 3) & (abs(abs(x - 128) - 36) <= 22)
    frames = open_frames(write_frames(tmp_path / "run", [hologram_of(discs | pieces)]))
    with Project.open_or_create(tmp_path / "project", 64) as project:
        detect_run(attach_run(project, Recording(frames, RunSettings(OPTICS))), Z_RANGE_UM)
        return project.folder


def test_the_detector_is_corrected_with_clicks_and_keys(detected):
    gui, state, step = detected, detected.state, detected.panel.objects_step

    def press(key):
        gui.press(key)
        gui.settle()

    gui.step("Objects")
    gui.click(step.tool_buttons["select"])
    start = state.objects
    gui.click_canvas(50, 118)
    state.project.set_label(state.selection, "2TRC")
    state.refresh()
    press("J")
    assert "two or more" in gui.notice
    press("K")
    assert sorted(state.selected.x_px) == pytest.approx([110, 130], abs=2)
    assert "the whole was 2TRC" in gui.notice

    gui.click_canvas(140, 92)
    gui.click_canvas(140, 164, SHIFT)
    press("J")
    assert state.current.length_um == pytest.approx(58.5, rel=0.03)
    gui.click(step.split_button)
    assert "no neck" in gui.notice
    gui.click(step.mark_button)
    gui.click_canvas(140, 80)
    gui.click_canvas(140, 130)
    press("K")
    assert sorted(state.selected.length_um) == pytest.approx([17.75, 40.75], abs=1.5)
    assert "Parts" not in gui.viewer.layers
    assert not step.mark_button.isChecked()

    gui.click_canvas(50, 105)
    press("X")
    assert (len(state.objects), state.selection) == (3, [])
    gui.click_canvas(50, 132)
    gui.step("Label")
    press("X")
    assert (len(state.objects), len(state.selection)) == (2, 1)

    for _ in range(5):
        press("Ctrl+Z")
    assert state.objects.area_um2.tolist() == start.area_um2.tolist()
