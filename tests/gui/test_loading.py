"""The Load step, and bad input."""

import shutil

import numpy as np
import tifffile
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

from napari_holo3d.data.exchange.instruments import saved_instruments


def refused(gui, *words):
    assert gui.session.jobs.notice.is_error
    assert all(word in gui.notice for word in words), gui.notice
    assert "\n" not in gui.notice
    assert "--" not in gui.notice


def choose_background(gui, monkeypatch, path):
    monkeypatch.setattr(
        "napari_holo3d.gui.widgets.forms.background.getopenfilenames",
        lambda *_, **__: ([str(path)], ""),
    )
    QTest.keyClick(gui.panel.load_step.background.choice.native, Qt.Key.Key_Up)
    QTest.keyClick(gui.panel.load_step.background.choice.native, Qt.Key.Key_End)


def test_bad_input_gets_one_sentence(gui, frames_folder, optics, tmp_path, monkeypatch):
    load = gui.panel.load_step
    (tmp_path / "broken.png").write_text("not a picture")
    gui.drop(tmp_path / "broken.png")
    refused(gui, "broken.png", "can't be read")

    (frames_folder / "frame_1.tif").write_text("cut short")
    gui.drop(frames_folder)
    gui.click(load.open_button)
    refused(gui, "Wavelength", "empty")
    gui.type_optics(optics)
    for typed, remedy in (("650", "0.65"), ("650 nm", "no unit")):
        gui.type(load.optics.fields["wavelength_um"], typed)
        gui.click(load.open_button)
        refused(gui, remedy)
    gui.type_optics(optics)

    tifffile.imwrite(tmp_path / "small.tif", np.full((64, 64), 100, np.uint8))
    choose_background(gui, monkeypatch, tmp_path / "small.tif")
    gui.click(load.open_button)
    refused(gui, "background", "64 × 64")
    assert not (tmp_path / "run-holo3d").exists()

    background = np.full((384, 448), 100, np.uint8)
    tifffile.imwrite(tmp_path / "empty.tif", background)
    choose_background(gui, monkeypatch, tmp_path / "empty.tif")
    gui.click(load.open_button)
    assert gui.state.project.folder == tmp_path / "run-holo3d"
    gui.click(gui.panel.depth_step.kind_buttons["background"])
    np.testing.assert_allclose(gui.viewer.layers["Background"].data, background)

    gui.click(gui.panel.depth_step.kind_buttons["amplitude"])
    gui.click(gui.panel.frames.next_button)
    refused(gui, "frame_1.tif")
    assert not gui.viewer.layers["Amplitude"].data.any()
    gui.click(gui.panel.frames.next_button)
    assert gui.viewer.layers["Amplitude"].data.any()
    assert not gui.notice

    gui.step("Objects")
    gui.type_range(gui.panel.objects_step.range, 250, 100)
    gui.click(gui.panel.objects_step.detect_frame_button)
    refused(gui, "reversed")
    gui.type_range(gui.panel.objects_step.range, 100, 250)
    gui.click(gui.panel.objects_step.detect_frame_button)

    gui.step("Classify")
    gui.click(gui.panel.classify_step.train_button)
    refused(gui, "label")
    gui.click(gui.panel.classify_step.scope_buttons["frame"])
    refused(gui, "No model")


def test_a_layer_opens_with_a_saved_instrument(gui, simulated, optics, monkeypatch):
    load = gui.panel.load_step
    gui.step("Label")
    assert "Detect" in gui.panel.label_step.hint.text()
    gui.step("Load")
    gui.type_optics(optics)
    monkeypatch.setattr("qtpy.QtWidgets.QInputDialog.getText", lambda *_: ("Bench", True))
    gui.click(load.optics.save_button)
    assert saved_instruments() == {"Bench": (optics, None)}
    gui.type(load.optics.fields["pixel_um"], 3)
    assert "typed" in load.optics.origin_label.text()
    QTest.keyClick(load.optics.instruments, Qt.Key.Key_Down)
    assert "Bench" in load.optics.origin_label.text()

    gui.viewer.add_image(simulated.frames, name="camera")
    load.layer_menu.aboutToShow.emit()
    load.layer_menu.actions()[0].trigger()
    gui.settle()
    gui.click(load.open_button)
    assert gui.state.run.recording.settings.optics == optics
    gui.viewer.dims.set_current_step(0, 2)
    gui.click(gui.panel.depth_step.kind_buttons["hologram"])
    np.testing.assert_array_equal(gui.viewer.layers["Hologram"].data, simulated.frames[2])
    gui.press("PgUp")
    assert (gui.state.frame_index, gui.viewer.dims.current_step[0]) == (1, 1)


def test_a_project_whose_frames_have_gone_can_still_be_labelled(gui, project_folder, frames_folder):
    shutil.rmtree(frames_folder)
    gui.drop(project_folder)
    refused(gui, "missing")
    assert "Find moved frames…" in gui.note_lines[-1].buttons
    assert gui.panel.label_step.crop.amplitude.image is not None
    gui.press("4")
    assert gui.state.project.objects.label.dropna().tolist() == ["8TRC"]


def test_every_step_fits_a_small_screen(detected):
    detected.session.jobs.say("A notice of two lines. " * 4)
    for title in ("Load", "Depth", "Objects", "Label", "Classify"):
        detected.step(title)
        area = detected.panel.tabs.currentWidget()
        assert area.verticalScrollBar().maximum() == 0, title
        assert area.widget().width() <= area.viewport().width(), title
    assert detected.window.width() <= 1366
    assert detected.window.height() <= 700
