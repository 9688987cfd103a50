"""Numbers and names in sentences."""

import math
from collections.abc import Mapping, Sequence

from napari_holo3d.errors import Note


def counted(count: int, noun: str) -> str:
    """Such as "1 frame" or "2 frames"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 5) -> str:
    """Such as "a, b and 7 more"."""
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def with_names(notes: Mapping[str, Sequence[str]]) -> list[str]:
    """Each note once, after the names that it is listed under, unless it is under all."""
    names_of: dict[str, list[str]] = {}
    for name, own in notes.items():
        for note in dict.fromkeys(own):
            names_of.setdefault(note, []).append(name)
    return [
        note if len(names) == len(notes) else reworded(note, f"{listed(names)}: {note}")
        for note, names in names_of.items()
    ]


def reworded(note: str, text: str) -> str:
    """`text`, with any remedies that `note` has."""
    return Note(text, *note.settings, action=note.action) if isinstance(note, Note) else text


def size_phrase(length_um: float, unresolved: bool = False) -> str:
    """An object's length, for under a small picture. It is empty if it was never measured."""
    if math.isnan(length_um):
        return "unresolved" if unresolved else ""
    return f"{length_um:.{0 if length_um >= 10 else 1}f} µm"
