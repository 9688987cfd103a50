"""Putting objects into a project and moving them: detections, imports and a person's own."""

import secrets
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from napari_holo3d.data.store.crops import Crop, CropStore, crop_digest
from napari_holo3d.data.store.database import IN_LIST, Database, as_list
from napari_holo3d.data.store.history import EDITED, History
from napari_holo3d.data.store.measured import measurement_columns
from napari_holo3d.data.store.regions import Lines, Region, is_claimed
from napari_holo3d.errors import InputError
from napari_holo3d.specs import RunSettings

LEAST_RADIUS_PX = 8.0
# A crop whose amplitude correlates this well with the old one shows the same thing.
_SAME_VIEW = 0.9


@dataclass(frozen=True)
class Placement:
    """An object's place, and its size there. A manual depth wins over the automatic one.

    Only an object that was joined or split has a `region`, which is an encoded `Region`.
    """

    y_px: float
    x_px: float
    auto_z_um: float | None = None
    manual_z_um: float | None = None
    focus_quality: float | None = None
    focus_at_limit: bool = False
    radius_px: float | None = None
    z_uncertainty_um: float | None = None
    signal_to_noise: float | None = None
    region: bytes | None = field(default=None, repr=False)
    measures: Mapping[str, float] = field(default_factory=dict, compare=False)

    @property
    def z_um(self) -> float:
        z_um = self.auto_z_um if self.manual_z_um is None else self.manual_z_um
        assert z_um is not None
        return z_um

    def lines(self, crop: Crop) -> Lines:
        """Its crop's outline, in the frame's pixels."""
        return [line + np.round([self.y_px, self.x_px]) for line in crop.outline]


PLACE_COLUMNS = [name for name in Placement.__dataclass_fields__ if name != "measures"]


