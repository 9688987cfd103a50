"""The runs, samples and frames of a merge."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from napari_holo3d.data.frames import FrameSource
from napari_holo3d.data.identity import FILE_DIGEST_PREFIX, file_digest
from napari_holo3d.data.store.database import Database
from napari_holo3d.data.store.runs import RunStore
from napari_holo3d.data.store.samples import free_name, start_sample
from napari_holo3d.errors import InputError
from napari_holo3d.specs import RunSettings

Row = dict[str, Any]

_FRAMES = "SELECT * FROM frames WHERE status NOT IN ('gone', 'copy') ORDER BY number"
_SEARCH = "status", "note", "search_key", "height_px", "width_px", "near_um", "far_um", "limits"
_EVERYWHERE = -math.inf, math.inf
_VOLUME = "chamber_depth_um", "pumped_ml"


class Pair(NamedTuple):
    """A frame in both projects. `searched` is the range that this one had searched, if any."""

    own_id: int
    other_id: int
    run_id: int
    searched: tuple[float, float] | None


def shared_frames(own: Database, other: Database) -> dict[int, Row]:
    """By the other project's frame ids, this one's frames of the same content."""
    ours, theirs = own.records(_FRAMES), other.records(_FRAMES)
    has_old = any(str(row["digest"]).startswith(FILE_DIGEST_PREFIX) for row in ours + theirs)

    def digests(database: Database, row: Row) -> Iterator[str]:
        source = FrameSource(database.path.parent / row["path"], row["page"])
        # Format 1 knew a frame by its file, which must then be read to find its match.
        return filter(None, [row["digest"], file_digest(source) if has_old else None])

    known = {digest: row for row in reversed(ours) for digest in digests(own, row)}
    return {
        row["frame_id"]: known[digest]
        for row in theirs
        for digest in digests(other, row)
        if digest in known
    }


class FrameMerge:
    """Brings in the frames that a project lacks. `replaced` has what that changes of its own."""

    def __init__(self, own: Database, other: Database, runs: RunStore, merge_id: int) -> None:
        self._own, self._other, self._runs, self._merge_id = own, other, runs, merge_id
        self._samples: dict[int, int] = {}
        self.replaced: list[tuple[str, int, Row]] = []
        self.notes: list[str] = []
        self.new_frames = 0

    def pairs(self) -> list[Pair]:
        """Each of the other project's frames, with its place in this one."""
        shared, pairs = shared_frames(self._own, self._other), []
        sql = "SELECT runs.*, json FROM runs JOIN settings USING (settings_id) WHERE sample_id"
        for run in self._other.records(sql):
            frames = self._other.records(
                _FRAMES.replace("ORDER", "AND run_id = ? ORDER"), run["run_id"]
            )
            known = [shared[row["frame_id"]] for row in frames if row["frame_id"] in shared]
            # A shared background or black frame does not make two recordings one.
            run_ids = [row["run_id"] for row in known if row["status"] in ("done", "pending")]
            if not frames:
                continue
            run_id = self._join_run(run, run_ids[0]) if run_ids else self._add_run(run)
            for row in frames:
                if mine := shared.get(row["frame_id"]):
                    pairs.append(self._join_frame(mine, row))
                else:
                    pairs += self._add_frame(row, run_id)
        self._runs.index.renumber()
        return pairs

    def _join_run(self, run: Row, run_id: int) -> int:
        mine, settings = self._runs.get(run_id), RunSettings.from_json(run["json"])
        if (mine.settings.optics, mine.settings.geometry.kind) != (
            settings.optics,
            settings.geometry.kind,
        ):
            raise InputError(
                f"{mine.name} has other optics or another geometry in the two projects "
                f"({mine.settings.optics}; {settings.optics}): detect one again with the other's."
            )
        sql = "SELECT samples.* FROM samples JOIN runs USING (sample_id) WHERE run_id = ?"
        (own,), (other,) = self._own.records(sql, run_id), self._other.records(sql, run["run_id"])
        self._samples.setdefault(run["sample_id"], sample_id := own["sample_id"])
        factors = json.loads(own.pop("factors")), json.loads(other.pop("factors"))
        given = {k: v for k, v in other.items() if v is not None and k not in ("sample_id", "name")}
        has_volume = any(own[name] for name in _VOLUME)
        new = {
            k: v for k, v in given.items() if own[k] is None and not (has_volume and k in _VOLUME)
        }
        differing = [name for name in given if name not in new and given[name] != own[name]]
        differing += [
            name for name, text in factors[1].items() if factors[0].get(name, text) != text
        ]
        if differing:
            self.notes.append(
                f"{own['name']} keeps its own {', '.join(differing)}, which differed."
            )
        if factors[1].keys() - factors[0].keys():
            new["factors"] = json.dumps(factors[1] | factors[0])
        self._replace("samples", sample_id, new)
        return run_id

    def _add_run(self, run: Row) -> int:
        own, other = self._own, self._other
        (sample,) = other.records("SELECT * FROM samples WHERE sample_id = ?", run["sample_id"])
        project = other.path.parent.name
        name = free_name(own, run["name"], project)
        if run["sample_id"] not in self._samples:
            sample_id, _ = start_sample(own, sample["name"], project)
            self._samples[run["sample_id"]] = sample_id
            # What applied to it there must go on applying, whatever is usual here.
            (usual,) = other.records("SELECT * FROM project")
            has_volume = any(sample[each] for each in _VOLUME)
            inherited = ["dilution", "frame_rate_hz", *(() if has_volume else _VOLUME)]
            sample |= {each: sample[each] or usual[each] for each in inherited}
            if (
                not any(usual[each] for each in _VOLUME)
                and usual["dilution"] == sample["dilution"] == 1
            ):
                sample["dilution"] = None
            own.update("samples", sample_id, _less(sample, "sample_id", "name"))
        settings = RunSettings.from_json(run["json"])
        run_id = self._runs.add(name, settings, self._samples[run["sample_id"]])
        kept = _less(run, "run_id", "name", "settings_id", "sample_id", "json", "recovery_key")
        own.update("runs", run_id, kept)
        if run["recovery_key"]:
            # Its frames get other ids, and may not be at hand to measure it again.
            own.update(
                "runs",
                run_id,
                {"recovery_key": json.dumps([json.loads(run["recovery_key"])[0], 0, ""])},
            )
        return run_id

    def _join_frame(self, own: Row, other: Row) -> Pair:
        is_searched = own["status"] == "done"
        if other["status"] == "done" and own["status"] == "pending":
            self._replace("frames", own["frame_id"], {name: other[name] for name in _SEARCH})
        elif other["status"] == "done" and is_searched:
            near, far = (sorted([own[end], other[end]]) for end in ("near_um", "far_um"))
            # Ranges that meet were searched as one. Across a gap, only people's work is taken.
            if near[1] <= far[0]:
                self._replace("frames", own["frame_id"], {"near_um": near[0], "far_um": far[1]})
            else:
                return Pair(own["frame_id"], other["frame_id"], own["run_id"], _EVERYWHERE)
        searched = (own["near_um"], own["far_um"]) if is_searched else None
        is_counted = own["status"] in ("done", "pending")
        return Pair(
            own["frame_id"],
            other["frame_id"],
            own["run_id"],
            searched if is_counted else _EVERYWHERE,
        )

    def _add_frame(self, row: Row, run_id: int) -> list[Pair]:
        path = self._runs.index.stored_path(self._other.path.parent / row["path"])
        sql = "SELECT 1 FROM frames WHERE path = ? AND page = ? AND status != 'gone'"
        if self._own.value(sql, path, row["page"]):
            if row["digest"] is None:
                return []
            # A camera's folder has been used again, so the file there is another frame.
            path = str(Path(path).parent / f"replaced-{self._merge_id}" / Path(path).name)
        new = _less(row, "frame_id") | {"run_id": run_id, "path": path, "merge_id": self._merge_id}
        self.new_frames += 1
        return [Pair(self._own.insert("frames", new), row["frame_id"], run_id, None)]

    def _replace(self, table: str, row_id: int, values: Row) -> None:
        (old,) = self._own.records(f"SELECT * FROM {table} WHERE rowid = ?", row_id)
        if changed := {name: value for name, value in values.items() if value != old[name]}:
            self.replaced.append((table, row_id, {name: old[name] for name in changed}))
            self._own.update(table, row_id, changed)


def _less(row: Row, *names: str) -> Row:
    return {name: value for name, value in row.items() if name not in names}
