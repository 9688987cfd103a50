import pytest
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

from gui.driver import LEFT, NONE, SHIFT
from napari_holo3d.gui.keys import KEYS, key_help
from napari_holo3d.gui.widgets.class_editor import ClassEditor
from napari_holo3d.workflows.counting.random_sample import RandomSample
from napari_holo3d.workflows.counting.views import Views


def labels(gui):
    return gui.state.project.objects.label.fillna("").tolist()


def middle(plane):
    first = len(plane) // 2 - 16
    return plane[first : first + 32, first : first + 32]


def test_one_key_each_to_label_doubt_skip_go_back_and_nudge(detected):
    gui, ids = detected, detected.state.project.object_ids()
    gui.step("Label")
    for key in "2UN7":
        gui.press(key)
    assert labels(gui)[:4] == ["2TRC", "", "", "debris"]
    assert gui.state.project.objects.unsure[:3].tolist() == [False, True, False]
    gui.press("B")
    gui.press("B")
    assert gui.state.selection == [ids[2]]
    gui.settle()
    z_um, before = gui.state.current.z_um, gui.session.editing.crop[0]
    gui.session.editing.look(1)
    gui.settle()
    farther = gui.session.editing.crop[0]
    gui.session.editing.look(-1)
    gui.press(".")
    gui.settle()
    assert gui.state.current.manual_z_um == pytest.approx(z_um + gui.session.editing.focal_step_um)
    # A crop fits its outline, which is drawn again, so the two may differ in size.
    now, expected = (middle(plane) for plane in (gui.session.editing.crop[0], farther))
    assert abs(now - expected).mean() < abs(now - middle(before)).mean() / 2
    gui.press("Y")
    assert "no prediction" in gui.notice
    assert all(key.description in key_help() for key in KEYS.values())


def test_the_model_learns_meanwhile_and_a_key_accepts_its_guess(detected):
    gui = detected
    gui.step("Label")
    gui.click(gui.panel.label_step.learn)
    assert "trained on simulation" in gui.notice
    for key in "1616161616":
        if gui.session.labelling.advice.guesses.empty:
            gui.press(key)
            gui.settle()
    (shown,) = gui.state.selection
    guess = gui.session.labelling.advice.guesses.prediction[shown]
    assert f"predicted {guess}" in gui.panel.label_step.crop.caption.text()
    assert gui.state.project.select([shown]).label.isna().all()
    gui.press("Y")
    assert gui.state.project.select([shown]).label.tolist() == [guess]
    gui.state.project.class_list.rename(guess, "renamed")
    gui.state.refresh()
    gui.settle()
    assert "renamed" in set(gui.session.labelling.advice.guesses.prediction)


def test_the_gallery_filters_sorts_labels_many_and_shares_the_selection(detected):
    gui, gallery = detected, detected.session.gallery
    panel = gui.panel.show_gallery()
    gui.wait_until(lambda: len(gallery.ids) and gallery.cell(gallery.ids[0]))

    def click(place, modifier=NONE):
        cell = panel.grid.visualRect(
            panel.grid.shape.index(*divmod(place, panel.grid.shape.columns))
        )
        QTest.mouseClick(panel.grid.viewport(), LEFT, modifier, cell.center())

    def choose(name, text):
        box = panel.lists[name]
        box.activated.emit(box.findText(text))
        gui.settle()

    choose("order", "Largest first")
    by_size = gui.state.project.objects.sort_values(
        "diameter_um", ascending=False
    ).object_id.tolist()
    assert gallery.ids.tolist() == by_size
    click(1)
    assert gui.points.features.object_id[list(gui.points.selected_data)].tolist() == [by_size[1]]
    click(3, SHIFT)
    gui.press("5")
    assert gui.state.selection == [by_size[4]]
    assert gui.state.project.labels.sure().label.tolist() == ["16TRC"] * 3
    choose("label", "Label 16TRC")
    assert gallery.ids.tolist() == by_size[1:4]
    QTest.keyClick(panel.grid, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    assert set(gui.state.selection) == set(by_size[1:4])
    other = gui.state.objects.iloc[-1]
    gui.state.select([])
    gui.click_canvas(other.y_px, other.x_px)
    assert panel.grid.selection == {other.object_id}
    count = gui.state.object_count
    click(0)
    click(2, SHIFT)
    QTest.keyClick(panel.grid, Qt.Key.Key_Delete)
    assert gui.state.object_count == count - 3
    choose("order", "Doubtful labels first")
    assert "Learn as I label" in gui.notice


def test_a_random_sample_is_shown_in_turn_and_a_skipped_object_comes_back(detected):
    gui, project = detected, detected.state.project
    gui.step("Label")
    gui.press("1")
    gui.click(gui.panel.label_step.sample_button)
    drawn = gui.session.labelling.drawn
    assert (gui.state.selection, len(drawn)) == (drawn[:1], gui.state.object_count - 1)
    for key in "N" + "2" * (len(drawn) - 1):
        gui.press(key)
    assert gui.state.selection == drawn[:1]
    assert "Stop (1)" in gui.panel.label_step.sample_button.text()
    gui.press("2")
    assert "sample is labelled" in gui.notice
    assert RandomSample.of(project, Views.of(project)).labelled == drawn


def test_classes_are_added_and_renamed_in_the_editor(detected):
    gui = detected
    gui.step("Label")
    gui.press("6")
    gui.click(gui.panel.label_step.classes_button)
    editor = gui.panel.findChild(ClassEditor)
    gui.type(editor.names[5], "<b>speck</b>")
    gui.type(editor.new_name, "fibre")
    assert list(gui.panel.label_step.classes.buttons)[5:] == ["<b>speck</b>", "debris", "fibre"]
    assert labels(gui)[0] == "<b>speck</b>"
    editor.close()
