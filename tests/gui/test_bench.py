import threading

from napari_holo3d.gui.session import checking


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
