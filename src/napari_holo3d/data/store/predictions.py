"""What each model said of each object. A prediction never touches a label."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_holo3d.data.store.classes import ClassStore
from napari_holo3d.data.store.crops import CropBatch
from napari_holo3d.data.store.database import Database

CURRENT_PREDICTION = (
    "p.prediction_id = (SELECT max(prediction_id) FROM predictions INDEXED BY predictions_by_crop"
    " WHERE crop_id = o.crop_id AND object_id = o.object_id)"
)
"""Joins an object `o` to the latest prediction `p` that was made from its present crop."""

_CURRENT = f"FROM objects AS o CROSS JOIN predictions AS p ON {CURRENT_PREDICTION} WHERE true"


@dataclass(frozen=True)
class Prediction:
    """One model's verdict on one object. It is stale once the object's crop has been cut again."""

    model_id: str
    model_name: str
    probabilities: dict[str, float]
    unfamiliar: bool
    stale: bool


class PredictionStore:
    """`Project.predictions`."""

    def __init__(self, database: Database, classes: ClassStore) -> None:
        self._database, self._classes = database, classes

    def add_model(self, model_id: str, name: str, classes: Sequence[str]) -> None:
        self._database.execute(
            "INSERT INTO models VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET name = ?2",
            model_id,
            name,
            json.dumps(list(classes)),
        )

    def add(
        self,
        model_id: str,
        batch: CropBatch,
        probabilities: NDArray[np.floating],
        unfamiliar: NDArray[np.bool_],
        trained_on: NDArray[np.bool_],
    ) -> list[str]:
        """Store a model's predictions for a batch, in place of its earlier ones, and give them."""
        classes = self._database.value("SELECT classes FROM models WHERE model_id = ?", model_id)
        names, joined = self._classes.under_present_names(json.loads(classes), probabilities)
        predicted = [names[index] for index in joined.argmax(1)]
        columns = joined.max(1).tolist(), unfamiliar.tolist(), trained_on.tolist()
        blobs = (row.tobytes() for row in probabilities.astype("<f4"))
        # Selecting from objects passes over any that a new detection has removed meanwhile.
        self._database.execute_many(
            "INSERT OR REPLACE INTO predictions (object_id, crop_id, prediction, confidence,"
            " unfamiliar, trained_on, probabilities, model_id)"
            " SELECT object_id, ?2, ?3, ?4, ?5, ?6, ?7, ?8 FROM objects WHERE object_id = ?1",
            (
                (*row, model_id)
                for row in zip(
                    batch.object_ids, batch.crop_ids, predicted, *columns, blobs, strict=True
                )
            ),
        )
        return predicted

    def probabilities(self, crop_ids: ArrayLike) -> tuple[list[str], NDArray[np.float32]]:
        """The classes, and for each crop its latest probabilities of them, or else NaN."""
        wanted, names = np.asarray(crop_ids, int), list[str]()
        shares = np.empty((len(wanted), 0), np.float32)
        latest = np.zeros(len(wanted), int)
        sql = (
            "SELECT crop_id, prediction_id, probabilities FROM predictions"
            " WHERE model_id = ? AND rowid BETWEEN ? AND ?"
        )
        for model_id, classes in self._database.execute("SELECT model_id, classes FROM models"):
            own, joining = self._classes.under_present_names(
                stored := json.loads(classes), np.eye(len(stored), dtype=np.float32)
            )
            names += [name for name in own if name not in names]
            shares = np.pad(
                shares, [(0, 0), (0, len(names) - shares.shape[1])], constant_values=np.nan
            )
            pieces = [
                (np.array(crops), np.array(ids), np.frombuffer(b"".join(blobs), "<f4"))
                for crops, ids, blobs in self._database.pieces(sql, model_id, paged="predictions")
            ]
            if not pieces:
                continue
            crops, ids, values = map(np.concatenate, zip(*pieces, strict=True))
            order = np.argsort(crops, kind="stable")
            rows = order[np.searchsorted(crops, wanted, sorter=order).clip(max=len(crops) - 1)]
            newer = np.flatnonzero((crops[rows] == wanted) & (ids[rows] > latest))
            shares[newer], latest[newer] = np.nan, ids[rows[newer]]
            columns = list(map(names.index, own))
            shares[newer[:, None], columns] = values.reshape(len(ids), -1)[rows[newer]] @ joining
        return names, shares

    def trained_on(self) -> list[str]:
        """The objects whose current prediction is from a model that has seen their labels."""
        return [
            each
            for (each,) in self._database.execute(f"SELECT o.object_id {_CURRENT} AND trained_on")
        ]

    def models(self) -> list[tuple[str, str]]:
        """The id and the name of each model that a current prediction is from."""
        used = f"SELECT 1 {_CURRENT} AND p.model_id = models.model_id"
        sql = f"SELECT model_id, name FROM models WHERE EXISTS ({used})"
        return self._database.execute(sql)

    def of(self, object_id: str) -> list[Prediction]:
        """Every model's prediction for an object, the latest first."""
        rows = self._database.execute(
            "SELECT model_id, name, classes, probabilities, unfamiliar, p.crop_id != o.crop_id"
            " FROM predictions AS p JOIN models USING (model_id)"
            " JOIN objects AS o USING (object_id) WHERE object_id = ? ORDER BY prediction_id DESC",
            object_id,
        )
        predictions = []
        for model_id, name, classes, blob, unfamiliar, stale in rows:
            stored = json.loads(classes), np.frombuffer(blob, "<f4")
            names, joined = self._classes.under_present_names(*stored)
            shares = dict(zip(names, joined.tolist(), strict=True))
            predictions.append(Prediction(model_id, name, shares, bool(unfamiliar), bool(stale)))
        return predictions
