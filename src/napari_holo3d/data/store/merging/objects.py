"""The objects of a merge, and what people have said of them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from napari_holo3d.data.store.classes import ClassStore
from napari_holo3d.data.store.crops import CropStore, fitted
from napari_holo3d.data.store.database import Database
from napari_holo3d.data.store.history import EDITED
from napari_holo3d.data.store.measured import PREFIX
from napari_holo3d.data.store.merging.frames import Pair
from napari_holo3d.data.store.merging.matching import matched
from napari_holo3d.data.store.merging.verdicts import Verdict, reconciled
from napari_holo3d.data.store.placements import PLACE_COLUMNS, new_object_id
from napari_holo3d.data.store.regions import Region, is_claimed

Row = dict[str, Any]

_FIRST = (
    "coalesce((SELECT old FROM changes WHERE changes.object_id = objects.object_id"
    " AND field = '{0}' ORDER BY edit_id LIMIT 1), {0}) AS first_{0}"
)
# An object that was added or imported, and then taken back, never was.
_OBJECTS = f"""
SELECT objects.*, digest, {EDITED} AS is_edited, {_FIRST.format("y_px")}, {_FIRST.format("x_px")},
    EXISTS (SELECT 1 FROM changes WHERE changes.object_id = objects.object_id AND field = 'crop_id')
    AS is_corrected
