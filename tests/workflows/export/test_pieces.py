from zipfile import ZipFile

import numpy as np

from discs import OPTICS
from napari_holo3d.data.exchange.tables import write_csv
from napari_holo3d.data.store.crops import Crop
from napari_holo3d.specs import RunSettings
from napari_holo3d.workflows.export import export_csv, export_ecotaxa, pieces


def test_tables_written_in_pieces_are_as_if_written_whole(project, tmp_path, monkeypatch):
    settings = RunSettings(OPTICS)
    images = np.random.default_rng(0).uniform(0, 2, (5, 2, project.crop_px, project.crop_px))
    # Only the last piece needs the byte-order mark.
    sources = "abcdé"
    rows = [(Crop(i, settings), "SP", s, None) for i, s in zip(images, sources, strict=True)]
    project.placements.import_crops(project.runs.add("crops", settings), rows)
    write_csv(project.objects, tmp_path / "whole.csv")
    export_ecotaxa(project, tmp_path / "whole.zip")
    monkeypatch.setattr(pieces, "ROWS_A_PIECE", 2)
    assert export_csv(project, tmp_path / "pieces.csv") == 5
    assert export_ecotaxa(project, tmp_path / "pieces.zip") == 5
    assert (tmp_path / "pieces.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()
    with ZipFile(tmp_path / "whole.zip") as whole, ZipFile(tmp_path / "pieces.zip") as parts:
        assert parts.read("ecotaxa_objects.tsv") == whole.read("ecotaxa_objects.tsv")
