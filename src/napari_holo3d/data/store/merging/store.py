"""`Project.merges`: making a merge, taking it back, and how far its two people agreed."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Self

import pandas as pd

from napari_holo3d.data.store.classes import ClassStore
from napari_holo3d.data.store.crops import CropStore
from napari_holo3d.data.store.database import Database
from napari_holo3d.data.store.history import UNUSED_CROPS, History
from napari_holo3d.data.store.measured import measurement_columns, measurement_types
from napari_holo3d.data.store.merging.frames import FrameMerge, shared_frames
from napari_holo3d.data.store.merging.objects import ObjectMerge
from napari_holo3d.data.store.runs import RunStore
from napari_holo3d.data.store.samples import drop_empty_samples
from napari_holo3d.progress import Progress


class Merged(NamedTuple):
    """How many `frames`, `objects`, `labels` and `corrections` came, and what a user must know."""

    tally: Counter[str]
    notes: list[str]


class _NothingNew(Exception):
    pass


class MergeStore:
    def __init__(
        self, database: Database, history: History, runs: RunStore, crops: CropStore
    ) -> None:
        self._database, self._history, self._runs, self._crops = database, history, runs, crops

    def bring(self, others: Sequence[Self], progress: Progress) -> Merged:
        """Merge other projects as one step, after a backup. With nothing new, nothing changes."""
        database, merged = self._database, Merged(Counter(), [])
        # Restoring takes back what is not in the backup, so that must hold all that may change.
        frame_ids = [
            own["frame_id"]
            for other in others
            for frame_id, own in shared_frames(database, other._database).items()
            if other._has_edits(frame_id)
        ]
        try:
            with database.irreversibly("merging projects", frame_ids), database.transaction():
                if not self._bring_all(others, merged, progress):
                    raise _NothingNew
        except _NothingNew:
            return Merged(Counter(), merged.notes)
        return merged

    def withdraw_undone(self) -> None:
        """Take out all that an undone merge brought. It can't be redone, only made again."""
        database = self._database
        sql = "SELECT merge_id, edit_id, replaced FROM merges JOIN edits USING (edit_id) WHERE"
        undone = database.execute(f"{sql} state = 'redoable' ORDER BY merge_id DESC")
        for merge_id, edit_id, replaced in undone:
            frames = "SELECT frame_id FROM frames WHERE merge_id = ?1"
            brought = f"merge_id = ?1 OR frame_id IN ({frames}) OR former_frame_id IN ({frames})"
            for sql in (
                "DELETE FROM changes WHERE object_id IN"
                f" (SELECT object_id FROM objects WHERE {brought})",
                f"DELETE FROM objects WHERE {brought}",
                "DELETE FROM frames WHERE merge_id = ?1",
                "DELETE FROM merges WHERE merge_id = ?1",
            ):
                database.execute(sql, merge_id)
            own = "SELECT edit_id FROM edits WHERE edit_id = ? OR action = 'undo merge'"
            database.execute(f"DELETE FROM changes WHERE edit_id IN ({own})", edit_id)
            for table, row_id, values in reversed(json.loads(replaced)):
                database.update(table, row_id, values)
        if undone:
            database.execute(
                "DELETE FROM edits WHERE edit_id = ? OR action = 'undo merge'", undone[0][1]
            )
            database.execute("UPDATE edits SET state = 'final' WHERE state = 'redoable'")
            database.execute(UNUSED_CROPS)
            self._runs.drop_empty()
            self._runs.index.renumber()

    def comparisons(self) -> pd.DataFrame:
        """`project, object_id, own, other`: the sure labels that two projects gave apart."""
        return self._database.table(
            "SELECT name AS project, object_id, own, other, max(merge_id)"
            " FROM comparisons JOIN merges USING (merge_id) GROUP BY name, object_id"
        ).iloc[:, :4]

    def dispute_count(self) -> int:
        sql = "SELECT count(*) FROM objects WHERE rival_label NOT NULL AND unsure AND NOT deleted"
        return self._database.value(sql)

    def _bring_all(self, others: Sequence[Self], merged: Merged, progress: Progress) -> bool:
        """Whether anything came."""
        database, is_changed = self._database, False
        edit_id = self._history.start("merge")
        for other in others:
            source = other._database
            row = {"edit_id": edit_id, "name": source.path.parent.name}
            merge_id = database.insert("merges", row)
            merged.notes.extend(self._take_vocabulary(source))
            frames = FrameMerge(database, source, self._runs, merge_id)
            objects = ObjectMerge(database, source, (self._crops, other._crops), merge_id)
            for done, pair in enumerate(pairs := frames.pairs()):
                progress(done, len(pairs), "Merging")
                objects.merge_frame(pair)
            run_for = cache(lambda settings: self._runs.add("imported crops", settings))
            objects.merge_crops(lambda key: run_for(other._crops.of(key).settings))  # noqa: B023
            self._history.extend(edit_id, objects.edits)
            database.update("merges", merge_id, {"replaced": json.dumps(frames.replaced)})
            merged.tally.update(objects.tally + Counter(frames=frames.new_frames))
            merged.notes.extend(frames.notes)
            is_changed |= bool(objects.edits or frames.replaced or merged.tally)
        drop_empty_samples(database)
        return is_changed

    def _take_vocabulary(self, source: Database) -> list[str]:
        """The classes, measurements and models that the other project's objects need."""
        database, notes = self._database, []
        measurement_columns(
            database,
            {
                name: False if kind == "bool" else 0.0
                for name, kind in measurement_types(source).items()
            },
        )
        database.execute_many(
            "INSERT OR IGNORE INTO models VALUES (?, ?, ?)", source.execute("SELECT * FROM models")
        )
        classes, theirs = ClassStore(database), ClassStore(source)
        used = {each.name: each.cells for each in theirs.all() if each.name in theirs.in_use()}
        notes += classes.admit(used)
        cells = {each.name: each.cells for each in classes.all()}
        if differing := [name for name in used if cells[classes.named(name)] != used[name]]:
            notes.append(f"This project's numbers of cells stay for {', '.join(differing)}.")
        return notes

    def _has_edits(self, frame_id: int) -> bool:
        sql = "SELECT 1 FROM objects JOIN changes USING (object_id) WHERE frame_id = ? LIMIT 1"
        return bool(self._database.value(sql, frame_id))
