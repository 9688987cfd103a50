"""napari's own Points tools, and the keys."""

import numpy as np
import pandas as pd
import pytest
from napari.utils.colormaps.standardize_color import transform_color
from qtpy.QtCore import QEvent, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from gui.driver import SHIFT
from napari_holo3d import Project
from napari_holo3d.specs import DEFAULT_CLASSES, ObjectClass


def places(gui):
    return gui.state.project.select(frame_id=gui.state.run.frame_ids[0])[
        ["y_px", "x_px"]
    ].to_numpy()


def test_points_tools_edit_the_table_and_undo(detected):
    gui, state = detected, detected.state
    ids, start = state.objects.object_id.tolist(), places(gui)

    gui.click_canvas(*start[0])
    gui.click_canvas(*start[1], SHIFT)
    assert state.selection == ids[:2]
    gui.drag_canvas((-30, -15), (400, 460))
    assert state.selection == ids
    gui.type_range(gui.panel.objects_step.range, 300, 400)
    gui.press("F")
    gui.settle()
    assert state.objects.z_um.between(300, 400).all()
    gui.press("Ctrl+Z")
    assert state.objects.z_um.between(100, 250).all()
    gui.click_canvas(-30, -15)
    assert state.selection == []

    step = np.sign((192, 224) - start[0]) * 20
    gui.drag_canvas(start[0], start[0] + step)
    np.testing.assert_allclose(places(gui)[0], start[0] + step, atol=2)

    gui.click_canvas(*start[1])
    gui.press("Delete")
    assert ids[1] not in state.project.objects.object_id.tolist()

    gui.click(gui.panel.objects_step.tool_buttons["add"])
    gui.click_canvas(200, 100)
    assert (state.current.origin, state.current.z_um) == ("added", gui.session.depth.z_um)
    assert (state.current.y_px, state.current.x_px) == pytest.approx((200, 100), abs=2)
    gui.click_canvas(-30, 100)
    assert "outside the frame" in gui.notice
    np.testing.assert_array_equal(gui.points.data, places(gui))

    for _ in range(3):
        gui.press("Ctrl+Z")
    np.testing.assert_array_equal(places(gui), start)
    np.testing.assert_array_equal(gui.points.data, start)


def test_digits_label_and_never_delete(detected):
    gui, state = detected, detected.state
    ids, start = state.objects.object_id.tolist(), places(gui)

    def labels():
        return state.project.objects.label.dropna().tolist()

    gui.click_canvas(*start[0])
    assert gui.viewer.layers.selection.active.name == "Objects"
    assert gui.viewer.help.startswith("digits label")
    gui.press("1")
    assert (labels(), state.selection) == (["1TRC"], [ids[1]])
    gui.settle()
    np.testing.assert_allclose(
        gui.points.border_color[0], transform_color(DEFAULT_CLASSES[0].colour)[0]
    )
    gui.press("9")  # There is no ninth class.
    gui.type(gui.panel.objects_step.depth_control.box, 171)
    assert (labels(), state.current.manual_z_um) == (["1TRC"], 171)
    gui.press("7")  # Enter has handed the keyboard back.
    assert labels() == ["1TRC", "debris"]
    gui.press("Ctrl+Z")
    assert (labels(), state.selection) == (["1TRC"], [ids[1]])

    gui.viewer.window.remove_dock_widget(gui.dock)
    gui.panel.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gui.canvas.setFocus()
    QTest.keyClick(gui.canvas, Qt.Key.Key_1, Qt.KeyboardModifier.KeypadModifier)
    assert labels() == ["1TRC", "1TRC"]
    assert len(places(gui)) == len(start)
    _, panel = gui.viewer.window.add_plugin_dock_widget("napari-holo3d", "Holograms")
    assert panel.label_step.classes.counts["1TRC"].text() == "2"

    theirs = gui.viewer.add_points([[5, 5]], units="um")
    gui.press("2")
    assert (theirs.mode, len(labels())) == ("add", 2)


def test_names_stay_plain_text(gui, project_folder):
    name = "<b>x</b> & {y}"
    with Project.open(project_folder) as project:
        project.class_list.set([ObjectClass(name, 1, "#ff0000")])
    gui.drop(project_folder)
    gui.step("Label")
    button = gui.panel.label_step.classes.buttons[name]
    gui.click(button)
    gui.press("Ctrl+Z")
    gui.press("Ctrl+Shift+Z")
    caption = gui.panel.label_step.crop.caption
    assert name in caption.text()
    labels = [caption, *(line.label for line in gui.note_lines)]
    assert len(labels) > 1
    assert {each.textFormat() for each in labels} == {Qt.TextFormat.PlainText}
    assert "&lt;b&gt;x" in button.toolTip()
    assert button.shortcut().isEmpty()
    gui.settle()
    assert gui.points.text.values[0] == name


def test_new_optics_cut_the_crops_again_and_keep_the_labels(detected):
    gui, state = detected, detected.state
    gui.step("Label")
    gui.press("2")
    before = state.project.objects
    gui.step("Load")
    gui.type(gui.panel.load_step.optics.fields["pixel_um"], "1,0")
    gui.click(gui.panel.load_step.open_button)
    after = state.project.objects
    pd.testing.assert_series_equal(after.label, before.label)
    np.testing.assert_allclose(after.z_um, 4 * before.z_um)
    assert state.project.crops.of(after.object_id[0]).settings.optics.pixel_um == 1
    assert [tuple(layer.scale) for layer in gui.viewer.layers] == [(1, 1)] * 3
    assert state.range_um == pytest.approx((400, 1000))
