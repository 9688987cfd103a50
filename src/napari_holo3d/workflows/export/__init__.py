"""A project's objects, for other programs. A new export is an `Export` and a line in `EXPORTS`.

Start with `base`, then `history`, which is the shortest.
"""

from napari_holo3d.workflows.export.base import Export
from napari_holo3d.workflows.export.crops import CropFolders, export_crops
from napari_holo3d.workflows.export.ecotaxa import EcoTaxaArchive, export_ecotaxa
from napari_holo3d.workflows.export.history import LabelHistory, export_history
from napari_holo3d.workflows.export.object_table import ObjectTable, export_csv
from napari_holo3d.workflows.export.tracks import TrackTable

__all__ = ["EXPORTS", "Export", "export_crops", "export_csv", "export_ecotaxa", "export_history"]

EXPORTS: dict[str, Export] = {
    each.name: each
    for each in (
        ObjectTable(),
        CropFolders(),
        EcoTaxaArchive(),
        LabelHistory(),
        TrackTable(),
    )
}
