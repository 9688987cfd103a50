"""The main job from end to end, on the simulated sample run."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile

from napari_holo3d.analysis.accuracy import Accuracy
from napari_holo3d.data.exchange.instruments import write_optics
from napari_holo3d.data.exchange.tables import write_csv
from napari_holo3d.data.files import writing_folder
from napari_holo3d.data.frames import open_frames
from napari_holo3d.data.store.project import Project
from napari_holo3d.progress import Progress, silent
from napari_holo3d.simulation.sample import SampleRun, sample_run
from napari_holo3d.specs import RunSettings
from napari_holo3d.workflows.classification.prediction import classify_objects
from napari_holo3d.workflows.classification.training import train_project
from napari_holo3d.workflows.counting.views import Views
from napari_holo3d.workflows.detection.run_search import detect_run
from napari_holo3d.workflows.export import export_csv
from napari_holo3d.workflows.recordings.recording import Recording
from napari_holo3d.workflows.recordings.runs import attach_run

FRAMES_FOLDER = "frames"

_LABELLED_SHARE = 0.6
_MATCH_UM = 10.0


@dataclass(frozen=True)
class DemoSummary:
    """What the demo found in the simulated run. It prints as a short report.

    Attributes
    ----------
    frames, simulated, detected : int
        The frames, the objects that they hold, and the objects that were found.
    counts : DataFrame
        A row a class: `labelled`, and of the rest `predicted` and `true`.
    accuracy : Accuracy
        On the objects that are new to the model.
    """

    frames: int
    simulated: int
    detected: int
    counts: pd.DataFrame
    accuracy: Accuracy

    def __str__(self) -> str:
        labelled, rest = self.counts.labelled.sum(), self.counts.predicted.sum()
        return (
            f"Detected {self.detected} objects in {self.frames} simulated frames, which hold "
            f"{self.simulated}.\n"
            f"Labelled {labelled} from the simulator's truth, in place of a person, and trained "
            f"fast3d on them,\nstarting from the starter model, which is trained on simulation.\n"
            f"Classified the other {rest}:\n\n{self.counts.to_string()}\n\n"
            f"Accuracy on simulated objects that are new to the model: {self.accuracy}."
        )


def write_sample_run(folder: Path, overwrite: bool = False) -> SampleRun:
    """Write the simulated frames, with `optics.toml` and the simulator's `truth.csv`."""
    sample = sample_run()
    with writing_folder(folder, overwrite) as partial:
        (partial / FRAMES_FOLDER).mkdir()
        for number, frame in enumerate(sample.frames):
            tifffile.imwrite(partial / FRAMES_FOLDER / f"simulated_{number}.tif", frame)
        write_optics(partial / "optics.toml", sample.optics)
        write_csv(sample.truth, partial / "truth.csv")
    return sample


def run_demo(folder: Path, overwrite: bool = False, progress: Progress = silent) -> DemoSummary:
    """Detect, label, train, classify and export the simulated sample run.

    Parameters
    ----------
    folder : Path
        Becomes a project with its own frames.
    overwrite : bool, default False
        Whether to replace what is there.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.

    Returns
    -------
    DemoSummary
        What was found, beside the simulation's truth.

    Raises
    ------
    InputError
        If the folder holds files that may not be replaced.

    Examples
    --------
    `print(run_demo(Path("demo")))` does the whole job. It refuses a folder that is in use:

    >>> run_demo(Path("run"))
    Traceback (most recent call last):
    napari_holo3d.errors.InputError: ...
    """
    with writing_folder(folder, overwrite) as partial, tempfile.TemporaryDirectory() as scratch:
        # The model's description quotes this name.
        made = Path(scratch) / "the simulated sample run"
        summary = _analyse_sample(made, progress)
        shutil.copytree(made, partial, dirs_exist_ok=True)
    return summary


def _analyse_sample(folder: Path, progress: Progress) -> DemoSummary:
    progress(0, 1, "Simulating the sample run")
    sample = write_sample_run(folder)
    recording = Recording(open_frames(folder / FRAMES_FOLDER), RunSettings(sample.optics), progress)
    with Project.open_or_create(folder) as project:
        detect_run(attach_run(project, recording), sample.z_range_um, progress=progress)
        truth = _true_labels(project.objects, sample)
        labels = truth.dropna().groupby(truth).sample(frac=_LABELLED_SHARE, random_state=0)
        for label, objects in labels.groupby(labels):
            project.set_label(objects.index, label)

        model_path = folder / "model.safetensors"
        model = train_project(project, progress=progress).model
        model = model.saved_as(model_path)
        rest = truth.drop(labels.index)
        classify_objects(project, model, rest.index, progress)
        export_csv(project, folder / "objects.csv")

        predicted = project.select(rest.index).set_index("object_id").prediction
        names = [each.name for each in project.classes]
        views = Views.of(project)
        new = views.one_each(rest.index[~views.seen_by(model.trained_on)[rest.index]])
    columns = {"labelled": labels, "predicted": predicted, "true": rest}
    counts = pd.DataFrame(
        {name: each.value_counts().reindex(names, fill_value=0) for name, each in columns.items()}
    )
    accuracy = Accuracy(int(predicted[new].eq(rest[new]).sum()), len(new))
    return DemoSummary(
        len(sample.frames), len(sample.truth), len(truth), counts.rename_axis(None), accuracy
    )


def _true_labels(objects: pd.DataFrame, sample: SampleRun) -> pd.Series:
    """By object id. A false detection has none, so whatever is predicted for it counts as wrong."""
    pairs = objects[["object_id", "frame", "y_px", "x_px"]].merge(
        sample.truth, on="frame", suffixes=("", "_true")
    )
    pairs["apart_px"] = np.hypot(pairs.y_px - pairs.y_px_true, pairs.x_px - pairs.x_px_true)
    close = pairs[pairs.apart_px * sample.optics.pixel_um <= _MATCH_UM]
    nearest = close.sort_values("apart_px").drop_duplicates("object_id")
    return nearest.set_index("object_id").label.reindex(objects.object_id)
