"""What each released format saved must open, whole, in every later version. Never remake a fixture.

The holograms in them are simulated.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from napari_holo3d import Project, load_model
from napari_holo3d.specs import Sampling
from napari_holo3d.workflows.export import export_csv
from napari_holo3d.workflows.recordings.runs import open_run


@pytest.mark.parametrize("saved", sorted(Path(__file__).with_name("fixtures").glob("format-*")))
def test_a_saved_project_and_model_open_whole(saved, tmp_path):
    expected, model = pd.read_csv(saved / "expected.csv"), load_model(saved / "model.safetensors")
    with Project.open(shutil.copytree(saved, tmp_path / "project")) as project:
        export_csv(project, tmp_path / "objects.csv")
        pd.testing.assert_frame_equal(
            pd.read_csv(tmp_path / "objects.csv")[list(expected)], expected
        )
        (batch,) = project.crops.batches(project.object_ids())
        confidence = model.predict(batch.images, batch.optics).max(1)
        np.testing.assert_allclose(confidence, expected.confidence, atol=1e-3)
        assert project.sampling == Sampling(chamber_depth_um=90, dilution=2)
        (sample,) = project.samples.all()
        assert set(project.objects["sample"].dropna()) == {sample.name}
        assert sorted(project.labels.history().label) == ["4TRC", "debris", "speck"]
        assert len(open_run(project, 1).recording) == 2
        assert project.undo().action == "refocus"
        crop = project.crops.of(project.object_ids()[0])
        assert (crop.clean_image is crop.image, crop.outline) == (True, [])
        assert project.objects.z_uncertainty_um.isna().all()
        assert not project.objects.unresolved.any()
