"""Notes and errors: where they show, when they go, and what their buttons do."""

import ast
import threading
from pathlib import Path

import numpy as np
import tifffile
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication

import napari_holo3d
from napari_holo3d import Project, open_frames
from napari_holo3d.errors import InputError, Note
from napari_holo3d.gui.messages import Messages
from napari_holo3d.gui.widgets.class_editor import ClassEditor
from napari_holo3d.gui.widgets.notes.remedies import REMEDIES
from napari_holo3d.specs import RunSettings
from napari_holo3d.wording import with_names
from napari_holo3d.workflows.recordings.recording import Recording
from napari_holo3d.workflows.recordings.runs import attach_run


def marked(gui):
    tabs = gui.panel.tabs
    return [tabs.tabText(n) for n in range(tabs.count()) if not tabs.tabIcon(n).isNull()]


def test_every_action_that_a_note_names_has_a_button():
    sources = Path(napari_holo3d.__file__).parent.rglob("*.py")
    named = {
        keyword.value.value
        for source in sources
        for node in ast.walk(ast.parse(source.read_bytes()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("Note", "InputError")
        for keyword in node.keywords
        if isinstance(keyword.value, ast.Constant)
    }
    assert "random_sample" in named
    assert named <= REMEDIES.keys()


def test_a_note_keeps_its_remedies_under_its_samples_name():
    (note,) = with_names({"a": [Note("Too few.", "sample", action="label")], "b": []})
    assert (note, note.settings, note.action) == ("a: Too few.", ("sample",), "label")


def test_a_failed_job_stays_known_while_the_user_works_in_another_step():
    messages = Messages()
    messages.show_step("Label")
    with messages.from_job_of("Classify"):
        messages.say(["Training failed."], is_error=True)
    messages.say(["Nothing is selected."], is_error=True)
    messages.say(["Undid a label."])
    assert [each.text for each in messages.all] == ["Training failed.", "Undid a label."]
    messages.show_step("Classify")
    messages.say([])
    assert [each.text for each in messages.all] == ["Undid a label."]


def test_notes_wait_in_their_step_whole_and_errors_show_in_all(detected, project_folder):
    gui, jobs, gate = detected, detected.session.jobs, threading.Event()
    notes = [f"<b>{n}</b> " + "is a long note that has to wrap. " * 3 for n in range(6)]
    gui.step("Classify")
    jobs.start("Working", lambda _: gate.wait(10), lambda _: jobs.say(*notes))
    gui.panel.go_to(gui.panel.depth_step)
    gate.set()
    gui.settle()
    assert (gui.notice, marked(gui)) == ("", ["Classify"])

    jobs.report(InputError("That is wrong."))
    gui.step("Classify")
    assert [line.label.text() for line in gui.note_lines] == [*notes, "That is wrong."]
    assert not marked(gui)
    gui.wait_until(lambda: not gui.note_lines[5].visibleRegion().isEmpty(), 10)
    for line in gui.note_lines:
        assert line.label.textFormat() == Qt.TextFormat.PlainText
        assert line.label.height() >= line.label.heightForWidth(line.label.width())
    assert gui.window.height() <= 700

    gui.click(gui.note_lines[0].cross)
    gui.click(gui.note_lines[-1].cross)
    assert gui.notice == " ".join(notes[1:])
    gui.step("Depth")
    gui.drop(project_folder)
    assert not jobs.messages.all


def test_a_counts_notes_lead_to_their_remedies_and_go_with_the_count(detected):
    gui, step = detected, detected.panel.results_step
    gui.step("Results")
    gui.click(step.count_button)
    gui.take_remedy("Give the volume")
    assert step.amount.native.hasFocus()
    gui.take_remedy("Classify")
    assert "No model is chosen" in gui.notice
    gui.session.learning.choose("starter")
    gui.settle()
    gui.step("Results")
    gui.take_remedy("Classify")
    assert gui.state.project.objects.prediction.notna().all()
    gui.step("Results")
    assert not gui.notice
    gui.click(step.count_button)
    gui.take_remedy("Draw a random sample")
    assert gui.panel.label_step.isVisible()
    assert gui.state.selection == gui.session.labelling.drawn[:1] != []


def test_the_other_remedies(detected, frames_folder, monkeypatch):
    gui, load = detected, detected.panel.load_step

    def take(name):
        gui.session.jobs.say(Note("A note.", name))
        gui.take_remedy(REMEDIES[name].text)
        assert not gui.session.jobs.notice.is_error, gui.notice

    take("widen_range")
    assert gui.state.range_um == (50, 325)
    take("sample")
    assert (load.isVisible(), load.background.sample) == (True, "still")
    take("background_level")
    assert load.level.hasFocus()
    take("sensitivity")
    assert gui.panel.objects_step.limits.fields["sensitivity"].native.hasFocus()
    gui.session.gallery.ask(file="no such file")
    take("show_unfamiliar")
    query = gui.session.gallery.query
    assert (query.flag, query.file, query.picked) == ("Unfamiliar", "", None)
    assert gui.panel.show_gallery().lists["flag"].currentText() == "Unfamiliar"

    moved = frames_folder.rename(frames_folder.with_name("archive"))
    monkeypatch.setattr(
        "napari_holo3d.gui.widgets.steps.load.getexistingdirectory", lambda *_: str(moved)
    )
    take("relink")
    assert gui.state.project.runs.frames(1).path[0].parent == moved
    take("edit_classes")
    (editor,) = (w for w in QApplication.topLevelWidgets() if isinstance(w, ClassEditor))
    assert editor.isVisible()
    editor.close()


def test_accepting_offers_learning_only_while_it_is_off(detected):
    gui = detected
    gui.step("Label")
    gui.press("Y")
    assert "learn as you label" in gui.notice
    gui.take_remedy("Learn as I label")
    gui.press("Y")
    assert "label objects of two classes" in gui.notice
    assert "learn as you label" not in gui.notice
    gui.press("1")
    assert not gui.notice


def test_training_starts_from_a_model_only_while_there_is_one(detected, tmp_path):
    gui, box = detected, detected.panel.classify_step.from_model
    gui.step("Classify")
    assert not box.isEnabled()
    gui.session.learning.choose("starter")
    gui.settle()
    gui.click(box)
    assert box.isChecked()
    Project.open_or_create(tmp_path / "other").close()
    gui.drop(tmp_path / "other")
    assert (box.isChecked(), box.isEnabled()) == (False, False)
    assert gui.panel.classify_step.architecture.isEnabled()


def test_the_slider_grows_as_another_program_adds_frames(
    detected, simulated, frames_folder, project_folder, optics
):
    gui, state = detected, detected.state
    state.show_frame(1)
    state.select(selection := state.objects.object_id[:1].tolist())
    for index in (3, 4):
        frame = np.roll(simulated.frames[0], index, axis=0)
        tifffile.imwrite(frames_folder / f"frame_{index}.tif", frame)
    with Project.open(project_folder) as other:
        attach_run(other, Recording(open_frames(frames_folder), RunSettings(optics)))
    gui.wait_until(lambda: gui.panel.frames.slider.maximum() == 4, 20)
    gui.settle()
    assert (state.frame_index, state.selection) == (1, selection)
    gui.drag_slider(gui.panel.frames.slider, 1)
    gui.wait_until(lambda: gui.session.depth.plane is not None)
    assert state.frame_index == 4
    assert not gui.notice
