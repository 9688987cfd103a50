import numpy as np
import pytest

from discs import LEVEL, OPTICS, PAIR, SHAPE, Z_RANGE_UM, hologram, write_frames
from napari_holo3d import Project, open_frames
from napari_holo3d.specs import RunSettings
from napari_holo3d.workflows.detection.run_search import detect_frames


def test_live_follows_a_growing_folder_and_its_interval_narrows(start_napari, tmp_path):
    rng = np.random.default_rng(0)
    places = rng.uniform(15, np.subtract(SHAPE, 15), (40, 2, 2))
    apart = places[np.hypot(*(places[:, 0] - places[:, 1]).T) > 50]
    frames = [hologram(apart[n], n) for n in range(20)]
    folder, gui = write_frames(tmp_path / "camera", frames[:3]), start_napari()
    other = write_frames(tmp_path / "other", [hologram(PAIR, 99)])
    with Project.open_or_create(tmp_path / "project") as project:
        detect_frames(project, open_frames(other), RunSettings(OPTICS), Z_RANGE_UM)
    gui.session.loading.choose_paths([folder], RunSettings(OPTICS), Z_RANGE_UM, project.folder)
    gui.settle()
    step, live = gui.panel.results_step, gui.session.live
    gui.step("Results")
    gui.type(step.amount, 80)
    gui.click(step.live_button, settle=False)
    gui.wait_until(lambda: live.latest)
    for number in range(3, 20):
        write_frames(tmp_path / "next", [frames[number]]).joinpath("frame_0.png").rename(
            folder / f"frame_{number}.png"
        )
    gui.wait_until(lambda: len(live.latest.run.frame_ids) == 20)
    assert (gui.state.frame_index, gui.panel.frames.slider.maximum()) == (19, 19)
    assert gui.state.objects.prediction.notna().tolist() == [True, True]
    assert f"level is {LEVEL:.0f}" in step.live_view.verdicts.text()
    (_, _, first_low, first_high), (_, value, low, high) = live.history[0], live.history[-1]
    assert value == pytest.approx(2 / (np.prod(SHAPE) * 0.25 * 80e-12), rel=0.06)
    assert high - low < (first_high - first_low) / 2
    assert "40 objects in 20 frames" in step.live_view.headline.text()
    assert step.table.item(step.table.rowCount() - 1, 0).text() == "40"
    gui.click(step.live_button)
    assert not live.is_running
    assert not gui.session.jobs.notice.is_error
    assert gui.state.project.objects.prediction.notna().sum() == 40
