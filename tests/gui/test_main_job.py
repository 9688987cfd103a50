"""The whole job, by mouse and keyboard."""

import json

import numpy as np
import pandas as pd
import pytest

from napari_holo3d import Refocuser
from napari_holo3d.gui.widgets.figures import FigureWindow


def test_load_scrub_detect_refocus_label_train_classify_and_reopen(
    start_napari, frames_folder, simulated, optics
):
    gui = start_napari()
    panel, state = gui.panel, gui.state

    gui.drop(frames_folder)
    assert "3 frames of 448 × 384" in panel.load_step.source_label.text()
    assert not any(field.value for field in panel.load_step.optics.fields.values())
    gui.type_optics(optics)
    gui.click(panel.load_step.open_button)

    gui.type_range(panel.depth_step.range, 100, 250)
    gui.drag_slider(panel.depth_step.depth_control.slider, 0.2)
    z_um = panel.depth_step.depth_control.box.value()
    assert z_um == pytest.approx(130, abs=15)
    view = Refocuser(simulated.frames[0], optics)
    np.testing.assert_allclose(gui.viewer.layers["Amplitude"].data, view.amplitude(z_um), atol=1e-4)
    gui.viewer.layers["Amplitude"].contrast_limits = (0.95, 1.05)
    gui.click(panel.depth_step.kind_buttons["phase"])
    gui.type(panel.depth_step.depth_control.box, 200)
    np.testing.assert_allclose(gui.viewer.layers["Phase"].data, view.phase(200), atol=1e-4)
    gui.click(panel.depth_step.kind_buttons["amplitude"])
    assert gui.viewer.layers["Amplitude"].contrast_limits == [0.95, 1.05]
    gui.click(panel.depth_step.autofocus_button)
    gui.click(panel.depth_step.curve)  # in its middle
    assert panel.depth_step.depth_control.box.value() == pytest.approx(175, abs=3)
    assert gui.viewer.canvas.overlays.scale_bar.visible

    gui.step("Objects")
    gui.click(panel.objects_step.detect_all_button)
    assert state.object_count >= 0.6 * len(simulated.truth)
    first = state.objects.iloc[0]
    gui.click_canvas(first.y_px, first.x_px)
    assert state.selection == [first.object_id]
    crop_before = panel.objects_step.crop.amplitude.image
    gui.drag_slider(panel.objects_step.depth_control.slider, 0.9 if first.z_um < 175 else 0.1)
    manual_z_um = panel.objects_step.depth_control.box.value()
    assert abs(manual_z_um - first.z_um) > 20
    assert panel.objects_step.crop.amplitude.image != crop_before

    gui.step("Label")
    labels = {}
    while len(labels) < state.object_count - 2:
        key, name = [("1", "1TRC"), ("3", "4TRC")][len(labels) % 2]
        labels[state.selection[0]] = name
        gui.press(key)
    assert state.frame_index > 0
    assert panel.label_step.classes.counts["4TRC"].text() == str(len(labels) // 2)

    gui.step("Classify")
    for _ in range(2):
        gui.click(panel.classify_step.train_button, settle=False)
        gui.wait_until(lambda: len(gui.session.learning.history) >= 3)
        gui.click(panel.status.cancel_button)
        assert len(panel.classify_step.loss.curves[0][0]) >= 3
        gui.click(panel.classify_step.scope_buttons["project"])
        gui.click(panel.classify_step.from_model)
    assert "starting from fast3d" in panel.classify_step.description.text()
    shown = [each.model_name for each in panel.classify_step.probabilities.predictions]
    assert shown == ["fast3d-2", "fast3d"]
    folder = state.project.folder
    gui.close()

    gui = start_napari()
    gui.drop(folder)
    objects = gui.state.project.objects.set_index("object_id")
    assert objects.label.dropna().to_dict() == labels
    assert objects.manual_z_um.dropna().to_dict() == {first.object_id: manual_z_um}
    assert objects.prediction.notna().all()
    assert gui.points.features.label.tolist() == objects.label[objects.frame == 0].tolist()
    assert gui.panel.load_step.optics.optics() == optics
    assert "the project" in gui.panel.load_step.optics.origin_label.text()
    assert gui.panel.classify_step.models.currentText() == "fast3d-2"

    gui.click_canvas(first.y_px, first.x_px)
    gui.press("F")
    gui.settle()
    assert pd.isna(gui.state.current.manual_z_um)
    assert all(each.stale for each in gui.panel.classify_step.probabilities.predictions)
    assert "stale" in gui.panel.objects_step.crop.caption.text()


def test_the_starter_runs_only_once_chosen_and_can_be_evaluated(detected, tmp_path):
    gui, step = detected, detected.panel.classify_step
    project = gui.state.project
    project.set_label(project.objects.object_id, "2TRC")
    gui.step("Classify")
    gui.click(step.scope_buttons["project"])
    assert "No model is chosen" in gui.notice
    gui.session.learning.choose("starter")
    gui.settle()
    gui.click(step.evaluate_button)
    window = step.findChild(FigureWindow)
    assert "starter (trained on simulation) is right on" in window.caption.text()
    assert window.tabs.tabText(0) == "Confusion matrix"
    assert window.height() < 700
    gui.session.learning.save_evaluation(gui.session.learning.evaluation, tmp_path)
    gui.settle()
    metrics = json.loads((tmp_path / "evaluation" / "metrics.json").read_text())
    assert metrics["count"] == gui.state.object_count
    window.close()
