import tempfile
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from discs import OPTICS, PAIR, Z_RANGE_UM, Z_UM, hologram
from napari_holo3d import InputError, Project
from napari_holo3d.specs import RunSettings
from napari_holo3d.workflows.detection.editing import (
    add_object,
    autofocus_objects,
    move_objects,
    set_depth,
)
from napari_holo3d.workflows.detection.run_search import detect_run
from napari_holo3d.workflows.recordings import cutting
from napari_holo3d.workflows.recordings.recording import Recording
from napari_holo3d.workflows.recordings.renewing import renew_crops
from napari_holo3d.workflows.recordings.runs import attach_run

EDITS = {
    "label": lambda run, id_, n: run.project.set_label(id_, [None, "SP", "1TRC"][n % 3]),
    "unsure": lambda run, id_, n: run.project.labels.set_unsure(id_),
    "count": lambda run, id_, n: run.project.labels.set_cell_count(id_, n),
    "delete": lambda run, id_, n: run.project.delete(id_),
    "refocus": lambda run, id_, n: set_depth(run, id_, n),
    "move": lambda run, id_, n: move_objects(run, {id_: (n, n)}),
    "add": lambda run, id_, n: add_object(run, 0, n, n, n),
    "undo": lambda run, id_, n: run.project.undo(),
    "redo": lambda run, id_, n: run.project.redo(),
}


def state(project):
    table = project.objects
    crops = map(project.crops.of, table.object_id)
    arrays = [each for crop in crops for each in (crop.image, crop.clean_image, *crop.outline)]
    return table.to_csv(), [each.tobytes() for each in arrays]


@given(st.lists(st.tuples(st.sampled_from(list(EDITS)), st.integers(1, 150)), max_size=10))
def test_any_sequence_of_edits_undoes_to_the_start_and_redoes_to_the_end(edits):
    with tempfile.TemporaryDirectory() as folder, Project.open_or_create(folder, 32) as project:
        run = attach_run(project, Recording([hologram(PAIR)], RunSettings(OPTICS)))
        detect_run(run, Z_RANGE_UM)
        start = state(project)
        for name, number in edits:
            if ids := project.objects.object_id.tolist():
                EDITS[name](run, ids[number % len(ids)], number)
        end, undone = state(project), 0
        while project.undo():
            undone += 1
        assert state(project) == start
        for _ in range(undone):
            project.redo()
        assert state(project) == end


def test_a_new_depth_makes_predictions_stale_until_it_is_undone(attach, project):
    run = attach([hologram(PAIR)])
    object_id = add_object(run, 0, *PAIR[0], Z_UM)
    project.predictions.add_model("id", "model", ["SP", "debris"])
    batch = next(project.crops.batches([object_id]))
    project.predictions.add("id", batch, np.array([[0.25, 0.75]]), *np.zeros((2, 1), bool))
    set_depth(run, object_id, 120)
    assert project.objects.prediction_stale.item()
    assert project.objects.prediction.isna().item()
    project.undo()
    assert project.objects.prediction.item() == "debris"
    assert project.objects.label.isna().item()
    assert project.predictions.of(object_id)[0].probabilities == {"SP": 0.25, "debris": 0.75}


def test_autofocus_replaces_a_manual_depth(attach, project):
    run = attach([hologram(PAIR)])
    autofocus_objects(run, [add_object(run, 0, *PAIR[0], 55)], Z_RANGE_UM)
    assert project.objects.z_um.item() == pytest.approx(Z_UM, abs=15)


def test_a_point_outside_the_frame_is_refused(attach):
    with pytest.raises(InputError, match="outside the frame"):
        add_object(attach([hologram([])]), 0, 500, 10, Z_UM)


def test_only_an_automatic_depth_has_an_uncertainty_and_edits_keep_the_signal(attach, project):
    detect_run(run := attach([hologram(PAIR[:1])]), Z_RANGE_UM)
    (found,) = project.objects.itertuples()
    assert (found.z_uncertainty_um > 0, found.signal_to_noise > 1) == (True, True)
    set_depth(run, found.object_id, 100)
    assert project.objects.z_uncertainty_um.isna().item()
    autofocus_objects(run, [found.object_id], Z_RANGE_UM)
    assert (uncertainty_um := project.objects.z_uncertainty_um.item()) > 0
    renew_crops(attach(optics=replace(OPTICS, pixel_um=1.0)))
    assert project.objects.z_uncertainty_um.item() == pytest.approx(4 * uncertainty_um)
    assert project.objects.signal_to_noise.item() == found.signal_to_noise


def test_edits_take_out_the_other_objects_and_store_the_radius_found(attach, project, monkeypatch):
    calls, examine = [], cutting.examine

    def noting(view, targets, z_range, others, crop_px):
        calls.append((*(each[:4] for each in targets), [other[:3] for other in others]))
        return examine(view, targets, z_range, others, crop_px)

    monkeypatch.setattr(cutting, "examine", noting)
    run = attach([hologram(PAIR)])
    first, second, deleted = (add_object(run, 0, *at, Z_UM) for at in (*PAIR, (30, 200)))
    project.delete(deleted)
    radius_px = project.placements.of(first)[1].radius_px
    assert radius_px == pytest.approx(5, abs=2)
    set_depth(run, first, 92)
    assert calls[-1] == ((*PAIR[0], 92, radius_px), [(*PAIR[1], Z_UM)])
    move_objects(run, {second: (131, 185)})
    assert calls[-1] == ((131, 185, Z_UM, None), [(*PAIR[0], 92)])
    calls.clear()
    renew_crops(attach(optics=replace(OPTICS, pixel_um=1.0)))
    ((*together, others),) = calls
    assert {each[:3] for each in together} >= {(131, 185, 360), (*PAIR[0], 368)}
    assert not others
