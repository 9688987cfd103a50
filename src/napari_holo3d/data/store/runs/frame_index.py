"""Which of a project's frames lies in which file. Frames are matched by their content.

When a frame's content is no longer in its run's files, the frame is gone. Its objects leave the
counts, and those that people have edited stay as crops. All come back if the content does.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from napari_holo3d.data.formats import circumstances_of
from napari_holo3d.data.frames import Frames, FrameSource, natural_order
from napari_holo3d.data.identity import (
    FILE_DIGEST_PREFIX,
    IdentifiedFrames,
    Identity,
    file_digest,
    identify,
)
from napari_holo3d.data.store.database import IN_LIST, Database, as_list
from napari_holo3d.data.store.history import EDITED
from napari_holo3d.progress import Progress, silent

_HIDDEN = 2
_PRESENT = "status != 'gone'"


class StoredFrame(NamedTuple):
    """A row of the frames table. `source` is where it was last seen."""

    frame_id: int
    run_id: int
    source: FrameSource
    digest: str | None
    status: str


@dataclass(frozen=True)
class Match:
    """What a project holds of some frames.

    Attributes
    ----------
    frames : those frames, and whatever the other files of their run hold now.
    run_ids : the runs that they belong to, which are none if they are a new run.
    stored : the stored frame that each place holds, where it holds one.
    copies : the places whose content is counted elsewhere.
    gone : the frames of those runs that no place holds any longer.
    """

    frames: IdentifiedFrames
    run_ids: list[int]
    stored: dict[FrameSource, StoredFrame]
    copies: set[FrameSource]
    gone: list[StoredFrame]

    @property
    def moves(self) -> dict[Path, Path]:
        """From the old folders of frames that have moved to their new ones."""
        pairs = ((old.source.path.parent, new.path.parent) for new, old in self.stored.items())
        return {old: new for old, new in pairs if old != new}


def of_run(run_id: int, frame_ids: Iterable[int] | None) -> tuple[str, list[Any]]:
    """A condition on frames, with its parameters: a run's, or those of them with these ids."""
    if frame_ids is None:
        return "run_id = ?", [run_id]
    # The plus keeps SQLite from going through the whole run for a few.
    return f"+run_id = ? AND frame_id {IN_LIST}", [run_id, as_list(frame_ids)]


