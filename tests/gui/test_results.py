import pytest

from napari_holo3d.specs import Sampling


def test_track_count_and_report(detected, tmp_path):
    gui, step = detected, detected.panel.results_step
    gui.state.project.set_label(gui.state.project.object_ids(), "2TRC")
    gui.step("Results")
    gui.click(step.track_button)
    assert len(gui.viewer.layers["Tracks"].data) == gui.state.object_count
    gui.viewer.dims.set_current_step(0, 2)
    assert gui.state.frame_index == 2

    gui.type(step.amount.native, "150")
    gui.click(step.count_button)
    assert step.charts.lists["measure"].currentText() == "Cells/mL"
    gui.choose(step.charts.lists["measure"], "Objects/mL")
    gui.click(gui.panel.frames.previous_button)  # Turning frames changes no count.
    total = step.table.rowCount() - 1
    expected = gui.state.object_count / (3 * 384 * 448 * 0.25 * 150e-12)
    assert float(step.table.item(total, 1).text().split()[0].replace(",", "")) == pytest.approx(
        expected, rel=0.005
    )
    gui.session.results.count(Sampling(150), tmp_path)
    gui.settle()
    assert (tmp_path / "report" / "report.html").exists()
    gui.type(step.dilution.native, "10")
    assert not step.table.rowCount()
