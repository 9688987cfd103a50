"""What each model said of each object. A prediction never touches a label."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from napari_holo3d.data.crops import CropBatch
from napari_holo3d.data.database import Database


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

    def __init__(self, database: Database) -> None:
        self._database = database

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
    ) -> None:
        """Store a model's predictions for a batch, in place of its earlier ones."""
        classes = json.loads(
            self._database.value("SELECT classes FROM models WHERE model_id = ?", model_id)
        )
        rows = zip(
            batch.object_ids, batch.crop_ids, probabilities.astype("<f4"), unfamiliar, strict=True
        )
        # Selecting from objects passes over any that a new detection has removed meanwhile.
        self._database.execute_many(
            "INSERT OR REPLACE INTO predictions"
            " (object_id, model_id, crop_id, prediction, confidence, unfamiliar, probabilities)"
            " SELECT object_id, ?, ?, ?, ?, ?, ? FROM objects WHERE object_id = ?",
            (
                (
                    model_id,
                    crop_id,
                    classes[row.argmax()],
                    float(row.max()),
                    bool(odd),
                    row.tobytes(),
                    object_id,
                )
                for object_id, crop_id, row, odd in rows
            ),
        )

    def of(self, object_id: str) -> list[Prediction]:
        """Every model's prediction for an object, the latest first."""
        rows = self._database.execute(
            "SELECT model_id, name, classes, probabilities, unfamiliar, p.crop_id != o.crop_id"
            " FROM predictions AS p JOIN models USING (model_id)"
            " JOIN objects AS o USING (object_id)"
            " WHERE object_id = ? ORDER BY prediction_id DESC",
            object_id,
        )
        return [
            Prediction(
                model_id,
                name,
                dict(zip(json.loads(classes), np.frombuffer(blob, "<f4").tolist(), strict=True)),
                bool(unfamiliar),
                bool(stale),
            )
            for model_id, name, classes, blob, unfamiliar, stale in rows
        ]
