"""EcoTaxa's annotations, as labels in a project's own classes."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from napari_holo3d.data.exchange.ecotaxa_files import read_annotations
from napari_holo3d.data.exchange.label_files import LabelRow
from napari_holo3d.data.store.classes import ClassStore
from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import InputError
from napari_holo3d.wording import counted, listed


class Incoming(NamedTuple):
    """Labels by object id, who gave them if the file says, and sentences for the user."""

    rows: dict[str, LabelRow]
    author: str
    notes: list[str]


def admit_annotations(project: Project, path: Path) -> Incoming:
    """The labels that EcoTaxa has for this project's objects. It adds any class that they need."""
    every = read_annotations(path)
    if not every:
        return Incoming({}, "", ["Nothing in it is validated, and a prediction is not a label."])
    present = project.select(every).set_index("object_id").label.to_dict()
    if not present:
        raise InputError(
            f"{path} has none of this project's objects: choose the one they are from."
        )
    own = {key: each for key, each in every.items() if key in present}
    names, added = _classes_for(project.class_list, {each.category for each in own.values()})
    history = project.labels.history()
    times = pd.to_datetime(history.time_utc, format="ISO8601").dt.strftime("%Y%m%d%H%M%S")
    sent = set(zip(history.object_id, history.label, times, strict=True))
    changed = {key for key, each in own.items() if names[each.category] != present[key]}
    # A label that comes back as it was sent must not undo what was decided here since.
    stale = {key for key in changed if (key, names[own[key].category], own[key].time) in sent}
    rows = {
        key: LabelRow(names[each.category], each.unsure, None)
        for key, each in own.items()
        if key not in stale
    }
    notes = []
    if stale:
        notes.append(f"Changed here since the export, and kept: {counted(len(stale), 'label')}.")
    if others := len(every) - len(own):
        notes.append(f"Not in this project, and passed over: {counted(others, 'object')}.")
    if added:
        notes.append(
            f"The classes now include {listed(added)}, with one cell each: set their number, or "
            "merge them into your own."
        )
    people = {own[key].person for key in changed - stale} - {""}
    return Incoming(rows, ", ".join(sorted(people)), notes)


def _classes_for(
    classes: ClassStore, categories: Iterable[str]
) -> tuple[dict[str, str], list[str]]:
    """Each category's class, and the classes that were added.

    EcoTaxa shows `name<parent` where taxa share a name, and two such taxa must stay apart.
    """
    short = {category: category.partition("<")[0] for category in sorted(categories)}
    uses, names, added = Counter(short.values()), {}, []
    for category, name in short.items():
        for spelling in [name, category] if uses[name] == 1 else [category]:
            with suppress(InputError):
                names[category] = classes.named(spelling)
    for category in short:
        try:
            names[category] = names.get(category) or classes.named(category)
        except InputError:
            classes.add(category)
            names[category] = classes.named(category)
            added.append(category)
    return names, added
