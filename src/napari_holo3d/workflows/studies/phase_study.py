"""The phase-only paper's study, on simulated objects, with a fair test beside it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch.nn.functional import affine_grid, grid_sample

from napari_holo3d.analysis.classifier_figures import picture_grid
from napari_holo3d.analysis.plotting import write_figures
from napari_holo3d.analysis.scores import Scores
from napari_holo3d.data.exchange.tables import write_csv
from napari_holo3d.data.files import check_output_folder
from napari_holo3d.errors import Cancelled
from napari_holo3d.learn.inputs.augmentation import Augmentation
from napari_holo3d.learn.inputs.examples import Examples
from napari_holo3d.learn.inputs.volumes import Volume
from napari_holo3d.learn.model import Model, ModelCard, load_model
from napari_holo3d.learn.training import recipe_for, train_model
from napari_holo3d.optics.arrays.device import default_device, to_tensor
from napari_holo3d.optics.geometries.phase_shift import phase_shift_field
from napari_holo3d.optics.reconstruction.refocuser import Refocuser, amplitude_and_phase
from napari_holo3d.progress import Progress, silent
from napari_holo3d.simulation import plates
from napari_holo3d.simulation.plates import CLASS_NAMES, DISTANCES_UM, SENSOR_UM, PlatePair
from napari_holo3d.workflows.classification.evaluation import Evaluation

_HOLOGRAM_PX, _IMAGE_PX, _REDUCED_IMAGE_PX = 1024, 512, 128
_ANGLES = 720
_SPLIT = (2160, 2160 + 432)
_FAIR_OBJECTS, _VARIED_OBJECTS = 400, 600
_FAST_VIEWS = 20_000


class Rotations(Examples):
    """Row `n` is field `n // 720`, turned by `n % 720` half degrees when it is needed."""

    @property
    def scattered(self) -> torch.Tensor:
        angle = (self.rows % _ANGLES).to(default_device()) * (2 * torch.pi / _ANGLES)
        cos, sin, zero = angle.cos(), angle.sin(), torch.zeros_like(angle)
        affine = torch.stack([cos, -sin, zero, sin, cos, zero], 1).view(-1, 2, 3)
        fields = self.fields.float()[self.rows // _ANGLES].to(default_device())
        return grid_sample(
            fields, affine_grid(affine, list(fields.shape), False), align_corners=False
        )


class PhaseStudy:
    """The phase-only paper's study on simulated objects, with a fair test beside it.

    Each epoch is saved in the folder, so making it again resumes it.

    Parameters
    ----------
    folder : Path
        Where the results go.
    reduced : bool, default False
        Gives the network images of 128 × 128 pixels, in place of 512 × 512.
    overwrite : bool, default False
        Go on although the folder holds something other than this same study.

    Raises
    ------
    InputError
        If the folder holds something else.

    References
    ----------
    "Deep Learning-based Multi-class Three-dimensional (3-D) Object Classification using Phase-only
    Digital Holographic Information".

    Examples
    --------
    This prepares a study. `study.run()` then trains its networks, which takes long.

    >>> study = PhaseStudy(Path("study"), reduced=True)
    >>> study.folder.is_dir()
    True
    """

    def __init__(self, folder: Path, reduced: bool = False, overwrite: bool = False) -> None:
        self.folder, self._side = folder, _REDUCED_IMAGE_PX if reduced else _IMAGE_PX
        self._work = folder / f"models-{self._side}px"
        check_output_folder(folder, overwrite or self._work.is_dir())
        self._work.mkdir(parents=True, exist_ok=True)
        self._optics = plates.optics_on(_HOLOGRAM_PX)
        self._phase_image = Volume.across(SENSOR_UM, self._side, self._optics)
        apart_um = DISTANCES_UM[1] - DISTANCES_UM[0]
        self._both_planes = replace(
            Volume.across(SENSOR_UM, 64, self._optics), planes_um=(0.0, -apart_um / 2, -apart_um)
        )

    def run(self, progress: Progress = silent) -> pd.DataFrame:
        """Train what is left, and write the tables and figures.

        Parameters
        ----------
        progress : callable, optional
            Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.

        Returns
        -------
        DataFrame
            A row a model, with its accuracies and their intervals.
        """
        crops = self._published(progress)
        order = np.split(np.random.default_rng(0).permutation(len(crops) * _ANGLES), _SPLIT)
        models, rows = {}, {}
        for name, volume in (("phase2d", self._phase_image), ("fast3d", self._both_planes)):
            fields = volume.framed(crops, self._optics)[0].cpu()
            targets = torch.arange(len(crops)).repeat_interleave(_ANGLES)
            rotations = Rotations(
                volume, fields, torch.ones(len(targets)), targets, torch.arange(len(targets))
            )
            training, validation, test = (rotations[part] for part in order)
            model = self._trained(name, "rotations", training, validation, progress)
            models[f"{name}-rotations"] = model
            scores = _scores(model, test)
            Evaluation(model, scores).write(self.folder / f"{name}-rotations" / "test")
            rows[f"{name}-rotations"] = _columns("validation", _scores(model, validation))
            rows[f"{name}-rotations"] |= _columns("test", scores)
        models["fast3d-varied"] = self._trained_on_varied(progress)
        for name, scores in self._fair_test(models, progress).items():
            Evaluation(models[name], scores).write(self.folder / name / "fair-test")
            rows.setdefault(name, {}).update(_columns("fair_test", scores))
        table = pd.DataFrame(rows).T.rename_axis("model").reset_index()
        write_csv(table, self.folder / "accuracy.csv", overwrite=True)
        return table

    def _published(self, progress: Progress) -> NDArray[np.float32]:
        """The four objects at their first plane. It draws them at both."""
        rng, crops, pictures = np.random.default_rng(0), [], {}
        for done, name in enumerate(CLASS_NAMES):
            progress(done, len(CLASS_NAMES), "Simulating the four objects")
            frames = PlatePair.published(name).frames(_HOLOGRAM_PX, rng)
            view = _view_of(frames)
            planes = {z: np.stack([view.amplitude(z), view.phase(z)]) for z in DISTANCES_UM}
            crops.append(planes[DISTANCES_UM[0]])
            pictures[name] = {
                f"{step:g}°": each for step, each in zip(plates.STEPS_DEG, frames, strict=True)
            }
            for z_um, (amplitude, phase) in planes.items():
                pictures[name][f"Intensity at {z_um / 1e3:g} mm"] = amplitude**2
                pictures[name][f"Phase at {z_um / 1e3:g} mm"] = phase
        write_figures({"objects": picture_grid(pictures, "Simulated objects")}, self.folder)
        return np.stack(crops)

    def _varied(self, count: int, seed: int, progress: Progress) -> Iterator[NDArray[np.float32]]:
        """Batches of one crop, the classes in turn, each reconstructed at the usual first plane."""
        rng, side = np.random.default_rng(seed), 2 * self._side
        for done in range(count):
            progress(done, count, "Simulating new objects")
            view = _view_of(PlatePair.varied(CLASS_NAMES[done % 4], rng).frames(side, rng))
            yield amplitude_and_phase(to_tensor(view.field(DISTANCES_UM[0])))[None]

    def _trained_on_varied(self, progress: Progress) -> Model:
        if (path := self._path("fast3d", "varied")).exists():
            return load_model(path)
        optics = plates.optics_on(2 * self._side)
        batches = ((crop, optics) for crop in self._varied(_VARIED_OBJECTS, 1, progress))
        examples = Examples.of(batches, np.arange(_VARIED_OBJECTS) % 4, self._both_planes)
        held = _VARIED_OBJECTS // 10
        return self._trained("fast3d", "varied", examples[held:], examples[:held], progress)

    def _trained(
        self,
        architecture: str,
        data: str,
        training: Examples,
        validation: Examples,
        progress: Progress,
    ) -> Model:
        if not (path := self._path(architecture, data)).exists():
            origin = f"trained on {len(training)} simulated images"
            card = ModelCard(architecture, CLASS_NAMES, self._optics, training.volume, origin, True)
            recipe = recipe_for(card)
            if architecture == "phase2d":
                recipe = replace(recipe, augmentation=None)
            else:
                # Its usual defocus would move a shape from one plane to the other.
                changes = Augmentation(DISTANCES_UM[0] / 4, 0.06, 0.02, 0.2, 0.2, 0.75)
                recipe = replace(recipe, augmentation=changes, most_views=_FAST_VIEWS)
            checkpoint = path.with_suffix(".checkpoint")

            def named(done: int, total: int, activity: str) -> None:
                progress(done, total, f"Training {path.stem}")

            model, outcome = train_model(
                card, training, validation, recipe, 0, None, named, None, checkpoint
            )
            if outcome.cancelled:
                raise Cancelled
            model.save(path)
            checkpoint.unlink()
        return load_model(path)

    def _fair_test(self, models: dict[str, Model], progress: Progress) -> dict[str, Scores]:
        optics = plates.optics_on(2 * self._side)
        rows: dict[str, list[NDArray[np.float32]]] = {name: [] for name in models}
        for crop in self._varied(_FAIR_OBJECTS, 2, progress):
            for name, model in models.items():
                rows[name].append(model.predict(crop, optics)[0])
        targets = np.arange(_FAIR_OBJECTS) % 4
        return {name: Scores(CLASS_NAMES, targets, np.array(each)) for name, each in rows.items()}

    def _path(self, architecture: str, data: str) -> Path:
        return self._work / f"{architecture}-{data}.safetensors"


def _columns(test: str, scores: Scores) -> dict[str, float]:
    """`test`, `test_low`, `test_high` and `test_count`."""
    names = test, f"{test}_low", f"{test}_high", f"{test}_count"
    return dict(zip(names, scores.tally.columns().values(), strict=True))


def _view_of(frames: list[NDArray[np.uint16]]) -> Refocuser:
    field = phase_shift_field(frames, plates.STEPS_DEG, plates.REFERENCE_LEVEL)
    return Refocuser(field, plates.optics_on(len(field)))


@torch.inference_mode()
def _scores(model: Model, examples: Examples) -> Scores:
    logits = torch.cat([model.network(batch.planes()) for batch in examples.batches()])
    probabilities = model.uncertainty.probabilities(logits)
    return Scores(CLASS_NAMES, examples.targets.cpu().numpy(), probabilities.cpu().numpy())
