"""From a folder of folders and a sheet to the report, on simulated discs."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from qtpy.QtCore import QPoint, Qt
from qtpy.QtGui import QKeySequence
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from discs import OPTICS, SHAPE, Z_RANGE_UM, hologram, write_frames
from gui.driver import LEFT, NONE
from napari_holo3d.specs import RunSettings

PLACES = [(50, 50), (140, 200), (50, 200), (140, 50)]
# The discs in each folder's frame, and its dilution.
FOLDERS = {"dim_0": (2, 1), "dim_1": (2, 2), "lit_0": (1, 1), "lit_1": (4, 2)}
FRAME_ML = np.prod(SHAPE) * 0.25 * 80e-12
WINDOW = "napari_holo3d.gui.widgets.sample_window"


@pytest.fixture
def experiment(tmp_path):
    (folder := tmp_path / "growth").mkdir()
    for seed, (name, (discs, _)) in enumerate(FOLDERS.items()):
        write_frames(folder / name, [hologram(PLACES[:discs], seed)])
    return folder


@pytest.fixture
def opened(gui, experiment):
    gui.session.loading.choose_paths([experiment], RunSettings(OPTICS), Z_RANGE_UM)
    gui.settle()
    return gui


def open_table(gui, step):
    gui.click(step.samples_button)
    assert QTest.qWaitForWindowActive(gui.panel.sample_window)
    return gui.panel.sample_window


def click_cell(gui, line, heading):
    table = gui.panel.sample_window.table
    item = table.item(line, gui.session.samples.headings.index(heading))
    table.scrollToItem(item)
    QTest.mouseClick(table.viewport(), LEFT, NONE, table.visualItemRect(item).center())
    return table


def type_cell(gui, line, heading, text):
    QTest.keyClick(click_cell(gui, line, heading), text[0])
    QTest.keyClicks(editor := QApplication.focusWidget(), text[1:])
    QTest.keyClick(editor, Qt.Key.Key_Return)
    gui.settle()


def paste(gui, line, heading, text):
    QApplication.clipboard().setText(text)
    QTest.keySequence(click_cell(gui, line, heading), QKeySequence(QKeySequence.StandardKey.Paste))
    gui.settle()


def stored(gui, name):
    return [getattr(each, name) for each in gui.state.project.samples.all()]


def cells(table):
    return {
        table.verticalHeaderItem(line).text(): [
            table.item(line, column).text() for column in range(table.columnCount())
        ]
        for line in range(table.rowCount())
    }


def click_chart(gui, canvas, x, y):
    """Click at a place in the chart's own units."""
    drawing = canvas.drawing
    across, up = drawing.chart.figure.axes[0].transData.transform((x, y))
    place = np.array([across, len(drawing.pixels) - up]) / drawing.ratio
    QTest.mouseClick(canvas, LEFT, NONE, QPoint(*map(round, place)))
    gui.settle()


def test_from_folders_and_a_sheet_to_the_report(gui, experiment, tmp_path, monkeypatch):
    load, objects, results = gui.panel.load_step, gui.panel.objects_step, gui.panel.results_step
    gui.drop(experiment)
    gui.type_optics(OPTICS)
    gui.click(load.open_button, settle=False)
    gui.wait_until(lambda: gui.state.run)
    project = gui.state.project
    assert (project.folder, stored(gui, "name")) == (tmp_path / "growth-holo3d", list(FOLDERS))
    gui.state.set_range(*Z_RANGE_UM)
    gui.step("Objects")
    gui.click(objects.detect_samples_button, settle=False)
    gui.click(gui.panel.status.cancel_button)
    assert "Cancelled" in gui.notice
    gui.click(objects.detect_samples_button)
    assert "9 objects in 4 frames" in gui.notice
    gui.click(objects.detect_samples_button)
    assert "4 already searched" in gui.notice
    project.set_label(project.object_ids(), "2TRC")

    sheet = tmp_path / "sheet.csv"
    lines = [f"{name};{name[:3]};{name[-1]};{each[1]}" for name, each in FOLDERS.items()]
    sheet.write_text("\n".join(["Sample;treatment;day;Dilution", *lines]))
    monkeypatch.setattr(f"{WINDOW}.getopenfilename", lambda *_, **__: (str(sheet), ""))
    gui.step("Results")
    gui.click(open_table(gui, results).load_button)
    gui.panel.sample_window.close()
    gui.type(results.amount, 80)
    gui.type(results.dilution, 7)  # Every sample has its own.
    gui.click(results.count_button)

    view = results.charts
    assert [box.currentText() for box in view.lists.values()] == [
        *("All samples", "Cells/mL", "Growth")
    ]
    totals = {
        name: float(row[1].split()[0].replace(",", ""))
        for name, row in cells(results.table).items()
    }
    expected = {
        name: 2 * discs * dilution / FRAME_ML for name, (discs, dilution) in FOLDERS.items()
    }
    assert totals == pytest.approx(expected, rel=0.1)
    doubling = {name: float(row[1].split()[0]) for name, row in cells(results.growth_table).items()}
    assert doubling == pytest.approx({"dim": 1, "lit": 1 / 3}, rel=0.1)

    area = gui.panel.tabs.currentWidget()
    assert area.widget().width() <= area.viewport().width()
    assert results.table.horizontalScrollBar().maximum() == 0

    gallery, table = gui.session.gallery, project.objects
    click_chart(gui, view.canvas, 1, totals["lit_1"])
    assert set(gallery.ids) == set(table.object_id[table["sample"] == "lit_1"])
    dock = gui.viewer.window.dock_widgets["Gallery"]
    assert "lit_1" in dock.about.text()
    gui.choose(view.lists["sample"], "dim_1")
    assert view.lists["title"].currentText() == "Concentrations"
    assert cells(results.table)["2TRC"][0] == "2"
    click_chart(gui, view.canvas, list(cells(results.table)).index("2TRC"), totals["dim_1"] / 2)
    assert set(gallery.ids) == set(table.object_id[table["sample"] == "dim_1"])
    gui.click(dock.clear_button)
    assert (len(gallery.ids), dock.clear_button.isVisible()) == (9, False)

    monkeypatch.setattr(
        "napari_holo3d.gui.widgets.results.charts.getsavefilename",
        lambda *_: (str(tmp_path / "figure.svg"), ""),
    )
    gui.click(view.save_button)
    assert set(pd.read_csv(tmp_path / "figure.csv")["sample"]) == {"dim_1"}
    assert "<svg" in (tmp_path / "figure.svg").read_text()
    monkeypatch.setattr(
        "napari_holo3d.gui.widgets.steps.results.getexistingdirectory", lambda *_: tmp_path
    )
    gui.click(results.report_button)
    assert "lit_1" in (tmp_path / "report" / "report.html").read_text()

    open_table(gui, results)
    type_cell(gui, 0, "dilution", "3")
    assert (gui.session.results.counts, results.table.rowCount()) == (None, 0)


