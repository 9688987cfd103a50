"""What a user must know about a count."""

from collections.abc import Mapping

import pandas as pd

from napari_holo3d.analysis.concentrations import LEAST_SAMPLE
from napari_holo3d.errors import Note

_UNCLASSIFIED = "Detections to classify before cells can be counted"
_UNFAMILIAR = (
    "Detections unlike those that the model knows, which add no cells until you label them"
)
_UNFOCUSED = "Detections with no focus within the range"
_ACTIONS = {_UNCLASSIFIED: "classify", _UNFAMILIAR: "show_unfamiliar", _UNFOCUSED: "show_unfocused"}


def tallies(
    found: pd.DataFrame, objects: pd.DataFrame, skipped: Mapping[str, int], is_tracked: bool
) -> pd.DataFrame:
    """By sample, how many there are of each thing that bears on its counts."""
    labels = found.label.mask(found.unsure).groupby([found["sample"], found.track_id]).nunique()
    by_sample = objects["sample"]
    numbers = {
        "Detections of stuck objects, which are left out": found.groupby("sample").stuck.sum(),
        _UNCLASSIFIED: objects.name.isna().groupby(by_sample).sum(),
        _UNFAMILIAR: objects.unfamiliar.groupby(by_sample).sum(),
        "Tracks with several labels, which take the commonest": (
            labels.gt(1).groupby("sample").sum() * is_tracked
        ),
        _UNFOCUSED: objects.focus_at_limit.groupby(by_sample).sum(),
        "Skipped frames, which are left out of the volume": pd.Series(skipped, dtype=int),
    }
    return pd.DataFrame(numbers).reindex(list(skipped)).fillna(0).astype(int)


def tally_notes(numbers: pd.Series) -> list[str]:
    return [
        Note(f"{text}: {number}.", action=_ACTIONS.get(text, ""))
        for text, number in numbers.items()
        if number
    ]


def correction_notes(objects: pd.DataFrame, summary: pd.DataFrame) -> list[str]:
    if "corrected_count" in summary or objects.name[objects.label.isna()].isna().all():
        return []
    return [
        Note(
            "The classes are not corrected for the classifier's mistakes: draw a random sample, "
            f"and label at least {LEAST_SAMPLE} objects of it that the model was not trained on. "
            f"There are {objects.event[objects.sampled].nunique()}.",
            action="random_sample",
        )
    ]
