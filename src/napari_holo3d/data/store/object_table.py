"""Reading the object table: any of its columns, for a few objects or a million."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from napari_holo3d.data.store.database import IN_LIST, Database, as_list
from napari_holo3d.data.store.measured import PREFIX, measurement_types
from napari_holo3d.data.store.predictions import CURRENT_PREDICTION

_BEFORE_MEASUREMENTS = {
    "object_id": ("o.object_id", "str"),
    "file": ("coalesce(f.path, o.source)", "str"),
    "frame": ("f.number", "Int64"),
    "y_px": ("y_px", "float64"),
    "x_px": ("x_px", "float64"),
    "z_um": ("coalesce(manual_z_um, auto_z_um)", "float64"),
    "label": ("label", "str"),
    "prediction": ("p.prediction", "str"),
    "confidence": ("p.confidence", "float64"),
    "unfamiliar": ("p.unfamiliar", "boolean"),
    "prediction_stale": (
        "p.rowid IS NULL AND EXISTS (SELECT 1 FROM predictions WHERE object_id = o.object_id)",
        "bool",
    ),
    "model": (
        "(SELECT name FROM models WHERE model_id = coalesce(p.model_id, (SELECT model_id FROM"
        " predictions WHERE object_id = o.object_id ORDER BY prediction_id DESC)))",
        "str",
    ),
    "unsure": ("unsure", "bool"),
    "rival_label": ("iif(unsure, rival_label, NULL)", "str"),
    "cell_count": ("cell_count", "Int64"),
    "auto_z_um": ("auto_z_um", "float64"),
    "manual_z_um": ("manual_z_um", "float64"),
    "focus_quality": ("focus_quality", "float64"),
    "focus_at_limit": ("focus_at_limit", "bool"),
    "z_uncertainty_um": (
        "iif(manual_z_um IS NULL AND NOT focus_at_limit, z_uncertainty_um, NULL)",
        "float64",
    ),
    "signal_to_noise": ("signal_to_noise", "float64"),
}
_AFTER_MEASUREMENTS = {
    "track_id": ("track_id", "Int64"),
    "stuck": ("stuck", "bool"),
    "pixel_um": ("o.pixel_um", "float64"),
    "origin": ("origin", "str"),
    "group": ("group_name", "str"),
    "run_id": ("o.run_id", "Int64"),
    "frame_id": ("o.frame_id", "Int64"),
    "sample": (
        "(SELECT samples.name FROM runs JOIN samples USING (sample_id) WHERE run_id = o.run_id)",
        "str",
    ),
}
# These are given only when they are asked for by name.
_INTERNAL = {
    "crop_id": ("o.crop_id", "Int64"),
    "crop_digest": ("(SELECT digest FROM crops WHERE crop_id = o.crop_id)", "int64"),
}
# SQLite leaves out a join of which no column is used.
_TABLES = (
    "objects AS o LEFT JOIN frames AS f ON f.frame_id = o.frame_id"
    f" LEFT JOIN predictions AS p ON {CURRENT_PREDICTION}"
)
_ORDER = {"_run": "o.run_id", "_frame": "coalesce(f.number, 0)", "_row": "o.rowid"}


def read_objects(
    database: Database,
    object_ids: Iterable[str] | None = None,
    frame_id: int | None = None,
    names: Sequence[str] | None = None,
) -> pd.DataFrame:
    """A row an object, in frame order. Without `names`, it has all the public columns."""
    measured = {name: (PREFIX + name, kind) for name, kind in measurement_types(database).items()}
    columns = _BEFORE_MEASUREMENTS | measured | _AFTER_MEASUREMENTS
    if names is not None:
        columns = {name: (columns | _INTERNAL)[name] for name in names}
    columns |= {name: (sql, "int64") for name, sql in _ORDER.items()}
    selected = ", ".join(f'{sql} AS "{name}"' for name, (sql, _) in columns.items())
    sql, parameters = f"SELECT {selected} FROM {_TABLES} WHERE NOT deleted", list[Any]()
    if object_ids is not None:
        sql += f" AND o.object_id {IN_LIST}"
        parameters.append(as_list(object_ids))
    if frame_id is not None:
        sql += " AND o.frame_id = ?"
        parameters.append(int(frame_id))
    paged = "" if parameters else "objects"
    sql += " AND o.rowid BETWEEN ? AND ?" * bool(paged)
    types = {name: kind for name, (_, kind) in columns.items()}
    table = database.typed_table(sql, *parameters, types=types, paged=paged)
    # Rows mostly come in order, and SQLite's sort would cost as much as reading them.
    order = np.lexsort([table.pop(name) for name in reversed(_ORDER)])
    return table if (np.diff(order) > 0).all() else table.take(order).reset_index(drop=True)
