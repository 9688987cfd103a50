"""The Label step: the object's picture, and the classes with their examples."""

import numpy as np
import pytest
from qtpy.QtCore import QPoint, QPointF, Qt
from qtpy.QtGui import QWheelEvent
from qtpy.QtWidgets import QApplication

from gui.driver import NONE
from napari_holo3d import Project, propagate, read_labelled_crops
from napari_holo3d.gui.session.examples import SIMULATED
from napari_holo3d.specs import ObjectClass
from napari_holo3d.workflows.classification.importing import import_crops


def scroll(gui, notches, modifier=NONE):
    view, place = gui.panel.label_step.crop, QPointF(50, 50)
    turn = QPoint(), QPoint(0, round(120 * notches)), Qt.MouseButton.NoButton, modifier
    QApplication.sendEvent(view, QWheelEvent(place, place, *turn, Qt.ScrollPhase(0), False))
    gui.settle()


def captions(gui, name):
    return [each.caption for each in gui.panel.label_step.classes.tiles[name].examples]


def test_look_through_an_object_keep_its_focus_and_make_it_an_example(detected):
    gui, state, editing = detected, detected.state, detected.session.editing
    gui.step("Label")
    view, row, sharp = gui.panel.label_step.crop, state.current, editing.crop
    lengths_px = state.objects.length_um / state.objects.pixel_um
    assert not (gui.points.size < lengths_px).any()
    assert gui.points.size.argmax() == lengths_px.argmax() != gui.points.size.argmin()

    scroll(gui, 2)
    assert f"{editing.focal_step_um:.1f} µm farther" in view.caption.text()
    assert (state.project.select(state.selection).z_um.item(), editing.outline) == (row.z_um, ())
    scroll(gui, -2)
    np.testing.assert_array_equal(editing.crop, sharp)
    assert not view.keep_button.isVisible()
    scroll(gui, -1)
    gui.click(view.keep_button)
    assert state.current.manual_z_um == pytest.approx(row.z_um - editing.focal_step_um / 2)
    assert editing.look_um == 0

    before = view.amplitude.magnification
    scroll(gui, 2, Qt.KeyboardModifier.ControlModifier)
    assert view.amplitude.magnification == pytest.approx(2 * before)
    gui.click(view.phase)
    assert view.phase.width() > 2 * view.amplitude.width()
    gui.press("O")
    assert view.phase.lines == []

    assert captions(gui, "2TRC") == [SIMULATED] * 3
    assert gui.panel.label_step.classes.legend.isVisible()
    gui.press("2")
    gui.settle()
    assert [each == SIMULATED for each in captions(gui, "2TRC")] == [False, True, True]
    gui.press("Ctrl+Z")
    gui.settle()
    assert captions(gui, "2TRC") == [SIMULATED] * 3


def test_an_imported_crop_among_2_or_20_classes(gui, tmp_path, optics):
    spot = 1 - 0.9 * np.exp(-((np.indices((64, 64)) - 32) ** 2).sum(0) / 4)
    field = propagate(spot, 8.0, optics)
    np.savez(tmp_path / "c.npz", crops=[[abs(field), np.angle(field)]], labels=["debris"])
    with Project.open_or_create(tmp_path / "p", 64) as project:
        import_crops(project, read_labelled_crops([tmp_path / "c.npz"]), optics)
    gui.drop(tmp_path / "p")
    state, editing, step = gui.state, gui.session.editing, gui.panel.label_step
    state.select(state.project.object_ids())
    scroll(gui, 2 * 8 / editing.focal_step_um)
    assert editing.crop[0, 32, 32] == pytest.approx(0.1, abs=0.05)
    assert not step.crop.keep_button.isVisible()  # It has no frame to be cut from again.

    for count in (2, 20):
        names = ["debris", *(f"Thalassiosira {number}" for number in range(1, count))]
        state.project.class_list.set([ObjectClass(name, 1, "#ff0000") for name in names])
        state.refresh()
        gui.settle()
        gui.wait_until(step.classes.buttons[names[-1]].isVisible)
        QApplication.processEvents()
        assert len(captions(gui, "debris")) == 1
        assert not step.classes.legend.isVisible()
        stage, tiles = step.crop.stage, list(step.classes.tiles.values())
        assert stage.height() > step.classes.height()
        for each in (stage, *tiles, *step.classes.buttons.values(), step.learn):
            assert each.visibleRegion().boundingRect() == each.rect()
        assert len(step.classes.buttons) == count


def test_a_disputed_object_names_both_labels(detected):
    gui, state = detected, detected.state
    gui.step("Label")
    verdict = {"label": "2TRC", "unsure": True, "rival_label": "4TRC"}
    state.project.labels.edit("merge", {state.selection[0]: verdict})
    state.refresh()
    assert "Disputed: 2TRC or 4TRC" in gui.panel.label_step.crop.caption.text()