class FrameIndex:
    """`Project.runs.index`. Only `apply`, `append`, `relocate` and `retire` write."""

    def __init__(self, database: Database) -> None:
        self._database, self._folder = database, database.path.parent

    def identify(self, frames: Frames, progress: Progress = silent) -> IdentifiedFrames:
        """Frames with their digests. Files that are as the project last saw them are not read."""
        if isinstance(frames, IdentifiedFrames):
            return frames
        paths = as_list({self.stored_path(source.path) for source in frames.sources})
        return identify(frames.sources, self._identities(f"path {IN_LIST}", paths), progress)

    def frames_of(self, run_id: int, frame_ids: Iterable[int] | None = None) -> IdentifiedFrames:
        """A run's frames in order, or some of them, as the project last saw them."""
        condition, parameters = of_run(run_id, frame_ids)
        return IdentifiedFrames(self._identities(condition, *parameters))

    def ids_of(self, run_id: int) -> list[int]:
        """The ids of a run's frames, in order."""
        sql = f"SELECT frame_id FROM frames WHERE run_id = ? AND {_PRESENT} ORDER BY number"
        return [frame_id for (frame_id,) in self._database.execute(sql, run_id)]

    def append(self, run_id: int, frames: IdentifiedFrames) -> bool:
        """Add frames after a run's last, without looking at the others.

        Frames that the run has already only get their stamps. It adds nothing, and gives False,
        if any needs `match`: one that has changed, moved, been copied or is out of order.
        """
        database = self._database
        paths = as_list({self.stored_path(source.path) for source in frames.sources})
        with database.transaction():
            stored = {
                row.source: row for row in self._rows(f"{_PRESENT} AND path {IN_LIST}", paths)
            }
            new = frames.only(source for source in frames.sources if source not in stored)
            held = {(run_id, source, each.digest) for source, each in frames.identities.items()}
            ends = database.execute(
                f"SELECT path, number FROM frames INDEXED BY frames_by_number WHERE {_PRESENT}"
                " AND run_id = ? ORDER BY number DESC LIMIT 1",
                run_id,
            )
            if not ends or any((r.run_id, r.source, r.digest) not in held for r in stored.values()):
                return False
            last, number = ends[0]
            order = list(dict.fromkeys([last, *(self._place(each)[0] for each in new.sources)]))
            is_distinct = len(set(new.digests) - {None}) == len(new) and not self.with_content(new)
            if not is_distinct or natural_order(order) != order:
                return False
            self.relocate(frames, stored)
            database.execute(
                f"UPDATE frames SET number = number + ? WHERE number > ? AND {_PRESENT}",
                len(new),
                number,
            )
            self._insert(run_id, new.identities, set(), number + 1)
        return True

    def match(self, given: IdentifiedFrames, keep_repeats: bool = False) -> Match:
        """Find some frames in the project. Phase steps `keep_repeats`, since each has a place."""
        paths = as_list({self.stored_path(source.path) for source in given.sources})
        run_ids = sorted(
            {row.run_id for row in self._rows(f"{_PRESENT} AND path {IN_LIST}", paths)}
        )
        frames = given
        if not run_ids:
            run_ids, frames = self._run_with_content(given)
        else:
            frames = self._with_other_files(given, run_ids)

        candidates = defaultdict[str | None, list[StoredFrame]](list)
        known = self.with_content(frames)
        elsewhere = [row for row in known if row.run_id not in run_ids and row.status != "gone"]
        originals = {row.digest: row.run_id for row in self._in_place(elsewhere)}
        for row in known:
            # Format 1 let two runs count one frame. The earlier run keeps it.
            original = originals.get(row.digest)
            if not original or (row.run_id in run_ids and (keep_repeats or row.run_id < original)):
                candidates[row.digest].append(row)
        counted = set(originals)
        stored, copies = {}, set()
        for source, (digest, _) in frames.identities.items():
            if digest in counted and not (keep_repeats or candidates[digest]):
                copies.add(source)
            elif rows := candidates[digest]:
                rows.sort(key=lambda row: (row.source != source, row.status == "gone"))
                stored[source] = rows[0]
                candidates[digest] = rows[1:] if keep_repeats else []
            if digest is not None:
                counted.add(digest)
        kept = {row.frame_id for row in stored.values()}
        own = self._rows(f"{_PRESENT} AND run_id {IN_LIST}", as_list(run_ids))
        # A file that can't be read keeps its row, and so the reason why it was skipped.
        for row in own:
            if row.digest is None and frames.identities.get(row.source) == Identity(None):
                stored[row.source] = row
                kept.add(row.frame_id)
        gone = [row for row in own if row.frame_id not in kept]
        return Match(frames, run_ids, stored, copies, gone)

    def with_content(self, frames: IdentifiedFrames) -> list[StoredFrame]:
        """The stored frames, other than copies, that have any of these frames' content."""
        digests = {digest: digest for digest in frames.digests if digest}
        if self._database.value(f"SELECT 1 FROM frames WHERE digest GLOB '{FILE_DIGEST_PREFIX}*'"):
            for source, (digest, _) in frames.identities.items():
                if digest and (alias := file_digest(source)):
                    digests[alias] = digest
        rows = self._rows(f"status != 'copy' AND digest {IN_LIST}", as_list(digests))
        return [row._replace(digest=digests[str(row.digest)]) for row in rows]

    def apply(self, match: Match, run_id: int, in_given_order: bool = False) -> None:
        """Make a run of the matched frames. Call it within a transaction."""
        self.retire(match.gone)
        self.relocate(match.frames, match.stored, run_id)
        identities = match.frames.identities.items()
        new = {source: each for source, each in identities if source not in match.stored}
        self._insert(run_id, new, match.copies)
        self._database.execute(
            "UPDATE frames SET step_order = NULL WHERE run_id = ? AND step_order NOT NULL", run_id
        )
        self._database.execute_many(
            f"UPDATE frames SET step_order = ? WHERE path = ? AND page = ? AND {_PRESENT}",
            (
                (order, *self._place(source))
                for order, source in enumerate(match.frames.sources if in_given_order else (), 1)
            ),
        )
        # Frames that came from other runs have left gaps there.
        self.renumber(min([run_id, *(row.run_id for row in match.stored.values())]))

    def relocate(
        self,
        frames: IdentifiedFrames,
        stored: Mapping[FrameSource, StoredFrame],
        run_id: int | None = None,
    ) -> None:
        """Put stored frames and their objects at these places, and into a run if one is given."""
        database = self._database
        moved = {
            source: row
            for source, row in stored.items()
            if row.source != source or row.status == "gone" or run_id not in (None, row.run_id)
        }
        # Frames may swap places, so all leave theirs first.
        database.execute_many(
            "UPDATE frames SET status = 'gone' WHERE frame_id = ?",
            ((row.frame_id,) for row in moved.values()),
        )
        for source, row in moved.items():
            place, run = self._place(source), run_id or row.run_id
            self.retire(self._rows(f"{_PRESENT} AND path = ? AND page = ?", *place))
            database.execute(
                "UPDATE frames SET path = ?, page = ?, run_id = ?, status = iif(?4 != 'gone', ?4,"
                " iif(search_key IS NULL, 'pending', 'done')) WHERE frame_id = ?5",
                *place,
                run,
                row.status,
                row.frame_id,
            )
            database.execute(
                "UPDATE objects SET run_id = ?1, frame_id = ?2, former_frame_id = NULL,"
                f" deleted = deleted % {_HIDDEN} WHERE frame_id = ?2 OR former_frame_id = ?2",
                run,
                row.frame_id,
            )
        database.execute_many(
            "UPDATE frames SET digest = ?1, stamp = ?2"
            " WHERE frame_id = ?3 AND (digest IS NOT ?1 OR stamp IS NOT ?2)",
            ((*frames.identities[source], row.frame_id) for source, row in stored.items()),
        )

    def retire(self, frames: Iterable[StoredFrame]) -> None:
        """Mark frames as gone. One with no objects is forgotten."""
        database, ids = self._database, as_list(row.frame_id for row in frames)
        database.execute(
            "UPDATE objects SET former_frame_id = frame_id, frame_id = NULL,"
            f" deleted = iif({EDITED}, deleted, {_HIDDEN}) WHERE frame_id {IN_LIST}",
            ids,
        )
        database.execute(f"UPDATE frames SET status = 'gone' WHERE frame_id {IN_LIST}", ids)
        database.execute(
            f"DELETE FROM frames WHERE frame_id {IN_LIST} AND NOT EXISTS"
            " (SELECT 1 FROM objects WHERE former_frame_id = frames.frame_id)",
            ids,
        )

    def present(self) -> list[StoredFrame]:
        """Every frame that is not gone."""
        return self._rows(_PRESENT)

    def renumber(self, first_run_id: int = 0) -> None:
        """Number the frames through the project. Those of earlier runs are as they were."""
        rows = self._database.execute(
            "SELECT run_id, path, page, frame_id, number, step_order FROM frames"
            f" WHERE {_PRESENT} AND run_id >= ?",
            first_run_id,
        )
        first = self._database.value(
            f"SELECT count(*) FROM frames WHERE {_PRESENT} AND run_id < ?", first_run_id
        )
        rank = {path: place for place, path in enumerate(natural_order({row[1] for row in rows}))}
        rows.sort(key=lambda row: (row[0], row[5] or math.inf, rank[row[1]], row[2]))
        self._database.execute_many(
            "UPDATE frames SET number = ? WHERE frame_id = ?",
            ((number, row[3]) for number, row in enumerate(rows, first) if number != row[4]),
        )

    def stored_path(self, path: Path) -> str:
        inside = path.is_relative_to(self._folder)
        return path.relative_to(self._folder).as_posix() if inside else str(path)

    def _insert(
        self,
        run_id: int,
        identities: Mapping[FrameSource, Identity],
        copies: set[FrameSource],
        first_number: int = 0,
    ) -> None:
        self._database.execute_many(
            "INSERT INTO frames (run_id, path, page, digest, stamp, status, time, water_depth_m,"
            " number) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (
                    run_id,
                    *self._place(source),
                    *identity,
                    ("pending", "copy")[source in copies],
                    *circumstances_of(source.path),
                    number,
                )
                for number, (source, identity) in enumerate(identities.items(), first_number)
            ),
        )

    def _with_other_files(self, given: IdentifiedFrames, run_ids: list[int]) -> IdentifiedFrames:
        """With the rest of the runs' frames as they are now."""
        runs = as_list(run_ids)
        known = self._identities(f"run_id {IN_LIST}", runs)
        read = {source.path for source in given.sources}
        others = [source for source in known if source not in given.identities]
        now = identify([each for each in others if each.path.exists()], known).identities
        # A stack that has been written again may have fewer pages.
        now = {
            source: each for source, each in now.items() if each.digest or source.path not in read
        }
        identities = now | given.identities
        if self._database.value(f"SELECT max(watched) FROM runs WHERE run_id {IN_LIST}", runs):
            seen = {None, *(each.digest for each in identities.values())}
            cleared = (each for each in others if not each.path.exists())
            identities |= {each: known[each] for each in cleared if known[each].digest not in seen}
        if len(identities) == len(given):
            return given
        order = dict.fromkeys([*filter(identities.__contains__, known), *given.sources])
        return IdentifiedFrames(identities).only(order)

    def _run_with_content(self, given: IdentifiedFrames) -> tuple[list[int], IdentifiedFrames]:
        """The run that new files are a copy of, or that has moved to them, and its frames."""
        rows = [row for row in self.with_content(given) if row.status != "gone"]
        if len(run_ids := sorted({row.run_id for row in rows})) == 1:
            own = self._rows(f"{_PRESENT} AND status != 'copy' AND run_id = ?", *run_ids)
            # A shared background or black frame must not pass a new recording off as an old one.
            if 2 * len(rows) > len(own) and not self._in_place(own):
                return run_ids, given
            originals = self._in_place(rows)
            if {row.digest for row in originals} >= set(given.digests) - {None}:
                frames = self.identify(Frames(row.source for row in originals))
                return run_ids, self._with_other_files(frames, run_ids)
        return [], given

    def _in_place(self, rows: Sequence[StoredFrame]) -> list[StoredFrame]:
        """Those whose files still hold them."""
        rows = [row for row in rows if row.digest and row.source.path.exists()]
        now = self.identify(Frames(row.source for row in rows)).identities
        return [
            row
            for row in rows
            if row.digest == now[row.source].digest or row.digest == file_digest(row.source)
        ]

    def _identities(self, condition: str, *parameters: Any) -> dict[FrameSource, Identity]:
        rows = self._database.execute(
            f"SELECT path, page, digest, stamp FROM frames WHERE {_PRESENT} AND {condition}"
            " ORDER BY number",
            *parameters,
        )
        return {
            FrameSource(self._folder / path, page): Identity(*rest) for path, page, *rest in rows
        }

    def _rows(self, condition: str, *parameters: Any) -> list[StoredFrame]:
        rows = self._database.execute(
            f"SELECT frame_id, run_id, path, page, digest, status FROM frames WHERE {condition}"
            " ORDER BY number",
            *parameters,
        )
        return [
            StoredFrame(frame_id, run_id, FrameSource(self._folder / path, page), digest, status)
            for frame_id, run_id, path, page, digest, status in rows
        ]

    def _place(self, source: FrameSource) -> tuple[str, int]:
        return self.stored_path(source.path), source.page
