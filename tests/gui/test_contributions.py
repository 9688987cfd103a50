"""What the manifest offers to napari."""

import subprocess
import sys

import napari
import npe2
import pandas as pd

from napari_holo3d import Project
from napari_holo3d.gui.contributions import get_reader, write_objects
from napari_holo3d.gui.launch import launch
from napari_holo3d.specs import RunSettings


def test_the_manifest_is_valid():
    manifest = npe2.PluginManifest.from_distribution("napari-holo3d")
    manifest.validate_imports()
    assert manifest.display_name == "Holo3D"


def test_discovery_and_declining_a_folder_need_no_torch(tmp_path):
    (tmp_path / "notes.txt").touch()
    code = (
        "import sys, npe2\n"
        "reader, = npe2.PluginManifest.from_distribution('napari-holo3d').contributions.readers\n"
        "from napari_holo3d.gui.contributions import get_reader\n"
        "assert get_reader(sys.argv[1]) is None\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)


def test_the_reader_takes_holograms_and_declines_the_rest(frames_folder, tmp_path):
    (tmp_path / "table.csv").touch()
    assert get_reader(str(frames_folder)) is not None
    assert get_reader(str(tmp_path / "table.csv")) is None
    assert get_reader(str(tmp_path / "absent")) is None


def test_napari_opens_a_project_and_saves_its_table(gui, project_folder, frames_folder, tmp_path):
    # This raises if two readers claim the file.
    (ordinary,) = gui.viewer.open(frames_folder / "frame_0.tif", plugin=None)
    gui.viewer.layers.remove(ordinary)

    gui.viewer.open(project_folder / "project.holo3d", plugin=None)
    gui.settle()
    gui.step("Label")
    gui.press("6")
    gui.points.save(str(tmp_path / "objects.csv"), plugin="napari-holo3d")
    table = pd.read_csv(tmp_path / "objects.csv")
    assert table.object_id.tolist() == gui.state.project.objects.object_id.tolist()
    assert table.label.dropna().tolist() == ["SP"]


def test_the_writer_still_saves_other_points(tmp_path):
    data, attributes, _ = napari.layers.Points([[1, 2]]).as_layer_data_tuple()
    (written,) = write_objects(str(tmp_path / "points.csv"), data, attributes)
    assert pd.read_csv(written)[["axis-0", "axis-1"]].to_numpy().tolist() == [[1, 2]]


def test_the_sample_brings_its_optics(gui, simulated, monkeypatch):
    monkeypatch.setattr("napari_holo3d.simulation.sample.sample_run", lambda kind: simulated)
    (layer,) = gui.viewer.open_sample("napari-holo3d", "simulated-run")
    gui.settle()
    assert "simulated" in layer.name.lower()
    assert "simulation" in gui.panel.load_step.optics.origin_label.text()
    gui.click(gui.panel.load_step.open_button)
    assert gui.state.run.recording.settings.optics == simulated.optics
    assert gui.state.range_um == tuple(simulated.z_range_um)


def test_launch_opens_holograms_in_the_given_project(gui, frames_folder, optics, monkeypatch):
    monkeypatch.setattr(napari, "Viewer", lambda **_: gui.viewer)
    monkeypatch.setattr(napari, "run", gui.settle)
    folder = frames_folder.parent / "mine"
    launch(frames_folder, RunSettings(optics), (120, 240), folder)
    assert gui.panel.depth_step.range.far.value() == 240
    with Project.open(folder) as project:
        assert [run.frame_count for run in project.runs.all()] == [3]
