"""Each object's focused crop, kept in the project so that labels outlive the raw frames."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from napari_holo3d.data.store.crops.encoding import (
    STORED_TYPE,
    compact,
    decoded,
    decoded_lines,
    digest_of,
    encoded_lines,
    exact,
)
from napari_holo3d.data.store.database import IN_LIST, Database, as_list
from napari_holo3d.data.store.measured import measurement_columns
from napari_holo3d.data.store.runs import RunStore
from napari_holo3d.errors import InputError, UnknownContrastError
from napari_holo3d.specs import Optics, RunSettings

_BATCH_BYTES = 2**24


@dataclass(frozen=True)
class Crop:
    """An object in focus. Its images are amplitude and phase, arbitrary if the contrast is unknown.

    Attributes
    ----------
    image : `(2, crop_px, crop_px)`, as classifiers take it.
    clean : `(2, side, side)`, without the twin image. Read it as `clean_image`.
    outline : closed lines, each `(K, 2)`: rows and columns from pixel `side // 2` of either image.
    stored : the bytes of `image` and `clean`, where it has been encoded, so that it is only once.
    """

    image: NDArray[np.floating]
    settings: RunSettings
    contrast_known: bool = True
    pixel_um: float | None = None
    clean: NDArray[np.floating] | None = None
    outline: Sequence[NDArray[np.float32]] = ()
    stored: tuple[bytes, bytes | None] | None = field(default=None, repr=False, compare=False)

    def encoded(self) -> tuple[bytes, bytes | None]:
        """What the detector cut is stored compactly, and what came from elsewhere exactly."""
        if self.stored:
            return self.stored
        if self.clean is None:
            return exact(self.image), None
        return compact(self.image), compact(self.clean)

    @property
    def clean_image(self) -> NDArray[np.floating]:
        """What people see. A crop that was imported, or cut by release 0.1, has only `image`."""
        return self.image if self.clean is None else self.clean

    @property
    def optics(self) -> Optics:
        """The run's optics, with this crop's own pixel size if it has one."""
        optics = self.settings.optics
        return optics if self.pixel_um is None else replace(optics, pixel_um=self.pixel_um)


@dataclass(frozen=True)
class CropBatch:
    """The crops of some objects that share their optics. `images` is float16."""

    object_ids: list[str]
    crop_ids: list[int]
    images: NDArray[np.float16]
    optics: Optics


def crop_digest(image: NDArray[np.floating]) -> int:
    """64 bits that recognise the same crop in any project."""
    return digest_of(exact(image))


def id_digests(object_ids: Iterable[str]) -> NDArray[np.int64]:
    """64 bits that recognise each object by its id."""
    return np.array([digest_of(each.encode()) for each in object_ids], np.int64)


def fitted(image: NDArray[np.floating], side: int) -> NDArray[np.floating]:
    """Amplitude and phase at this size about their middle: cut down, or with empty water round."""
    result = np.stack([np.ones((side, side), image.dtype), np.zeros((side, side), image.dtype)])
    kept = [min(side, each) for each in image.shape[1:]]
    inner, outer = (
        [np.s_[at // 2 - n // 2 : at // 2 - n // 2 + n] for at, n in zip(shape, kept, strict=True)]
        for shape in (image.shape[1:], (side, side))
    )
    result[:, outer[0], outer[1]] = image[:, inner[0], inner[1]]
    return result


class CropStore:
    """`Project.crops`: each object's focused crop, which outlives the raw frames.

    Examples
    --------
    >>> project.crops.of(project.object_ids()[0]).image.shape
    (2, 128, 128)
    """

    def __init__(self, database: Database, runs: RunStore, crop_px: int) -> None:
        self._database, self._runs = database, runs
        self._shape = (2, crop_px, crop_px)

    def add(self, crop: Crop) -> int:
        """Store a crop, and give its id."""
        if crop.image.shape != self._shape:
            raise InputError(
                f"This project's crops are shaped {self._shape}, not {crop.image.shape}."
            )
        plain, clean = crop.encoded()
        with self._database.transaction():
            row = {
                "settings_id": self._runs.settings_id(crop.settings),
                "pixel_um": crop.optics.pixel_um,
                "contrast_known": crop.contrast_known,
                # An export has the decoded values, and must be known by them when it comes back.
                "digest": crop_digest(decoded(plain)),
            }
            crop_id = self._database.insert("crops", row)
            self._database.insert("crop_pixels", {"crop_id": crop_id, "pixels": plain})
            if clean is not None:
                self._add_outline(crop_id, crop.outline, digest_of(clean))
                self._database.insert("clean_pixels", {"crop_id": crop_id, "pixels": clean})
            elif crop.outline:
                self._add_outline(crop_id, crop.outline)
        return crop_id

    def of(self, object_id: str) -> Crop:
        """Read an object's crop.

        Parameters
        ----------
        object_id : str
            From `Project.objects`.

        Returns
        -------
        Crop
            Its `image` is float32, `(2, crop_px, crop_px)`: amplitude, and phase in radians. Its
            `optics` are those to give a model. Its `clean_image` is `(2, side, side)`, as large as
            the object needs and without the twin image. Its `outline` is a list of closed lines,
            each `(K, 2)`: rows and columns from the middle pixel, `side // 2`. An imported crop's
            `clean_image` is its `image`.

        Raises
        ------
        InputError
            If the project has no such object.
        """
        rows = self._database.execute(
            "SELECT plain.pixels, json, contrast_known, crops.pixel_um, clean.pixels, outline"
            " FROM objects JOIN crops USING (crop_id) JOIN crop_pixels AS plain USING (crop_id)"
            " JOIN settings USING (settings_id) LEFT JOIN clean_crops USING (crop_id)"
            " LEFT JOIN clean_pixels AS clean USING (crop_id) WHERE object_id = ?",
            object_id,
        )
        if not rows:
            raise InputError(f"The project has no object {object_id!r}.")
        pixels, settings, known, pixel_um, clean, outline = rows[0]
        return Crop(
            decoded(pixels).astype(np.float32),
            RunSettings.from_json(settings),
            bool(known),
            pixel_um,
            None if clean is None else decoded(clean).astype(np.float32),
            decoded_lines(outline or b""),
            (pixels, clean),
        )

    def unmeasured(self) -> list[str]:
        """The imported objects that have not been outlined."""
        sql = (
            "SELECT object_id FROM objects WHERE frame_id IS NULL AND origin = 'imported'"
            " AND NOT deleted AND crop_id NOT IN (SELECT crop_id FROM clean_crops)"
        )
        return [object_id for (object_id,) in self._database.execute(sql)]

    def set_measured(
        self, object_id: str, measures: Mapping[str, float], outline: Sequence[NDArray[np.float32]]
    ) -> None:
        """Give an imported crop its sizes and its outline. It is no edit: nobody judged it."""
        database, sql = self._database, "SELECT rowid, crop_id FROM objects WHERE object_id = ?"
        for row_id, crop_id in database.execute(sql, object_id):
            database.update("objects", row_id, measurement_columns(database, measures))
            self._add_outline(crop_id, outline)

    def outlines_in(self, frame_id: int) -> NDArray[np.float32]:
        """`(K, 2)`: a frame's outlines in its own pixels, with a row of NaN after each line."""
        rows = self._database.execute(
            "SELECT y_px, x_px, outline FROM objects JOIN clean_crops USING (crop_id)"
            " WHERE frame_id = ? AND NOT deleted",
            frame_id,
        )
        gap = np.full((1, 2), np.nan)
        parts = [
            part
            for *middle, outline in rows
            for line in decoded_lines(outline)
            for part in (line + np.round(middle), gap)
        ]
        return np.vstack([gap[:0], *parts], dtype=np.float32)

    def digests(self, object_ids: Sequence[str]) -> NDArray[np.int64]:
        """`(N, 2)`: what recognises each object anywhere, by its id and by its crop."""
        crops = dict(
            self._database.execute(
                f"SELECT object_id, digest FROM objects JOIN crops USING (crop_id)"
                f" WHERE object_id {IN_LIST}",
                as_list(object_ids),
            )
        )
        return np.c_[id_digests(object_ids), np.array([crops[key] for key in object_ids], np.int64)]

    def check_contrast(self, object_ids: Sequence[str]) -> None:
        """Refuse crops whose phase is not known."""
        if self._database.value(
            "SELECT 1 FROM crops CROSS JOIN objects USING (crop_id)"
            f" WHERE NOT contrast_known AND object_id {IN_LIST} LIMIT 1",
            as_list(object_ids),
        ):
            raise UnknownContrastError

    def batches(self, object_ids: Sequence[str]) -> Iterator[CropBatch]:
        """Crops for a network, in the order given, read in pieces that never hold up a label."""
        self.check_contrast(object_ids)
        step = max(1, _BATCH_BYTES // (STORED_TYPE.itemsize * int(np.prod(self._shape))))
        for start in range(0, len(object_ids), step):
            rows = self._database.execute(
                "SELECT s.json, crops.pixel_um, object_id, crop_id, pixels"
                " FROM json_each(?) AS wanted"
                " JOIN objects ON object_id = wanted.value JOIN crops USING (crop_id)"
                " JOIN crop_pixels USING (crop_id) JOIN settings AS s USING (settings_id)",
                as_list(object_ids[start : start + step]),
            )
            place = {
                object_id: index for index, object_id in enumerate(object_ids[start : start + step])
            }
            rows.sort(key=lambda row: place[row[2]])
            for (settings, pixel_um), group in groupby(rows, key=lambda row: row[:2]):
                _, _, ids, crop_ids, pixels = zip(*group, strict=True)
                images = np.stack(list(map(decoded, pixels)))
                optics = replace(RunSettings.from_json(settings).optics, pixel_um=pixel_um)
                yield CropBatch(list(ids), list(crop_ids), images, optics)

    def _add_outline(
        self, crop_id: int, lines: Sequence[NDArray[np.float32]], clean_digest: int = 0
    ) -> None:
        sql = "INSERT OR REPLACE INTO clean_crops (crop_id, digest, outline) VALUES (?, ?, ?)"
        self._database.execute(sql, crop_id, clean_digest, encoded_lines(lines))
