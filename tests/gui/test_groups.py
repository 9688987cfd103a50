from pathlib import Path

import pytest
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

from gui.driver import LEFT, NONE
from napari_holo3d import Project, workflows
from napari_holo3d.data.exchange.labelled_crops import LabelledCrop
from napari_holo3d.learn import grouping
from napari_holo3d.simulation.crops import simulate_crops


@pytest.fixture
def unlabelled(gui, optics, tmp_path, monkeypatch):
    monkeypatch.setattr(grouping, "GROUP_SIZE", 6)
    made = simulate_crops(optics, 20, 0, kinds=["bead", "fibre"])
    crops = [LabelledCrop(crop.copy, crop.shape, "debris", Path()) for crop, _ in made]
    with Project.open_or_create(tmp_path / "crops") as project:
        workflows.import_crops(project, crops, optics)
        project.set_label(project.object_ids(), None)
    gui.drop(tmp_path / "crops")
    return gui


def click(panel, place, button=LEFT):
    index = panel.grid.shape.index(*divmod(place, panel.grid.shape.columns))
    panel.grid.scrollTo(index)
    QTest.mouseClick(panel.grid.viewport(), button, NONE, panel.grid.visualRect(index).center())


def test_groups_come_first_and_each_takes_one_key_and_one_undo(unlabelled):
    gui, gallery, project = unlabelled, unlabelled.session.gallery, unlabelled.state.project
    panel = gui.panel.show_gallery()
    gui.settle()
    first = gallery.ids.tolist()
    assert panel.lists["order"].currentText() == "In groups"
    assert (len(first), set(gui.state.selection)) == (6, set(first))
    for place in 1, 2, 2:
        click(panel, place)
    click(panel, 4, Qt.MouseButton.RightButton)
    kept = {first[0], first[2], first[3]}
    assert "labels 3 of these 6" in panel.hint.text()
    gui.press("1")
    assert gui.state.selection == []
    gui.settle()
    assert set(project.labels.sure().object_id) == kept
    assert len(gallery.ids) == 6
    assert kept.isdisjoint(gallery.ids)

    gui.press("Ctrl+Z")
    gui.settle()
    assert project.labels.sure().empty
    assert (gallery.ids.tolist(), set(gui.state.selection)) == (first, kept)
    gui.press("2")
    gui.settle()
    skipped = set(gallery.ids)
    gui.click(panel.skip_button)
    assert skipped.isdisjoint(gallery.ids)
    gui.press("3")
    gui.settle()
    for _ in range(2):
        gui.press("3")
        gui.settle()
    assert len(project.labels.sure()) == 20
    assert project.labels.judged_or_drawn().random_rank.isna().all()
    assert "no group" in panel.hint.text()


def test_a_dispute_is_listed_with_its_flag_and_leaves_no_group_selected(unlabelled):
    gui, gallery, project = unlabelled, unlabelled.session.gallery, unlabelled.state.project
    panel = gui.panel.show_gallery()
    gui.settle()
    disputed, unsure = project.object_ids()[:2]
    project.labels.edit("merge", {disputed: {"label": "SP", "rival_label": "4TRC", "unsure": True}})
    project.labels.set_unsure(unsure)
    gallery.ask(flag="Disputed")
    gui.settle()
    assert (gallery.ids.tolist(), gui.state.selection) == ([disputed], [])
    assert panel.lists["flag"].isVisible()
    assert panel.lists["flag"].currentText() == "Disputed"
    gui.choose(panel.lists["order"], "In groups")
    assert len(gui.state.selection) == 6
    assert {disputed, unsure}.isdisjoint(gallery.ids)
    panel.parent().hide()
    assert gui.state.selection == []
