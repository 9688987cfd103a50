"""A project's samples: which runs are counted together, and what is known of their water."""

import json
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from itertools import count

from napari_holo3d.data.store.classes import name_key
from napari_holo3d.data.store.database import Database
from napari_holo3d.errors import InputError
from napari_holo3d.specs import Sample

_NUMBERS = "chamber_depth_um", "pumped_ml", "dilution", "frame_rate_hz", "latitude", "longitude"
_ALL = f"""
SELECT name, (SELECT json_group_array(name) FROM runs WHERE runs.sample_id = samples.sample_id),
    factors, coalesce(time, first_time), coalesce(water_depth_m, mean_depth_m),
    {", ".join(_NUMBERS)}
FROM samples LEFT JOIN (
    SELECT sample_id, min(time) AS first_time, round(avg(water_depth_m), 2) AS mean_depth_m
    FROM frames JOIN runs USING (run_id) WHERE status NOT IN ('gone', 'background')
    GROUP BY sample_id
) USING (sample_id)
ORDER BY (SELECT min(run_id) FROM runs WHERE runs.sample_id = samples.sample_id)
"""


class SampleStore:
    """`Project.samples`: each is at first one folder, stack or video.

    Examples
    --------
    >>> from dataclasses import replace
    >>> (sample,) = project.samples.all()
    >>> project.samples.set([replace(sample, name="day 1", dilution=10)])
    >>> [(each.name, each.folders, each.dilution) for each in project.samples.all()]
    [('day 1', ('run',), 10.0)]
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Sample]:
        """Every sample, with the time and the water depth of its files unless it has its own.

        Returns
        -------
        list of Sample
            In the order in which they were added.
        """
        return [
            Sample(
                name,
                tuple(json.loads(folders)),
                factors=json.loads(factors),
                time=time and datetime.fromisoformat(time),
                water_depth_m=depth_m,
                **dict(zip(_NUMBERS, numbers, strict=True)),
            )
            for name, folders, factors, time, depth_m, *numbers in self._database.execute(_ALL)
        ]

    def set(self, samples: Iterable[Sample]) -> None:
        """Give some runs these samples. A sample that is left with no run goes.

        Parameters
        ----------
        samples : iterable of Sample
            Each takes the runs that its `folders` name, and replaces any sample of its name.

        Raises
        ------
        InputError
            If a folder is not the project's, or is in two samples.
        """
        database, samples = self._database, list(samples)
        with database.transaction():
            runs = dict(database.execute("SELECT name, run_id FROM runs WHERE sample_id NOT NULL"))
            for folder, uses in Counter(name for s in samples for name in s.folders).items():
                if folder not in runs:
                    raise InputError(f"The project has no folder {folder!r}: detect it first.")
                if uses > 1:
                    raise InputError(f"The folder {folder!r} is given twice: give it one sample.")
            for sample in samples:
                values = {name: getattr(sample, name) for name in (*_NUMBERS, "water_depth_m")}
                values["time"] = sample.time and sample.time.isoformat()
                values["factors"] = json.dumps(dict(sample.factors))
                database.execute("INSERT OR IGNORE INTO samples (name) VALUES (?)", sample.name)
                sample_id = database.value(
                    f"UPDATE samples SET {' = ?, '.join(values)} = ? WHERE name = ?"
                    " RETURNING sample_id",
                    *values.values(),
                    sample.name,
                )
                database.execute_many(
                    "UPDATE runs SET sample_id = ? WHERE run_id = ?",
                    ((sample_id, runs[folder]) for folder in sample.folders),
                )
            drop_empty_samples(database)


def start_sample(database: Database, name: str, parent: str) -> tuple[int, str]:
    """A sample for a new run, and its `free_name`."""
    name = free_name(database, name, parent)
    return database.insert("samples", {"name": name}), name


def free_name(database: Database, name: str, parent: str) -> str:
    """This name, or one like it that no run or sample has."""
    rows = database.execute("SELECT name FROM samples UNION SELECT name FROM runs")
    taken = {name_key(each) for (each,) in rows}
    names = (name, f"{parent}/{name}")
    return next((each for each in names if name_key(each) not in taken), None) or next(
        each for number in count(2) if name_key(each := f"{name} ({number})") not in taken
    )


def drop_empty_samples(database: Database) -> None:
    database.execute(
        "DELETE FROM samples WHERE NOT EXISTS"
        " (SELECT 1 FROM runs WHERE runs.sample_id = samples.sample_id)"
    )
