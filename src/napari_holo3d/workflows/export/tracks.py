"""The table of tracks as CSV."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from napari_holo3d.progress import Progress
from napari_holo3d.workflows.export.base import Export

if TYPE_CHECKING:
    from napari_holo3d.data.store.project import Project


class TrackTable(Export):
    """A row a track, with its speeds."""

    name = "tracks"
    title = "Tracks and their speeds"
    suffix = ".csv"

    def write(self, project: Project, path: Path, overwrite: bool, progress: Progress) -> int:
        from napari_holo3d.data.exchange.tables import write_csv
        from napari_holo3d.workflows.counting.speeds import track_table

        write_csv(table := track_table(project, progress), path, overwrite)
        return len(table)
