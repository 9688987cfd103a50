"""Clean crops, outlines and the limits of a search, in the viewer."""

import numpy as np

from napari_holo3d import DetectionLimits
from napari_holo3d.data.exchange.pictures import framed
from napari_holo3d.gui.layers.outlines import segments_of


def test_a_crowds_outlines_stay_closed_and_few():
    turn = np.linspace(0, 2 * np.pi, 200)
    ring = np.vstack([20 * np.c_[np.sin(turn), np.cos(turn)], [np.nan] * 2])
    segments = segments_of(np.vstack([ring + 50 * n for n in range(2000)]).astype(np.float32))
    assert len(segments) < 25_000
    lengths = np.hypot(*segments[:, 1].T)
    assert 0.95 < lengths.sum() / (2000 * 2 * np.pi * 20) < 1
    assert segments_of(np.empty((0, 2), np.float32)).shape == (0, 2, 2)


def test_the_clean_crop_is_shown_with_its_outline_and_size(detected):
    gui, state, step = detected, detected.state, detected.panel.objects_step
    layer, editing = gui.viewer.layers["Outlines"], gui.session.editing
    assert [each.name for each in gui.viewer.layers] == ["Amplitude", "Outlines", "Objects"]
    gui.step("Objects")
    row = state.objects.loc[state.objects.length_um.idxmax()]
    state.select([row.object_id])
    gui.settle()
    crop = state.project.crops.of(row.object_id)
    np.testing.assert_array_equal(editing.crop, framed(crop.clean_image))
    shape = editing.crop.shape
    assert f"± {row.z_uncertainty_um:.1f} µm" in step.crop.caption.text()
    assert "µm" in step.crop.size_label.text()
    assert len(step.crop.amplitude.lines) == len(crop.outline) > 0
    start = crop.outline[0][0] + np.round([row.y_px, row.x_px])
    assert np.abs(layer.data[:, 0] - start).sum(1).min() < 1e-3

    gui.click(step.crop.outline_box)
    assert (step.crop.amplitude.lines, layer.visible) == ([], False)
    layer.visible = True
    assert step.crop.outline_box.isChecked()

    drawn = layer.data
    gui.drag_slider(step.depth_control.slider, 0.9 if row.z_um < 175 else 0.1, release=False)
    assert (editing.crop.shape, step.crop.amplitude.lines) == (shape, [])
    state.project.set_label(row.object_id, "SP")
    state.refresh()
    gui.settle()
    assert layer.data is drawn
    gui.click(step.reject_button)
    assert len(layer.data) < len(drawn)


def test_the_form_sets_the_runs_limits(detected):
    gui, state, step = detected, detected.state, detected.panel.objects_step
    gui.step("Objects")
    gui.type(step.limits.fields["sensitivity"], 7)
    gui.click(step.detect_frame_button)
    assert "from 0.01 to 2" in gui.notice
    gui.type(step.limits.fields["sensitivity"], "0,5")
    gui.type(step.limits.fields["min_diameter_um"], 300)
    gui.click(step.detect_frame_button)
    assert "min_diameter_um from none to 300" in gui.notice
    assert state.project.runs.get(1).limits == DetectionLimits(0.5, 300)
    assert len(state.objects) == len(gui.viewer.layers["Outlines"].data) == 0
    gui.type(step.limits.fields["min_diameter_um"], 1)
    gui.drop(state.project.folder)
    assert [field.value for field in step.limits.fields.values()] == ["0.5", "300", ""]
