"""Make the pictures in docs/images from the real viewer, on the simulated sample run.

The pictures of the Results step and of the samples are of a simulated growth experiment.

With no display: xvfb-run -a -s "-screen 0 1366x768x24" .venv/bin/python scripts/screenshots.py
"""

import os
import tempfile
import time
from pathlib import Path

from napari_holo3d.gui.launch import dock_panel  # isort: skip (it loads torch before Qt)

import napari
import numpy as np
from PIL import Image, ImageQt
from qtpy.QtWidgets import QApplication

from napari_holo3d.specs import Optics, RunSettings
from napari_holo3d.workflows.studies.demo import FRAMES_FOLDER, write_sample_run
from napari_holo3d.workflows.studies.simulating import write_experiment

IMAGES = Path(__file__).parents[1] / "docs" / "images"
MATCH_PX = 20


def settle(session):
    for _ in range(20):  # a few more turns of the event loop, for layout and painting
        while not session.jobs.idle:
            time.sleep(0.02)
            QApplication.processEvents()
        time.sleep(0.01)
        QApplication.processEvents()
    if session.jobs.notice.is_error:
        raise SystemExit(session.jobs.notice.text)


def picture(session, widget):
    settle(session)
    return ImageQt.fromqpixmap(widget.grab()).convert("RGB")


def save(image, name):
    image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2).save(IMAGES / name, optimize=True)


def label_from_truth(project, truth, shown_frame):
    """The simulation's truth stands in for a person, who has got through a third of one frame."""
    for place, found in enumerate(project.objects.itertuples()):
        candidates = truth[truth.frame == found.frame]
        distances = np.hypot(candidates.y_px - found.y_px, candidates.x_px - found.x_px)
        if distances.min() < MATCH_PX and (found.frame != shown_frame or place % 3 == 0):
            project.set_label(found.object_id, candidates.label[distances.idxmin()])


def start():
    viewer = napari.Viewer()
    viewer.theme = "dark"
    session = dock_panel(viewer)
    (panel,) = viewer.window.dock_widgets.values()
    panel.window().setGeometry(0, 0, 1366, 700)
    return viewer, session, panel


def one_sample(folder):
    sample = write_sample_run(folder)
    viewer, session, panel = start()
    state, window = session.state, panel.window()
    session.loading.choose_paths(
        [folder / FRAMES_FOLDER], RunSettings(sample.optics), sample.z_range_um, folder
    )
    settle(session)
    session.editing.detect(all_frames=True)
    settle(session)
    frame = int(sample.truth.groupby("frame").label.nunique().idxmax())
    label_from_truth(state.project, sample.truth, frame)
    state.show_frame(frame)
    settle(session)
    session.learning.train("fast3d")
    settle(session)
    session.learning.classify("project")
    settle(session)

    unlabelled = state.objects[state.objects.label.isna()]
    cells = unlabelled.prediction.map({each.name: each.cells for each in state.classes})
    sharp_and_large = unlabelled.focus_quality * cells.clip(upper=4) * ~unlabelled.unfamiliar
    state.select([unlabelled.object_id[sharp_and_large.idxmax()]])
    session.jobs.say("")
    panel.go_to(panel.label_step)  # It widens the dock.
    steps = []
    for step in (panel.objects_step, panel.label_step, panel.classify_step):
        panel.go_to(step)
        steps.append(np.asarray(picture(session, panel)))
    save(Image.fromarray(np.hstack(steps)), "steps.png")

    panel.go_to(panel.label_step)
    viewer.reset_view(margin=0.02)
    save(picture(session, window), "viewer.png")

    panel.show_gallery()
    session.jobs.say("")
    settle(session)
    viewer.reset_view(margin=0.02)
    save(picture(session, window), "studio.png")
    session.close()
    viewer.close()


def experiment(folder):
    optics, range_um = Optics(0.65, 0.5, 1.333), (100, 300)
    write_experiment(folder, optics, 2, 0, (384, 384), range_um, per_frame=5)
    viewer, session, panel = start()
    settings = RunSettings(optics, background=(str(folder / "background.tif"),))
    session.loading.choose_paths(sorted(folder.glob("*/")), settings, range_um)
    settle(session)
    session.learning.choose("starter")
    session.editing.detect_samples()
    settle(session)
    session.learning.classify("project")
    settle(session)
    panel.show_samples()
    session.samples.load(folder / "samples.csv")
    save(picture(session, panel.sample_window), "samples.png")
    panel.sample_window.close()
    panel.go_to(panel.results_step)
    panel.results_step.count_button.click()
    settle(session)
    session.jobs.say("")
    save(picture(session, panel), "results.png")
    session.close()
    viewer.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOLO3D_CONFIG_DIR"] = scratch
        one_sample(Path(scratch) / "sample")
        experiment(Path(scratch) / "flasks")
