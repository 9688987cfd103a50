"""A few pictures of each class, to compare an object with."""

from functools import cache
from itertools import count, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from psygnal import Signal

from napari_holo3d.data.exchange.pictures import grey_picture, thumbnail
from napari_holo3d.data.store.project import Project
from napari_holo3d.gui.session.editing import Editing
from napari_holo3d.gui.session.state import State
from napari_holo3d.optics.reconstruction.refocuser import amplitude_and_phase
from napari_holo3d.simulation.scattering import scattered_field
from napari_holo3d.simulation.specimens import CLASS_NAMES, specimen
from napari_holo3d.specs import Optics
from napari_holo3d.wording import size_phrase

EXAMPLES_EACH = 3
SIMULATED = "simulated"
_OPTICS = Optics(0.65, 0.5, 1.333)
_FAINTEST = 0.9


class Example(NamedTuple):
    """Its amplitude and its phase, over its length or the word `SIMULATED`."""

    greys: list[NDArray[np.uint8]]
    caption: str


class ClassExamples:
    """The user's own labelled objects. Simulated ones fill the gaps among the TRC classes."""

    changed = Signal()

    def __init__(self, state: State, editing: Editing) -> None:
        self._state, self._queue = state, state.jobs.task_queue()
        self.by_class: dict[str, list[Example]] = {}
        self._ids: dict[str, list[str]] = {}
        state.edited.connect(self._read)
        state.opened.connect(self._read_afresh)
        editing.edit_finished.connect(self._read_afresh)
        self._read()

    def _read_afresh(self) -> None:
        self._queue.drop_results()
        self._ids = {}
        self._read()

    def _read(self) -> None:
        if (project := self._state.project) is None or not self._state.object_count:
            return
        names = [each.name for each in self._state.classes]
        ids = {name: project.labels.first_sure(name, EXAMPLES_EACH) for name in names}
        if ids == self._ids:
            return
        self._ids = ids
        # Another organism's "debris" need not look like that of a TRC culture.
        simulated = CLASS_NAMES if any(name.endswith("TRC") for name in names) else ()

        def work() -> dict[str, list[Example]]:
            own = {name: _own(project, each) for name, each in ids.items()}
            return {
                name: (each + _simulated(name))[:EXAMPLES_EACH] if name in simulated else each
                for name, each in own.items()
            }

        self._queue.submit_latest(work, self._show)

    def _show(self, by_class: dict[str, list[Example]]) -> None:
        self.by_class = by_class
        self.changed.emit()


def _own(project: Project, ids: list[str]) -> list[Example]:
    examples = []
    for row in project.select(ids).itertuples() if ids else ():
        crop = project.crops.of(row.object_id)
        greys = [grey_picture(thumbnail(crop.clean_image, each, crop.outline)) for each in (0, 1)]
        examples.append(Example(greys, size_phrase(row.length_um, row.unresolved)))
    return examples


@cache
def _simulated(name: str) -> list[Example]:
    rng = np.random.default_rng(0)
    fields = (1 + scattered_field(specimen(name, rng), _OPTICS) for _ in count())
    # Some specks show only in phase, and would look like an empty tile.
    images = (each for each in map(amplitude_and_phase, fields) if each[0].min() < _FAINTEST)
    return [
        Example([grey_picture(thumbnail(image, each)) for each in (0, 1)], SIMULATED)
        for image in islice(images, EXAMPLES_EACH)
    ]