FROM objects JOIN crops USING (crop_id)
WHERE frame_id IS ? AND (NOT deleted OR deleted = 1 AND origin = 'detected' AND frame_id NOT NULL)
"""
_JUDGEMENTS = "SELECT field, new, action, author, time_utc FROM judgements WHERE object_id = ?"
_PREDICTED = "model_id", "prediction", "confidence", "unfamiliar", "trained_on", "probabilities"


class ObjectMerge:
    """Brings in objects, and gathers in `edits` the changes to make as one step."""

    def __init__(
        self, own: Database, other: Database, crops: tuple[CropStore, CropStore], merge_id: int
    ) -> None:
        self._own, self._other, self._merge_id = own, other, merge_id
        (self._crops, self._other_crops), self._classes = crops, ClassStore(own)
        self._crop_px = own.value("SELECT crop_px FROM project")
        self.edits: dict[str, Row] = {}
        self.tally = Counter[str]()

    def merge_frame(self, pair: Pair) -> None:
        theirs = self._other.records(_OBJECTS, pair.other_id)
        ours = self._own.records(_OBJECTS, pair.own_id)
        partners = matched(ours, theirs)
        for at, row in enumerate(theirs):
            if at in partners:
                self._join(ours[partners[at]], row)
            # Where both searched, an untouched detection of only one would inflate the counts.
            elif row["is_edited"] or not (
                _is_within(row, pair.searched) or _is_reshaped(row, self._other_crops, ours)
            ):
                self._bring(row, pair.run_id, pair.own_id)
        # This search may have cut what they joined or split into pieces that theirs never had.
        for at, row in enumerate(ours):
            is_spare = at not in partners.values() and not (row["label"] or row["region"])
            if is_spare and _is_reshaped(row, self._crops, theirs):
                self.edits[row["object_id"]] = {"deleted": True}

    def merge_crops(self, new_run: Callable[[str], int]) -> None:
        """Objects with no frame are known by their pixels. `new_run` takes one that needs a run."""
        ours: dict[int, list[Row]] = {}
        for row in self._own.records(_OBJECTS, None):
            ours.setdefault(row["digest"], []).append(row)
        sql = _OBJECTS.replace("frame_id IS ?", "object_id = ?")
        for row in self._other.records(_OBJECTS, None):
            if same := self._own.records(sql, row["object_id"]) or ours.get(row["digest"]):
                self._join(same.pop(0), row)
            elif not self._has(row["object_id"]):
                self._bring(row | {"origin": "imported"}, new_run(row["object_id"]), None)

    def _join(self, own: Row, other: Row) -> None:
        if not other["is_edited"]:
            return
        object_id, mine, theirs = own["object_id"], Verdict.of(own), self._verdict(other)
        known, given = self._own.execute(_JUDGEMENTS, object_id), self._history_of(other)
        is_newer = other["is_corrected"] and not own["is_corrected"]
        if (is_newer or (other["region"] and not own["region"])) and own["frame_id"]:
            self.edits[object_id] = self._place_and_crop(other)
            self.tally["corrections"] += 1
        # A judgement is known by who made it and when, whatever its class is now called.
        seen, sent = ({row[3:] for row in rows} for rows in (known, given))
        if not (new := [row for row in given if row[3:] not in seen]):
            return
        self._keep_history(object_id, new)
        # They had all that was said here before them, so theirs is the later word.
        verdict = theirs if seen <= sent else reconciled(mine, theirs)
        if not seen <= sent and mine.is_sure and theirs.is_sure:
            row = {"object_id": object_id, "own": mine.word, "other": theirs.word}
            self._own.insert("comparisons", row | {"merge_id": self._merge_id})
        self.tally["labels"] += bool(theirs.label)
        self.edits.setdefault(object_id, {}).update(verdict._asdict())

    def _bring(self, other: Row, run_id: int, frame_id: int | None) -> None:
        object_id = new_object_id() if self._has(other["object_id"]) else other["object_id"]
        verdict, place = self._verdict(other), self._place_and_crop(other)
        row = {name: other[name] for name in ("origin", "source", "group_name")}
        row |= {"object_id": object_id, "run_id": run_id, "frame_id": frame_id}
        # Showing or hiding it is an edit, which protects people's work from a new search.
        row |= {"merge_id": self._merge_id, "deleted": other["is_edited"] and not verdict.deleted}
        self._own.insert("objects", row | place)
        if other["is_edited"]:
            self.edits[object_id] = verdict._asdict()
            self._keep_history(object_id, self._history_of(other))
        sql = "SELECT * FROM predictions WHERE object_id = ? AND crop_id = ? ORDER BY prediction_id"
        for each in self._other.records(sql, other["object_id"], other["crop_id"]):
            copy = {name: each[name] for name in _PREDICTED}
            self._own.insert(
                "predictions", copy | {"object_id": object_id, "crop_id": place["crop_id"]}
            )
        self.tally["objects"] += not verdict.deleted
        self.tally["labels"] += bool(verdict.label)

    def _place_and_crop(self, other: Row) -> Row:
        crop = self._other_crops.of(other["object_id"])
        if len(crop.image[0]) != self._crop_px:
            crop = replace(crop, image=fitted(crop.image, self._crop_px), stored=None)
        crop_id = self._crops.add(crop)
        names = [*PLACE_COLUMNS, "pixel_um", *(name for name in other if name.startswith(PREFIX))]
        return {name: other[name] for name in names} | {"crop_id": crop_id}

    def _verdict(self, other: Row) -> Verdict:
        verdict = Verdict.of(other)
        return verdict._replace(label=verdict.label and self._classes.named(verdict.label))

    def _history_of(self, other: Row) -> list[tuple[Any, ...]]:
        return self._other.execute(f"{_JUDGEMENTS} ORDER BY time_utc", other["object_id"])

    def _keep_history(self, object_id: str, rows: list[tuple[Any, ...]]) -> None:
        self._own.execute_many(
            "INSERT INTO merged_changes VALUES (?, ?, ?, ?, ?, ?, ?)",
            ((self._merge_id, object_id, *row) for row in rows),
        )

    def _has(self, object_id: str) -> bool:
        return bool(self._own.value("SELECT 1 FROM objects WHERE object_id = ?", object_id))


def _is_reshaped(row: Row, crops: CropStore, others: list[Row]) -> bool:
    """Whether an object lies where the other project has a joined or split one."""
    if not (regions := [Region.decoded(each["region"]) for each in others if each["region"]]):
        return False
    middle = np.round([row["y_px"], row["x_px"]])
    return is_claimed([line + middle for line in crops.of(row["object_id"]).outline], regions, [])


def _is_within(row: Row, searched: tuple[float, float] | None) -> bool:
    return searched is not None and searched[0] <= row["auto_z_um"] <= searched[1]
