"""What counts as one recording among many files."""

import numpy as np
import pytest
import tifffile

from napari_holo3d import RunSettings, open_frames
from napari_holo3d.workflows.recordings.experiments import split_into_runs


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("d10/1 d10/2 d9/1 d9/2", {"d9": 2, "d10": 2}),
        ("a/1 b/1", {"a": 1, "b": 1}),
        ("setup background a/1 a/2 b/1 b/2 .hidden/1", {"a": 2, "b": 2}),
        ("d1/A/1 d1/B/1 d2/A/1", {"d1/A": 1, "d1/B": 1, "d2/A": 1}),
        ("a/background a/frames/1 b/background b/frames/1", {"a": 1, "b": 1}),
        ("a/frames*3 b/frames*2", {"a": 3, "b": 2}),
        ("day_1*3 day_2*2", {"day_1": 3, "day_2": 2}),
        ("run.ome*3 run_1.ome*2", {"top": 5}),
        ("frames*3 figures/1 crops/a/1", {"top": 3}),
        (" ".join(f"t{n}/image" for n in range(8)), {"top": 8}),
    ],
)
def test_each_folder_or_stack_is_a_run_with_a_name_of_its_own(files, expected, tmp_path, optics):
    for each in files.split():
        name, _, pages = each.partition("*")
        (path := tmp_path / "top" / f"{name}.tif").parent.mkdir(parents=True, exist_ok=True)
        pixels = np.ones((int(pages or 1), 40, 40), np.uint8)
        tifffile.imwrite(path, pixels, photometric="minisblack", ome=False)
    runs = split_into_runs(open_frames(tmp_path / "top"), RunSettings(optics))
    assert [(name, len(run)) for name, run in runs.items()] == list(expected.items())
