import threading
from dataclasses import replace

import pytest
from qtpy.QtWidgets import QMessageBox

from napari_holo3d.data.exchange.instruments import Instrument, save_instrument, saved_instruments
from napari_holo3d.gui.session import checking
from napari_holo3d.workflows import write_run


def open_run(gui, folder, optics, settle=True):
    gui.drop(folder)
    gui.type_optics(optics)
    gui.click(gui.panel.load_step.open_button, settle)


def test_new_holograms_get_their_range_and_check_judges_a_typed_one(
    gui, frames_folder, simulated, optics
):
    open_run(gui, frames_folder, optics)
    step, found, depths = gui.panel.depth_step, gui.state.range_um, simulated.truth.z_um
    assert 50 < found[0] < depths.min() < depths.max() < found[1] < 450
    assert not step.range_note.isVisible()

    gui.type_range(step.range, 20, 120)
    gui.click(step.check_button)
    assert "20 to 120 µm leaves out" in step.verdicts.text()
    assert gui.state.range_um == (20, 120)
    gui.click(step.use_range_button)
    assert gui.state.range_um == found
    assert "leaves out" not in step.verdicts.text()


def test_the_search_blocks_no_job_and_keeps_a_typed_range(gui, frames_folder, optics, monkeypatch):
    release, survey = threading.Event(), checking.survey

    def slow_survey(recording, _):
        release.wait(60)
        return survey(recording)

    monkeypatch.setattr(checking, "survey", slow_survey)
    open_run(gui, frames_folder, optics, settle=False)
    gui.wait_until(lambda: gui.session.checking.is_finding_range)
    gui.click(gui.panel.depth_step.autofocus_button, settle=False)
    gui.wait_until(lambda: gui.session.depth.focus)
    gui.panel.depth_step.range.far.setValue(777)
    release.set()
    gui.settle()
    assert gui.state.range_um[1] == 777


def test_beads_calibrate_the_form_and_save_asks_before_replacing(
    gui, optics, tmp_path, monkeypatch
):
    write_run(tmp_path / "beads", optics, 2, 0, (384, 384), (100, 250), 6, bead_um=10)
    save_instrument("Rig", old := Instrument(optics, 6000.0))
    form, typed = gui.panel.load_step.optics, iter(["10", "Rig", "Rig"])
    answers = iter([QMessageBox.StandardButton.No, QMessageBox.StandardButton.Yes])
    monkeypatch.setattr("qtpy.QtWidgets.QInputDialog.getText", lambda *_: (next(typed), True))
    monkeypatch.setattr(QMessageBox, "question", lambda *_: next(answers))
    gui.drop(tmp_path / "beads" / "frames.tif")
    gui.type_optics(replace(optics, pixel_um=0.35))
    gui.click(form.beads_button)
    assert form.optics().pixel_um == pytest.approx(0.5, rel=0.02)
    assert "±" in gui.notice

    gui.click(form.save_button)
    assert saved_instruments() == {"Rig": old}
    gui.click(form.save_button)
    assert saved_instruments() == {"Rig": Instrument(form.optics())}

    save_instrument("Rig", old, overwrite=True)
    form.instruments.textActivated.emit("Rig")
    assert gui.panel.load_step.geometry_form.value().beam.source_distance_um == 6000
