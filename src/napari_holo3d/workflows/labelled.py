"""The labels that a model may learn from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_holo3d.data.labels import is_set_aside
from napari_holo3d.data.project import Project
from napari_holo3d.errors import InputError
from napari_holo3d.learn.examples import Examples
from napari_holo3d.learn.splits import Split, hold_out
from napari_holo3d.learn.volumes import Volume
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import Optics

FEW_EXAMPLES = 5


@dataclass(frozen=True)
class Labelled:
    """The sure labels of some projects, the classes that have any, and their commonest optics."""

    projects: Sequence[Project]
    objects: pd.DataFrame
    classes: tuple[str, ...]
    optics: Optics

    @classmethod
    def of(cls, *projects: Project) -> "Labelled":
        tables, runs = [], list[Optics]()
        for number, project in enumerate(projects):
            sure = project.labels.sure()
            table = project.select(sure.object_id).merge(sure[["object_id", "picked"]])
            # Runs and frames get numbers that stay apart across the projects.
            places, run_ids = pd.factorize(table.run_id)
            frames = table.frame + number * 10**9
            tables.append(table.assign(project=number, run_id=places + len(runs), frame=frames))
            runs += [project.runs.get(run_id).settings.optics for run_id in run_ids]
        objects = pd.concat(tables, ignore_index=True).drop_duplicates(
            "object_id", ignore_index=True
        )
        names = dict.fromkeys(each.name for project in projects for each in project.classes)
        classes = tuple(name for name in names if name in set(objects.label))
        if len(classes) < 2:
            found = f"every label is {classes[0]}" if classes else "no object has a label"
            raise InputError(
                f"Training needs examples of two classes, but {found}: label some objects first."
            )
        commonest_run = int(objects.run_id.mode()[0])
        pixel_um = objects.pixel_um[objects.run_id == commonest_run].median()
        return cls(projects, objects, classes, replace(runs[commonest_run], pixel_um=pixel_um))

    @property
    def project(self) -> Project:
        """The first, whose crop size a new model takes."""
        return self.projects[0]

    @property
    def cells(self) -> dict[str, int]:
        """The cells in an object of each class, by the first project that has it."""
        classes = (each for project in reversed(self.projects) for each in project.classes)
        return {each.name: each.cells for each in classes if each.name in self.classes}

    @property
    def targets(self) -> list[int]:
        return [self.classes.index(label) for label in self.objects.label]

    def digests(self) -> NDArray[np.int64]:
        return np.concatenate([project.crops.digests(ids) for project, ids in self._by_project()])

    def examples(self, volume: Volume, progress: Progress = silent) -> Examples:
        def batches() -> Iterator[tuple[np.ndarray, Optics]]:
            done = 0
            for project, ids in self._by_project():
                for batch in project.crops.batches(ids):
                    progress(done, len(self.objects), "Reading the crops")
                    done += len(batch.images)
                    yield batch.images, batch.optics

        return Examples.of(batches(), self.targets, volume)

    def split(self, share: float, seed: int) -> Split:
        """Where labels were picked for their looks, only those set aside can measure accuracy."""
        objects, rows = self.objects, np.arange(len(self.objects))
        aside = (objects.object_id.map(is_set_aside) & (objects.picked == 0)).to_numpy()
        trains_all = objects.label[~aside].nunique() == len(self.classes)
        if objects.picked.any() and aside.sum() >= FEW_EXAMPLES and trains_all:
            return Split(rows[~aside], rows[aside], "the random share that is set aside", rows)
        return hold_out(objects, share, seed)

    def _by_project(self) -> Iterator[tuple[Project, list[str]]]:
        for number, ids in self.objects.groupby("project").object_id:
            yield self.projects[number], ids.tolist()
