"""A project's runs and their frames."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from napari_holo3d.data.frames import FrameSource
from napari_holo3d.data.identity import IdentifiedFrames, lighting_digest
from napari_holo3d.data.store.database import IN_LIST, Database, as_list
from napari_holo3d.data.store.history import UNUSED_CROPS, History
from napari_holo3d.data.store.runs.frame_index import FrameIndex, Match, of_run
from napari_holo3d.data.store.runs.lighting import following
from napari_holo3d.data.store.samples import drop_empty_samples, start_sample
from napari_holo3d.errors import InputError
from napari_holo3d.specs import DepthRange, DetectionLimits, RunSettings

# Black frames are all alike, but each stands for water that went by unseen.
_SAMPLED = (
    "status != 'gone' AND (status != 'copy'"
    " OR digest IN (SELECT digest FROM frames WHERE status = 'skipped'))"
)


@dataclass(frozen=True)
class RunRecord:
    """One recording, or one import of crops, which has no frames and no `sample`."""

    run_id: int
    name: str
    settings: RunSettings
    z_range_um: DepthRange | None
    frame_count: int
    limits: DetectionLimits
    sample: str | None


class RunStore:
    """`Project.runs`."""

    def __init__(self, database: Database, history: History) -> None:
        self._database, self._history = database, history
        self._folder = database.path.parent
        self.index = FrameIndex(database)

    def all(self) -> list[RunRecord]:
        """Every run, oldest first."""
        return self._records("1 ORDER BY run_id")

    def get(self, run_id: int) -> RunRecord:
        for run in self._records("run_id = ?", run_id):
            return run
        raise InputError(f"The project has no run {run_id}: choose one from its list of runs.")

    def settings_in_use(self) -> list[RunSettings]:
        """Each set of settings that a run has, once."""
        sql = "SELECT json FROM settings WHERE settings_id IN (SELECT settings_id FROM runs)"
        return [RunSettings.from_json(text) for (text,) in self._database.execute(sql)]

    def settings_of(self, match: Match) -> list[RunSettings]:
        """The settings that the project has for some frames: by their content, else their files."""
        by_content = [row.run_id for row in match.stored.values() if row.digest][:1]
        run_ids = match.run_ids if len(match.run_ids) > 1 else by_content or match.run_ids
        return [self._following(self.get(run_id), match.moves) for run_id in run_ids]

    def add(self, name: str, settings: RunSettings, sample_id: int | None = None) -> int:
        """Start a run, and give its id."""
        with self._database.transaction():
            row = {"name": name, "settings_id": self.settings_id(settings), "sample_id": sample_id}
            return self._database.insert("runs", row)

    def register(
        self, match: Match, settings: RunSettings, name: str, watched: bool = False
    ) -> int:
        """Make matched frames one run with these settings, joining any runs that hold some.

        A new run is a sample of its own, which has this `name` unless that is taken.
        """
        database, lighting = self._database, lighting_digest(settings)
        with database.transaction():
            self._follow(match.moves)
            if match.run_ids:
                run_id, *others = match.run_ids
            else:
                folder = match.frames.sources[0].path.parent
                parent = folder.parent if folder.name == name else folder
                sample_id, name = start_sample(database, name, parent.name)
                run_id, others = self.add(name, settings, sample_id), []
            for table in ("frames", "objects"):
                sql = f"UPDATE {table} SET run_id = ? WHERE run_id {IN_LIST}"
                database.execute(sql, run_id, as_list(others))
            if database.execute(
                "UPDATE runs SET settings_id = ?1, warning = NULL"
                " WHERE run_id = ?2 AND settings_id != ?1 RETURNING 1",
                self.settings_id(settings),
                run_id,
            ):
                self._history.finalise_placements(run_id)
            database.execute(
                "UPDATE runs SET watched = max(watched, ?), lighting_digest = ? WHERE run_id = ?",
                watched,
                lighting,
                run_id,
            )
            self.index.apply(match, run_id, settings.geometry.has_steps)
            self.drop_empty()
        return run_id

    def drop_empty(self) -> None:
        """Forget the runs that have no frames and no objects, and the samples that have no runs."""
        self._database.execute(
            "DELETE FROM runs WHERE NOT EXISTS (SELECT 1 FROM frames WHERE run_id = runs.run_id)"
            " AND NOT EXISTS (SELECT 1 FROM objects WHERE run_id = runs.run_id)"
        )
        drop_empty_samples(self._database)

    def relink(self, found: IdentifiedFrames) -> int:
        """Point stored frames at those of `found` that have their content. Returns how many."""
        places: dict[str | None, list[FrameSource]] = {}
        for source, identity in found.identities.items():
            places.setdefault(identity.digest, []).append(source)
        stored = {}
        for row in self.index.with_content(found):
            if row.status != "gone" and (same := places[row.digest]):
                same.sort(
                    key=lambda new: (new != row.source, new.path.name != row.source.path.name)
                )
                stored[same.pop(0)] = row
        with self._database.transaction():
            self._follow(Match(found, [], stored, set(), []).moves)
            self.index.relocate(found, stored)
            self.index.renumber()
        return len(stored)

    def remove(self, run_id: int) -> None:
        """Take a run out of the project, with its objects and their history. It backs up first."""
        database, run_id = self._database, self.get(run_id).run_id
        own = "IN (SELECT object_id FROM objects WHERE run_id = ?1)"
        with database.irreversibly("removing a run"), database.transaction():
            database.execute(f"DELETE FROM changes WHERE object_id {own}", run_id)
            database.execute("DELETE FROM edits WHERE edit_id NOT IN (SELECT edit_id FROM changes)")
            for table in ("objects", "frames", "runs"):
                database.execute(f"DELETE FROM {table} WHERE run_id = ?", run_id)
            database.execute(UNUSED_CROPS)
            drop_empty_samples(database)
            database.execute(
                "UPDATE frames SET status = 'pending' WHERE status = 'copy' AND digest NOT IN"
                " (SELECT digest FROM frames WHERE status != 'copy' AND digest NOT NULL)"
            )
            self.index.renumber()

    def frames(self, run_id: int, frame_ids: Iterable[int] | None = None) -> pd.DataFrame:
        """A run's frames, in order: `frame_id, frame, path, page, status, note, search_key`."""
        condition, parameters = of_run(run_id, frame_ids)
        table = self._database.table(
            "SELECT frame_id, number AS frame, path, page, status, note, search_key"
            f" FROM frames WHERE {condition} AND status != 'gone' ORDER BY number",
            *parameters,
        )
        return table.assign(path=[self._folder / path for path in table.path])

    def file_names(self, run_id: int) -> str:
        """All of a run's paths as one text, which is quick to read and to compare."""
        sql = "SELECT group_concat(path) FROM frames WHERE run_id = ? AND status != 'gone'"
        return self._database.value(sql, run_id)

    def search_methods(self, run_id: int) -> tuple[list[int], str]:
        """The ids of a run's searched frames, rising, and the method that searched most of them."""
        done = "FROM frames WHERE run_id = ? AND status = 'done'"
        ids = json.loads(self._database.value(f"SELECT json_group_array(frame_id) {done}", run_id))
        method = self._database.value(
            f"SELECT substr(search_key, 0, instr(search_key || ' ', ' ')) AS method {done}"
            " GROUP BY method ORDER BY count(*) DESC, method",
            run_id,
        )
        return sorted(ids), method or ""

    def searched(self, run_id: int | None = None) -> pd.DataFrame:
        """The holograms that are done, with the volume searched and the `limits` that were set.

        `order` is a hologram's place among them. `step` is its place in its run, less any copies.
        With a `run_id`, they are only that run's.
        """
        where, parameters = ("1", ()) if run_id is None else ("run_id = ?", (run_id,))
        table = self._database.table(
            'SELECT frame_id, run_id, row_number() OVER (ORDER BY number) - 1 AS "order", step,'
            " height_px, width_px, near_um, far_um, limits, water_depth_m FROM (SELECT *,"
            " row_number() OVER (PARTITION BY run_id ORDER BY number) - 1 AS step"
            f" FROM frames WHERE {_SAMPLED} AND {where}) WHERE status = 'done' ORDER BY number",
            *parameters,
        )
        return table.assign(
            step=table.step // table.run_id.map(_frames_each(self._records(where, *parameters))),
            limits=table.limits.map({text: _limits_from(text) for text in table.limits.unique()}),
            water_depth_m=table.water_depth_m.astype(float),
        )

    def skipped(self) -> dict[int, list[str]]:
        """By run, what was wrong with each frame that could not be searched."""
        sql = "SELECT run_id, note FROM frames WHERE status = 'skipped' ORDER BY number"
        reasons: dict[int, list[str]] = {}
        for run_id, note in self._database.execute(sql):
            reasons.setdefault(run_id, []).append(note)
        return reasons

    def warnings(self) -> dict[int, str]:
        """By run, what its detection found that bears on its counts."""
        return dict(
            self._database.execute("SELECT run_id, warning FROM runs WHERE warning NOT NULL")
        )

    def set_warning(self, run_id: int, warning: str | None) -> None:
        self._database.execute("UPDATE runs SET warning = ? WHERE run_id = ?", warning, run_id)

    def recovery(self, run_id: int) -> tuple[str, str]:
        """What its stored recovery was measured for, and that recovery. Both may be empty."""
        sql = "SELECT coalesce(recovery_key, ''), coalesce(recovery, '') FROM runs WHERE run_id = ?"
        return self._database.execute(sql, run_id)[0]

    def set_recovery(self, run_id: int, key: str, recovery: str) -> None:
        sql = "UPDATE runs SET recovery_key = ?, recovery = ? WHERE run_id = ?"
        self._database.execute(sql, key, recovery, run_id)

    def set_limits(self, run_id: int, limits: DetectionLimits) -> None:
        """Set the limits of a run's searches from now on."""
        sql = "UPDATE runs SET limits = ? WHERE run_id = ?"
        self._database.execute(sql, json.dumps(asdict(limits)), run_id)

    def hologram_counts(self) -> dict[int, int]:
        """By each run that has any, its holograms of the sample, whether searched or not."""
        sql = f"SELECT run_id, count(*) FROM frames WHERE {_SAMPLED} AND status != 'background'"
        counts, each = self._database.execute(f"{sql} GROUP BY run_id"), _frames_each(self.all())
        return {run_id: count // each[run_id] for run_id, count in counts}

    def mark_searched(
        self, frame_id: int, shape: tuple[int, int], z_range_um: DepthRange, search_key: str
    ) -> None:
        """Record the volume that was searched in a frame, within its run's present limits."""
        with self._database.transaction():
            run_id = self._database.value(
                "UPDATE frames SET status = 'done', note = NULL, height_px = ?, width_px = ?,"
                " near_um = ?, far_um = ?, search_key = ?,"
                " limits = (SELECT limits FROM runs WHERE runs.run_id = frames.run_id)"
                " WHERE frame_id = ? RETURNING run_id",
                *shape,
                *z_range_um,
                search_key,
                frame_id,
            )
            self._database.execute(
                "UPDATE runs SET near_um = ?, far_um = ? WHERE run_id = ?", *z_range_um, run_id
            )

    def mark_skipped(self, frame_id: int, reason: str) -> None:
        """Record that a frame could not be searched. Its file is read anew the next time."""
        self._database.execute(
            "UPDATE frames SET status = 'skipped', note = ?, search_key = NULL, stamp = NULL"
            " WHERE frame_id = ?",
            reason,
            frame_id,
        )

    def mark_pending(self, frame_id: int) -> None:
        sql = "UPDATE frames SET status = 'pending', search_key = NULL WHERE frame_id = ?"
        self._database.execute(sql, frame_id)

    def mark_background(self, frame_id: int) -> None:
        """Record that a frame is the run's background, and so no part of the sample."""
        self._database.execute(
            "UPDATE frames SET status = 'background', search_key = NULL WHERE frame_id = ?",
            frame_id,
        )

    def settings_id(self, settings: RunSettings) -> int:
        """The row that holds these settings, made if it is new."""
        text = settings.to_json()
        self._database.execute("INSERT OR IGNORE INTO settings (json) VALUES (?)", text)
        return self._database.value("SELECT settings_id FROM settings WHERE json = ?", text)

    def _records(self, condition: str, *parameters: int) -> list[RunRecord]:
        rows = self._database.execute(
            "SELECT run_id, runs.name, json, near_um, far_um, limits, samples.name,"
            " (SELECT count(*) FROM frames WHERE frames.run_id = runs.run_id AND status != 'gone')"
            " FROM runs JOIN settings USING (settings_id) LEFT JOIN samples USING (sample_id)"
            f" WHERE {condition}",
            *parameters,
        )
        return [
            RunRecord(
                run_id,
                name,
                RunSettings.from_json(text),
                None if near is None else DepthRange(near, far),
                count,
                _limits_from(limits),
                sample,
            )
            for run_id, name, text, near, far, limits, sample, count in rows
        ]

    def _follow(self, moves: Mapping[Path, Path]) -> None:
        for run in self.all() if moves else ():
            self._database.execute(
                "UPDATE OR IGNORE settings SET json = ? WHERE json = ?",
                self._following(run, moves).to_json(),
                run.settings.to_json(),
            )

    def _following(self, run: RunRecord, moves: Mapping[Path, Path]) -> RunSettings:
        """Its settings, with the background and reference where their content is now."""
        sql = "SELECT lighting_digest FROM runs WHERE run_id = ?"
        return following(run.settings, moves, self._database.value(sql, run.run_id))


def _frames_each(runs: list[RunRecord]) -> dict[int, int]:
    return {
        run.run_id: run.settings.geometry.frames_each(run.frame_count)
        for run in runs
        if run.frame_count
    }


def _limits_from(text: str) -> DetectionLimits:
    return DetectionLimits(**json.loads(text))