def test_the_table_of_samples(opened, tmp_path, monkeypatch):
    gui = opened
    gui.step("Load")
    window = open_table(gui, gui.panel.load_step)
    type_cell(gui, 0, "dilution", "ten")
    type_cell(gui, 1, "dilution", "5")
    assert "dim_0" in window.notice.text()
    assert "ten" in window.notice.text()
    assert (window.table.item(1, 2).text(), stored(gui, "dilution")) == ("5", [None] * 4)
    type_cell(gui, 0, "dilution", "5")
    assert stored(gui, "dilution") == [5, 5, None, None]

    paste(gui, 2, "dilution", "2\t80\r\n4\t\r\n")
    assert stored(gui, "dilution") == [5, 5, 2, 4]
    assert stored(gui, "chamber_depth_um") == [None, None, 80, None]
    paste(gui, 3, "dilution", "1\n1\n")
    assert "below the last" in window.notice.text()
    paste(gui, 0, "sample", "dilution\tsample\n9\tlit_1\n")
    assert stored(gui, "dilution") == [5, 5, 2, 9]

    for name in ("dilutoin", "<b>light"):
        monkeypatch.setattr("qtpy.QtWidgets.QInputDialog.getText", lambda *_, n=name: (n, True))
        gui.click(window.factor_button)
    assert gui.session.samples.headings[-2:] == ["water_depth_m", "<b>light"]
    type_cell(gui, 0, "<b>light", "=1+1")
    type_cell(gui, 1, "sample", "dim_0")
    assert stored(gui, "folders")[0] == ("dim_0", "dim_1")
    type_cell(gui, 2, "sample", "lit_0")
    assert "differ in `dilution`" in window.notice.text()
    gui.click(window.revert_button)
    assert window.table.item(2, 0).text() == "lit_1"

    monkeypatch.setattr(f"{WINDOW}.getsavefilename", lambda *_: (str(tmp_path / "out.csv"), ""))
    gui.click(window.save_button)
    assert pd.read_csv(tmp_path / "out.csv")["<b>light"][0] == "'=1+1"
    click_cell(gui, 0, "sample")
    gui.click(window.split_button)
    assert stored(gui, "name") == list(FOLDERS)


def test_an_experiment_is_found_again_and_each_run_keeps_its_optics(opened, experiment):
    gui, load = opened, opened.panel.load_step

    def pixels_um():
        return [each.settings.optics.pixel_um for each in gui.state.project.runs.all()]

    gui.step("Load")
    gui.choose(load.runs, "dim_1")
    assert (gui.state.run.run_id, tuple(gui.state.range_um)) == (2, Z_RANGE_UM)
    gui.step("Load")
    gui.type_optics(replace(OPTICS, pixel_um=0.6))
    gui.click(load.open_button)
    write_frames(experiment / "lit_2", [hologram(PLACES, 9)])
    gui.drop(experiment)
    assert pixels_um() == [0.5, 0.6, 0.5, 0.5, 0.5]
    gui.step("Load")
    gui.type_optics(replace(OPTICS, pixel_um=0.4))
    gui.click(load.share_button)
    assert pixels_um() == [0.4] * 5
