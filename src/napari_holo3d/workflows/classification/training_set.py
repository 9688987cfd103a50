"""The labels that a model may learn from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_holo3d.data.store.classes import name_key
from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import InputError
from napari_holo3d.learn.inputs.examples import Examples
from napari_holo3d.learn.inputs.sizer import Sizer
from napari_holo3d.learn.inputs.volumes import Volume
from napari_holo3d.learn.splits import Split, hold_out
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import Optics
from napari_holo3d.workflows.counting.random_sample import RandomSample
from napari_holo3d.workflows.counting.views import Views

FEW_EXAMPLES = 5


@dataclass(frozen=True)
class TrainingSet:
    """The sure labels of some projects, the classes that have any, and their commonest optics.

    `objects` also has each one's `track`, and whether it is `sampled`: of the random sample.
    """

    projects: Sequence[Project]
    views: Sequence[Views]
    objects: pd.DataFrame
    classes: tuple[str, ...]
    optics: Optics

    @classmethod
    def of(cls, *projects: Project) -> "TrainingSet":
        tables, runs = [], list[Optics]()
        views = [Views.of(project) for project in projects]
        names = [each.name for project in projects for each in project.classes]
        spellings = {name_key(name): name for name in reversed(names)}
        for number, project in enumerate(projects):
            table = project.select(project.labels.sure().object_id)
            table = table.assign(
                label=table.label.map(lambda name: spellings[name_key(name)]),
                track=table.object_id.map(views[number].track) + number * 10**9,
                sampled=table.object_id.isin(RandomSample.of(project, views[number]).labelled),
            )
            # Tracks, runs and frames get numbers that stay apart across the projects.
            places, run_ids = pd.factorize(table.run_id)
            frames = table.frame + number * 10**9
            tables.append(table.assign(project=number, run_id=places + len(runs), frame=frames))
            runs += [project.runs.get(run_id).settings.optics for run_id in run_ids]
        objects = pd.concat(tables, ignore_index=True).drop_duplicates(
            "object_id", ignore_index=True
        )
        classes = tuple(name for name in dict.fromkeys(names) if name in set(objects.label))
        if len(classes) < 2:
            found = f"every label is {classes[0]}" if classes else "no object has a label"
            raise InputError(
                f"Training needs examples of two classes, but {found}: label some objects first.",
                action="label",
            )
        commonest_run = int(objects.run_id.mode()[0])
        pixel_um = objects.pixel_um[objects.run_id == commonest_run].median()
        optics = replace(runs[commonest_run], pixel_um=pixel_um)
        return cls(projects, views, objects, classes, optics)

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

    def digests_of_tracks(self, rows: NDArray[np.intp]) -> NDArray[np.int64]:
        """What a model keeps, to know these objects again in any of their views."""
        ids = self.objects.object_id.iloc[rows]
        return np.concatenate([views.digests(ids) for views in self.views])

    def examples(
        self, volume: Volume, sizer: Sizer | None = None, progress: Progress = silent
    ) -> Examples:
        def batches() -> Iterator[tuple[np.ndarray, Optics]]:
            done = 0
            for project, ids in self._by_project():
                for batch in project.crops.batches(ids):
                    progress(done, len(self.objects), "Reading the crops")
                    done += len(batch.images)
                    yield batch.images, batch.optics

        return Examples.of(batches(), self.targets, volume, sizer)

    def split(self, share: float, seed: int) -> Split:
        """The random sample is held out, unless that would leave too little to train on."""
        objects, rows = self.objects, np.arange(len(self.objects))
        aside = objects.track.isin(objects.track[objects.sampled]).to_numpy()
        trains_all = objects.label[~aside].nunique() == len(self.classes)
        if FEW_EXAMPLES <= objects.sampled.sum() <= objects.track.nunique() / 2 and trains_all:
            held_out = rows[objects.sampled]
            return Split(rows[~aside], held_out, "the random sample", objects.track.to_numpy())
        return hold_out(objects, share, seed)

    def _by_project(self) -> Iterator[tuple[Project, list[str]]]:
        for number, ids in self.objects.groupby("project").object_id:
            yield self.projects[number], ids.tolist()