class PlacementStore:
    """`Project.placements`. The workflows call it, since they can cut the crops that it needs."""

    def __init__(self, database: Database, history: History, crops: CropStore) -> None:
        self._database, self._history, self._crops = database, history, crops

    def of(self, object_id: str) -> tuple[int | None, Placement]:
        """An object's frame id, which is None for an imported crop, and its place in that frame."""
        rows = self._database.execute(
            f"SELECT frame_id, {', '.join(PLACE_COLUMNS)} FROM objects WHERE object_id = ?",
            object_id,
        )
        if not rows:
            raise InputError(f"The project has no object {object_id!r}.")
        frame_id, *values = rows[0]
        return frame_id, Placement(*values)

    def in_frame(self, frame_id: int) -> dict[str, Placement]:
        """The places of a frame's objects, by their ids."""
        rows = self._database.execute(
            f"SELECT object_id, {', '.join(PLACE_COLUMNS)} FROM objects"
            " WHERE frame_id = ? AND NOT deleted ORDER BY rowid",
            frame_id,
        )
        return {object_id: Placement(*values) for object_id, *values in rows}

    def frames_of(self, object_ids: Iterable[str]) -> list[int | None]:
        sql = f"SELECT frame_id FROM objects WHERE object_id {IN_LIST}"
        return [frame_id for (frame_id,) in self._database.execute(sql, as_list(object_ids))]

    def cut_since(self, crop_id: int) -> tuple[list[str], int]:
        """The objects whose crops are newer than this one, and the newest crop's id."""
        sql = "SELECT object_id, crop_id FROM objects WHERE crop_id > ? ORDER BY crop_id"
        rows = self._database.execute(sql, crop_id)
        return [object_id for object_id, _ in rows], rows[-1][1] if rows else crop_id

    def count(self, frame_ids: Iterable[int]) -> tuple[int, int]:
        """The objects in these frames, and how many of them are focused at an end of the range."""
        return self._database.execute(
            "SELECT count(*), count(*) FILTER (WHERE focus_at_limit AND manual_z_um IS NULL)"
            f" FROM objects WHERE NOT deleted AND frame_id {IN_LIST}",
            as_list(frame_ids),
        )[0]

    def diameters_um(self, frame_ids: Iterable[int]) -> list[float]:
        """Of the objects in these frames, with 0 for one that is too small to measure."""
        sql = "SELECT coalesce(measured_diameter_um, 0) FROM objects WHERE NOT deleted AND frame_id"
        return [size for (size,) in self._database.execute(f"{sql} {IN_LIST}", as_list(frame_ids))]

    def add(self, frame_id: int, placement: Placement, crop: Crop) -> str:
        """Add an object that a person pointed at, as an edit."""
        with self._database.transaction():
            status = self._database.value("SELECT status FROM frames WHERE frame_id = ?", frame_id)
            if status in ("copy", "gone", None):
                raise InputError(
                    "This frame is a copy of another, or has left the project, so it holds no "
                    "objects: add the object to the frame that is counted."
                )
            object_id = self._insert_in_frame(frame_id, "added", placement, crop, deleted=True)
            self._history.apply("add", {object_id: {"deleted": False}})
        return object_id

    def reshape(
        self,
        action: str,
        old_ids: Sequence[str],
        new: Sequence[tuple[Placement, Crop]],
        verdict: Mapping[str, Any],
    ) -> list[str]:
        """Put objects in place of others, as one edit, and give their ids.

        The first gets `verdict`, and the first old id, so that a copy of the project knows it.
        """
        with self._database.transaction():
            (kept, *gone), ((placement, crop), *more) = old_ids, new
            frame_id, _ = self.of(kept)
            assert frame_id is not None
            added = [self._insert_in_frame(frame_id, "added", *each, deleted=True) for each in more]
            values = {
                kept: {**self._place_columns(placement), **self._crop_columns(crop), **verdict}
            }
            values |= {each: {"deleted": each in gone} for each in [*gone, *added]}
            self._history.apply(action, values)
        return [kept, *added]

    def move(self, action: str, moves: Mapping[str, tuple[Placement, Crop]]) -> None:
        """Give objects new places and crops, as one edit."""
        with self._database.transaction():
            values = {
                object_id: self._place_columns(placement) | self._crop_columns(crop)
                for object_id, (placement, crop) in moves.items()
            }
            self._history.apply(action, values)

    def replace_detections(self, frame_id: int, found: Sequence[tuple[Placement, Crop]]) -> None:
        """Swap a frame's detections for new ones.

        Objects that a person has edited in any way stay as they are, deleted ones too, and each
        stands in for the new detection at its place. Any other that is found again keeps its id.
        Nothing new is added where objects were joined, split or deleted, however it is cut up.
        """
        database = self._database
        with database.transaction():
            taken = self._already_present(frame_id, [placement for placement, _ in found])
            new = [each for index, each in enumerate(found) if index not in taken]
            old = database.execute(
                "SELECT object_id, y_px, x_px, coalesce(radius_px, 0), crop_id FROM objects"
                f" WHERE frame_id = ? AND NOT {EDITED}",
                frame_id,
            )
            pairs = _paired([row[1:4] for row in old], [placement for placement, _ in new])
            claims = self._claims(frame_id) if new else ([], [])
            for index, (placement, crop) in enumerate(new):
                if index in pairs:
                    self._find_again(old[pairs[index]][0], placement, crop)
                elif not is_claimed(placement.lines(crop), *claims):
                    self._insert_in_frame(frame_id, "detected", placement, crop)
            again = set(pairs.values())
            lost = [row for index, row in enumerate(old) if index not in again]
            database.execute_many("DELETE FROM objects WHERE object_id = ?", (r[:1] for r in lost))
            database.execute_many("DELETE FROM crops WHERE crop_id = ?", (r[4:] for r in lost))

    def detach(self, frame_id: int) -> None:
        """Drop a frame's detections, and keep those that people have edited as crops alone."""
        with self._database.transaction():
            self.replace_detections(frame_id, [])
            sql = "UPDATE objects SET frame_id = NULL WHERE frame_id = ?"
            self._database.execute(sql, frame_id)

    def set_tracks(self, tracks: pd.DataFrame) -> None:
        """Store `object_id, track_id, stuck`. It is no edit: nobody judged these objects."""
        rows = tracks.astype(object).where(tracks.notna(), None).itertuples(index=False)
        with self._database.transaction():
            self._database.execute("UPDATE project SET tracked = 1")
            self._database.execute_many(
                "UPDATE objects SET track_id = ?2, stuck = ?3 WHERE object_id = ?1", rows
            )

    def outdated(self, run_id: int) -> pd.DataFrame:
        """`frame_id, object_id, settings` of objects whose crops predate their run's settings."""
        table = self._database.table(
            "SELECT frame_id, object_id, json AS settings FROM crops CROSS JOIN objects"
            " INDEXED BY objects_by_crop USING (crop_id) JOIN settings USING (settings_id)"
            " WHERE settings_id != (SELECT settings_id FROM runs WHERE run_id = ?1)"
            " AND run_id = ?1 AND frame_id NOT NULL",
            run_id,
        )
        parsed = {text: RunSettings.from_json(text) for text in table.settings.unique()}
        return table.assign(settings=[parsed[text] for text in table.settings])

    def renew(self, renewals: Mapping[str, tuple[Placement, Crop]]) -> None:
        """Replace outdated crops. It is no edit: nobody judged these objects."""
        database = self._database
        with database.transaction():
            for object_id, (placement, crop) in renewals.items():
                old = database.value("SELECT crop_id FROM objects WHERE object_id = ?", object_id)
                values = self._place_columns(placement) | self._crop_columns(crop)
                columns = ", ".join(f"{column} = ?" for column in values)
                database.execute(
                    f"UPDATE objects SET {columns} WHERE object_id = ?", *values.values(), object_id
                )
                database.execute("DELETE FROM crops WHERE crop_id = ?", old)

    def import_crops(
        self, run_id: int, labelled: Iterable[tuple[Crop, str, str, str | None]]
    ) -> tuple[int, int]:
        """Add (crop, label, source file, group) rows as one edit, less those that are here already.

        Returns how many were added, and how many were passed over.
        """
        database = self._database
        with database.transaction():
            present = Counter(
                digest
                for (digest,) in database.execute(
                    "SELECT digest FROM objects JOIN crops USING (crop_id) WHERE NOT deleted"
                )
            )
            values, repeats = {}, 0
            for crop, label, source, group in labelled:
                digest = crop_digest(crop.image)
                if present[digest]:
                    present[digest] -= 1
                    repeats += 1
                    continue
                row = {"run_id": run_id, "origin": "imported", "source": source, "deleted": True}
                row["group_name"] = group
                values[self._insert(row, crop)] = {"label": label, "deleted": False}
            self._history.apply("import", values)
            if not values:
                database.execute("DELETE FROM runs WHERE run_id = ?", run_id)
        return len(values), repeats

    def _find_again(self, object_id: str, placement: Placement, crop: Crop) -> None:
        """Its predictions hold if it looks the same, as it does when only the background grew."""
        old = self._crops.of(object_id)
        current = "(SELECT crop_id FROM objects WHERE object_id = ?1)"
        held = self._database.execute(
            f"SELECT prediction_id FROM predictions WHERE object_id = ?1 AND crop_id = {current}",
            object_id,
        )
        self.renew({object_id: (placement, crop)})
        likeness = np.corrcoef(old.image[0].ravel(), crop.image[0].ravel())[0, 1]
        if old.settings == crop.settings and likeness > _SAME_VIEW:
            self._database.execute_many(
                f"UPDATE predictions SET crop_id = {current} WHERE prediction_id = ?2",
                ((object_id, *row) for row in held),
            )

    def _claims(self, frame_id: int) -> tuple[list[Region], list[Region]]:
        """The regions of joined and split objects, and of deleted detections."""
        rows = self._database.execute(
            "SELECT object_id, region FROM objects WHERE frame_id = ?"
            " AND iif(deleted, origin = 'detected', region NOT NULL)",
            frame_id,
        )
        deleted = [self.of(key)[1].lines(self._crops.of(key)) for key, region in rows if not region]
        return (
            [Region.decoded(region) for _, region in rows if region],
            [Region.within(lines) for lines in deleted if lines],
        )

    def _already_present(self, frame_id: int, found: Sequence[Placement]) -> set[int]:
        """The detections that kept objects stand for: where each is, or was before it was moved."""
        kept = self._database.execute(
            "SELECT object_id, y_px, x_px, coalesce(radius_px, 0) FROM objects"
            f" WHERE frame_id = ? AND {EDITED} AND NOT (deleted AND origin = 'added')"
            " AND region IS NULL",
            frame_id,
        )
        if not kept or not found:
            return set()
        first_places = {
            (object_id, name): old
            for object_id, name, old in self._database.execute(
                f"SELECT object_id, field, old FROM changes WHERE object_id {IN_LIST}"
                " AND field IN ('y_px', 'x_px') ORDER BY edit_id DESC",
                as_list(row[0] for row in kept),
            )
        }
        centres = np.array([(place.y_px, place.x_px) for place in found])
        radii = np.array([place.radius_px or 0 for place in found])
        taken = set()
        for object_id, y, x, radius in kept:
            first = (
                first_places.get((object_id, "y_px"), y),
                first_places.get((object_id, "x_px"), x),
            )
            for point in ((y, x), first):
                distances = np.hypot(*(centres - point).T)
                nearest = int(distances.argmin())
                if distances[nearest] <= max(radius, radii[nearest], LEAST_RADIUS_PX):
                    taken.add(nearest)
        return taken

    def _insert_in_frame(
        self, frame_id: int, origin: str, placement: Placement, crop: Crop, deleted: bool = False
    ) -> str:
        run_id = self._database.value("SELECT run_id FROM frames WHERE frame_id = ?", frame_id)
        row = {"run_id": run_id, "frame_id": frame_id, "origin": origin, "deleted": deleted}
        return self._insert(row | self._place_columns(placement), crop)

    def _insert(self, row: dict[str, Any], crop: Crop) -> str:
        object_id = new_object_id()
        self._database.insert("objects", row | self._crop_columns(crop) | {"object_id": object_id})
        return object_id

    def _place_columns(self, placement: Placement) -> dict[str, Any]:
        place = {name: getattr(placement, name) for name in PLACE_COLUMNS}
        return place | measurement_columns(self._database, placement.measures)

    def _crop_columns(self, crop: Crop) -> dict[str, Any]:
        return {"crop_id": self._crops.add(crop), "pixel_um": crop.optics.pixel_um}


def new_object_id() -> str:
    # The letter stops a spreadsheet from reading an id such as 12e45 as a number.
    return "o" + secrets.token_hex(8)


def _paired(old: Sequence[tuple[float, float, float]], new: Sequence[Placement]) -> dict[int, int]:
    """From new detections to the old `(y_px, x_px, radius_px)` that each is the nearest to."""
    if not old or not new:
        return {}
    distances, nearest = KDTree([(each.y_px, each.x_px) for each in new]).query(
        np.array(old)[:, :2]
    )
    return {
        int(nearest[index]): int(index)
        for index in np.argsort(-distances)
        if distances[index] <= max(old[index][2], LEAST_RADIUS_PX)
    }
