"""A colleague's project is merged, and the dispute is decided, by clicks and keys."""

import shutil

from napari_holo3d import Project
from napari_holo3d.gui.widgets.results.agreement import AgreementWindow


def test_a_merge_shows_the_agreement_and_leads_to_the_disputes(
    gui, project_folder, tmp_path, monkeypatch
):
    other = shutil.copytree(project_folder, tmp_path / "<b>Ben")
    for folder, labels in ((project_folder, "1TRC 2TRC SP"), (other, "1TRC 4TRC SP SP")):
        with Project.open(folder) as project:
            project.labels.set(dict(zip(ids := project.object_ids(), labels.split(), strict=False)))
    gui.drop(project_folder)
    gui.step("Load")
    chooser = "napari_holo3d.gui.widgets.steps.load.getexistingdirectory"
    monkeypatch.setattr(chooser, lambda *_: str(other))
    gui.click(gui.panel.load_step.merge_button)
    assert "unsure until decided: 1" in gui.notice
    window = gui.panel.findChild(AgreementWindow)
    (table,) = window.tables
    assert [table.item(1, column).text() for column in range(4)] == ["0", "0", "1", "0"]
    gui.click(window.disputes_button)
    assert gui.session.gallery.ids.tolist() == [ids[1]]
    gui.window.activateWindow()
    gui.wait_until(gui.window.isActiveWindow)
    gui.session.gallery.select([0])
    gui.press("3")
    gui.settle()
    assert gui.state.project.merges.dispute_count() == 0
    assert gui.state.project.select(ids[:4]).label.tolist() == ["1TRC", "4TRC", "SP", "SP"]
