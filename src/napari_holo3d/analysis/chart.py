"""A figure that knows its numbers, and which objects each of its marks stands for."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from napari_holo3d.analysis.plotting import as_vector
from napari_holo3d.data.exchange.tables import write_csv
from napari_holo3d.data.files import check_output, writing
from napari_holo3d.data.store.classes import TOTAL, UNCLASSIFIED
from napari_holo3d.errors import InputError


@dataclass(frozen=True)
class Selection:
    """A sample's objects of one class or all, within any bin of diameter or of water depth."""

    sample: str
    name: str = TOTAL
    from_um: float | None = None
    to_um: float | None = None
    from_m: float | None = None
    to_m: float | None = None

    def of(self, objects: pd.DataFrame) -> pd.DataFrame:
        """Those rows of `Counts.objects`."""
        keep = objects["sample"] == self.sample
        if self.name != TOTAL:
            keep &= objects.name.fillna(UNCLASSIFIED) == self.name
        if self.from_um is not None:
            sizes_um = objects.usual_diameter_um
            within = sizes_um.between(self.from_um, self.to_um, "left")
            keep &= within if self.from_um else sizes_um.isna()
        if self.from_m is not None:
            keep &= objects.water_depth_m.between(self.from_m, self.to_m, "left")
        return objects[np.asarray(keep, bool)]

    def __str__(self) -> str:
        parts = [self.sample, *([self.name] if self.name != TOTAL else [])]
        if self.from_um is not None:
            parts += [
                f"{self.from_um:.3g} to {self.to_um:.3g} µm" if self.from_um else "unresolved"
            ]
        if self.from_m is not None:
            parts += [f"{self.from_m:g} to {self.to_m:g} m deep"]
        return ", ".join(parts)


@dataclass(frozen=True)
class Chart:
    """A `figure`, its tidy `table`, and for each artist that can be picked, its points' objects."""

    figure: Figure
    table: pd.DataFrame
    caption: str
    marks: dict[Artist, Callable[[int], Selection]] = field(default_factory=dict)

    def mark(self, artist: Artist, rows: pd.DataFrame) -> None:
        """Let an artist be picked. Its points are these rows of the table, in order."""

        def selection(point: int) -> Selection:
            row = rows.iloc[point].dropna()
            bounds = map(row.get, ("from_um", "to_um", "from_m", "to_m"))
            return Selection(row["sample"], row["class"], *bounds)

        artist.set_picker(True)
        self.marks[artist] = selection

    def save(self, path: Path, overwrite: bool = False) -> None:
        """Write it as SVG or PDF, and its numbers beside it as CSV."""
        if path.suffix.lower() not in (".svg", ".pdf"):
            raise InputError(f"A figure is saved as .svg or .pdf, not as {path.name}.")
        check_output(path.with_suffix(".csv"), overwrite)
        with writing(path, overwrite) as partial:
            partial.write_bytes(as_vector(self.figure, path.suffix))
        write_csv(self.table, path.with_suffix(".csv"), overwrite)
