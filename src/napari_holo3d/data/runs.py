"""A project's runs and their frames."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

import pandas as pd

from napari_holo3d.data.database import IN_LIST, Database, as_list
from napari_holo3d.data.files import fingerprint
from napari_holo3d.data.frames import FrameSource, natural_order
from napari_holo3d.data.history import History
from napari_holo3d.errors import InputError
from napari_holo3d.specs import DepthRange, RunSettings


@dataclass(frozen=True)
class RunRecord:
    """One recording, or one import of crops, which has no frames."""

    run_id: int
    name: str
    settings: RunSettings
    z_range_um: DepthRange | None
    frame_count: int


class RunStore:
    """`Project.runs`."""

    def __init__(self, database: Database, history: History) -> None:
        self._database, self._history = database, history
        self._folder = database.path.parent

    def all(self) -> list[RunRecord]:
        """Every run, oldest first."""
        rows = self._database.execute(
            "SELECT run_id, name, json, near_um, far_um,"
            " (SELECT count(*) FROM frames WHERE frames.run_id = runs.run_id)"
            " FROM runs JOIN settings USING (settings_id) ORDER BY run_id"
        )
        return [
            RunRecord(
                run_id,
                name,
                RunSettings.from_json(text),
                None if near is None else DepthRange(near, far),
                count,
            )
            for run_id, name, text, near, far, count in rows
        ]

    def get(self, run_id: int) -> RunRecord:
        return next(run for run in self.all() if run.run_id == run_id)

    def holding(self, sources: Sequence[FrameSource]) -> list[RunRecord]:
        """The runs that already hold any of these files."""
        paths = as_list({self._stored(source.path) for source in sources})
        rows = self._database.execute(
            f"SELECT DISTINCT run_id FROM frames WHERE path {IN_LIST}", paths
        )
        return [run for run in self.all() if (run.run_id,) in rows]

    def add(self, name: str, settings: RunSettings) -> int:
        """Start a run, and give its id."""
        with self._database.transaction():
            return self._database.insert(
                "runs", {"name": name, "settings_id": self.settings_id(settings)}
            )

    def register(self, sources: Sequence[FrameSource], settings: RunSettings) -> int:
        """Make these frames one run with these settings, joining any runs that hold some."""
        database, new = self._database, self.follow_moves(sources)
        with database.transaction():
            known = [run.run_id for run in self.holding(sources)]
            first = sources[0].path
            name = first.name if first == sources[-1].path else first.parent.name
            run_id = known[0] if known else self.add(name, settings)
            for other in known[1:]:
                for table in ("frames", "objects"):
                    database.execute(
                        f"UPDATE {table} SET run_id = ? WHERE run_id = ?", run_id, other
                    )
                database.execute("DELETE FROM runs WHERE run_id = ?", other)
            if database.execute(
                "UPDATE runs SET settings_id = ?1, warning = NULL"
                " WHERE run_id = ?2 AND settings_id != ?1 RETURNING 1",
                self.settings_id(settings),
                run_id,
            ):
                self._history.finalise_placements(run_id)
            database.execute_many(
                "INSERT OR IGNORE INTO frames (run_id, path, page, fingerprint, number)"
                " VALUES (?, ?, ?, ?, -1)",
                ((run_id, self._stored(path), page, new.get(path)) for path, page in sources),
            )
            self._keep_step_order(
                run_id, sources if settings.geometry.kind == "phase-shift" else ()
            )
            self._renumber()
        return run_id

    def frames(self, run_id: int) -> pd.DataFrame:
        """A run's frames in order: `frame_id, frame, path, page, status, note, search_key`."""
        table = self._database.table(
            "SELECT frame_id, number AS frame, path, page, status, note, search_key"
            " FROM frames WHERE run_id = ? ORDER BY number",
            run_id,
        )
        return table.assign(path=[self._folder / path for path in table.path])

    def searched(self) -> pd.DataFrame:
        """The frames that are done, each with its `order` among them and the volume searched."""
        return self._database.table(
            'SELECT frame_id, run_id, row_number() OVER (ORDER BY number) - 1 AS "order",'
            " height_px, width_px, near_um, far_um FROM frames WHERE status = 'done'"
            " ORDER BY number"
        )

    def skipped(self) -> list[str]:
        """What was wrong with each frame that could not be searched."""
        sql = "SELECT note FROM frames WHERE status = 'skipped' ORDER BY number"
        return [note for (note,) in self._database.execute(sql)]

    def warnings(self) -> list[str]:
        """What each run's detection found that bears on its counts."""
        sql = "SELECT name || ': ' || warning FROM runs WHERE warning NOT NULL ORDER BY run_id"
        return [text for (text,) in self._database.execute(sql)]

    def set_warning(self, run_id: int, warning: str | None) -> None:
        self._database.execute("UPDATE runs SET warning = ? WHERE run_id = ?", warning, run_id)

    def unsearched_shares(self) -> tuple[float, float]:
        """The shares of all holograms that were skipped, and that are yet to be searched."""
        runs = [run for run in self.all() if run.frame_count]
        total = sum(r.frame_count // r.settings.geometry.frames_each(r.frame_count) for r in runs)
        total -= self._database.value("SELECT count(*) FROM frames WHERE status = 'background'")
        skipped = len(self.skipped())
        return skipped / total, max(0, 1 - (skipped + len(self.searched())) / total)

    def follow_moves(self, sources: Sequence[FrameSource]) -> dict[Path, str | None]:
        """Let a new file that is a missing one take its place, or its objects would count twice.

        Returns the fingerprints of the files that were new.
        """
        stored = set(self._stored_paths())
        paths = {source.path for source in sources}
        new = {path: fingerprint(path) for path in paths if self._stored(path) not in stored}
        missing, moves = defaultdict[str | None, list[str]](list), {}
        for old, mark in self._database.execute(
            f"SELECT DISTINCT path, fingerprint FROM frames WHERE fingerprint {IN_LIST}"
            " ORDER BY number DESC",
            as_list(filter(None, new.values())),
        ):
            if not (self._folder / old).exists():
                missing[mark].append(old)
        for path in natural_order(new) if missing else ():
            if twins := missing[new[path]]:
                moves[twins.pop()] = self._stored(path)
        if moves:
            self._move(moves)
        return new

    def relink(self, folder: Path) -> int:
        """Point at raw frames that have moved into `folder`, by name. Returns how many files."""
        stored = self._stored_paths()
        missing = [path for path in stored if not (self._folder / path).exists()]
        moves = {}
        for path in missing:
            parts = PureWindowsPath(path).parts  # It takes either kind of slash.
            # The longest ending that fits, so that runs with the same file names stay apart.
            endings = (folder.resolve().joinpath(*parts[first:]) for first in range(1, len(parts)))
            if found := next((each for each in endings if each.is_file()), None):
                moves[path] = self._stored(found)
        if not moves:
            cause = (
                f"None of the {len(missing)} missing files is in {folder}"
                if missing
                else "No frame is missing"
            )
            raise InputError(f"{cause}: give the folder that the raw frames have moved to.")
        if len({*moves.values()} - {*stored}) < len(moves):
            raise InputError(f"Several runs fit the files in {folder}: give the folder above it.")
        self._move(moves)
        return len(moves)

    def mark_searched(
        self, frame_id: int, shape: tuple[int, int], z_range_um: DepthRange, search_key: str
    ) -> None:
        """Record the volume that was searched in a frame."""
        with self._database.transaction():
            run_id = self._database.value(
                "UPDATE frames SET status = 'done', note = NULL, height_px = ?, width_px = ?,"
                " near_um = ?, far_um = ?, search_key = ? WHERE frame_id = ? RETURNING run_id",
                *shape,
                *z_range_um,
                search_key,
                frame_id,
            )
            self._database.execute(
                "UPDATE runs SET near_um = ?, far_um = ? WHERE run_id = ?", *z_range_um, run_id
            )

    def mark_skipped(self, frame_id: int, reason: str) -> None:
        """Record that a frame could not be searched. One that was searched earlier stays done."""
        self._database.execute(
            "UPDATE frames SET status = 'skipped', note = ?"
            " WHERE frame_id = ? AND status != 'done'",
            reason,
            frame_id,
        )

    def mark_background(self, frame_id: int) -> None:
        """Record that a frame is the run's background, and so no part of the sample."""
        self._database.execute(
            "UPDATE frames SET status = 'background', search_key = NULL WHERE frame_id = ?",
            frame_id,
        )

    def renew_fingerprints(self, paths: Iterable[Path]) -> None:
        rows = [(fingerprint(path), self._stored(path)) for path in set(paths)]
        self._database.execute_many("UPDATE frames SET fingerprint = ? WHERE path = ?", rows)

    def settings_id(self, settings: RunSettings) -> int:
        """The row that holds these settings, made if it is new."""
        text = settings.to_json()
        self._database.execute("INSERT OR IGNORE INTO settings (json) VALUES (?)", text)
        return self._database.value("SELECT settings_id FROM settings WHERE json = ?", text)

    def _move(self, moves: dict[str, str]) -> None:
        """From old stored paths to new ones. A background follows if it has moved with them."""
        folders = {
            (self._folder / old).parent: (self._folder / new).parent for old, new in moves.items()
        }

        def moved(path: Path) -> str:
            near = [(old, new) for old, new in folders.items() if old.anchor == path.anchor]
            beside = (new / os.path.relpath(path, old) for old, new in near)
            places = [path, *beside, *(new / path.name for new in folders.values())]
            return str(next(filter(Path.exists, map(Path.resolve, places)), path))

        with self._database.transaction():
            self._database.execute_many(
                "UPDATE frames SET path = ?2 WHERE path = ?1", moves.items()
            )
            for run in self.all():
                background = tuple(moved(Path(each)) for each in run.settings.background)
                self._database.execute(
                    "UPDATE OR IGNORE settings SET json = ? WHERE json = ?",
                    replace(run.settings, background=background).to_json(),
                    run.settings.to_json(),
                )

    def _stored_paths(self) -> list[str]:
        return [path for (path,) in self._database.execute("SELECT DISTINCT path FROM frames")]

    def _stored(self, path: Path) -> str:
        inside = path.is_relative_to(self._folder)
        return path.relative_to(self._folder).as_posix() if inside else str(path)

    def _keep_step_order(self, run_id: int, steps: Sequence[FrameSource]) -> None:
        database = self._database
        if not steps:
            database.execute(
                "UPDATE frames SET step_order = NULL WHERE run_id = ? AND step_order NOT NULL",
                run_id,
            )
        first = database.value("SELECT coalesce(max(step_order), 0) + 1 FROM frames")
        database.execute_many(
            "UPDATE frames SET step_order = ? WHERE path = ? AND page = ?",
            ((order, self._stored(path), page) for order, (path, page) in enumerate(steps, first)),
        )

    def _renumber(self) -> None:
        rows = self._database.execute(
            "SELECT run_id, path, page, frame_id, number, step_order FROM frames"
        )
        rank = {path: place for place, path in enumerate(natural_order({row[1] for row in rows}))}
        rows.sort(key=lambda row: (row[0], row[5] or math.inf, rank[row[1]], row[2]))
        self._database.execute_many(
            "UPDATE frames SET number = ? WHERE frame_id = ?",
            ((number, row[3]) for number, row in enumerate(rows) if number != row[4]),
        )
