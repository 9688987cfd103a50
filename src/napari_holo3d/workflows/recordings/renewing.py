"""Cutting a run's crops again once its settings have changed."""

from dataclasses import replace

from napari_holo3d.data.store.placements import Placement
from napari_holo3d.errors import UnreadableFrameError
from napari_holo3d.progress import Progress, silent
from napari_holo3d.specs import RunSettings
from napari_holo3d.workflows.recordings.cutting import cut
from napari_holo3d.workflows.recordings.runs import Run


def renew_crops(run: Run, progress: Progress = silent) -> None:
    """Cut again the crops that were made with other settings, which makes their predictions stale.

    Each object stays in focus: its depth is converted to the new optics. Where a frame can't be
    read, its objects keep their crops, together with the optics that made them.

    Parameters
    ----------
    run : Run
        With its new settings.
    progress : Progress, optional
        Called as the work goes on. It may raise `Cancelled`.

    Examples
    --------
    >>> from napari_holo3d.workflows.recordings.recording import Recording
    >>> from napari_holo3d.workflows.recordings.runs import attach_run
    >>> renew_crops(attach_run(project, Recording(frames, RunSettings(optics, "still"))))
    >>> len(project.placements.outdated(1))
    0
    """
    placements, settings = run.project.placements, run.recording.settings
    by_frame = placements.outdated(run.run_id).groupby("frame_id")
    index_of = {frame_id: index for index, frame_id in enumerate(run.frame_ids)}
    for done, (frame_id, objects) in enumerate(by_frame):
        try:
            view = run.recording.view(index_of[frame_id])
        except (UnreadableFrameError, KeyError):  # The second has become one of a hologram's steps.
            continue
        converted = {
            object_id: _converted(placements.of(object_id)[1], old, settings)
            for object_id, old in zip(objects.object_id, objects.settings, strict=True)
        }
        present = placements.in_frame(frame_id)
        progress(done, len(by_frame), "Cutting crops again")
        placements.renew(cut(view, converted, present, settings, run.project.crop_px))


def converted_depth(z_um: float, old: RunSettings, new: RunSettings) -> float:
    """The same fringes, read with other settings: their depth goes as pixel² / wavelength.

    Parameters
    ----------
    z_um : float
        A depth under the old settings, in µm.
    old, new : RunSettings
        Before and after.

    Returns
    -------
    float
        The depth under the new settings, in µm.

    Examples
    --------
    >>> converted_depth(100, RunSettings(optics), RunSettings(replace(optics, pixel_um=1.0)))
    400.0
    """
    before, after = old.optics, new.optics
    scale = (after.pixel_um / before.pixel_um) ** 2
    scale *= before.medium_wavelength_um / after.medium_wavelength_um
    if old.geometry.kind == new.geometry.kind:
        scale *= old.geometry.depth_sign * new.geometry.depth_sign
    return new.beam.true_um(old.beam.equivalent_um(z_um) * scale)


def _converted(placement: Placement, old: RunSettings, new: RunSettings) -> Placement:
    auto, manual = (
        None if z is None else converted_depth(z, old, new)
        for z in (placement.auto_z_um, placement.manual_z_um)
    )
    uncertainty = placement.z_uncertainty_um
    if uncertainty and auto is not None and placement.auto_z_um is not None:
        uncertainty = abs(auto - converted_depth(placement.auto_z_um - uncertainty, old, new))
    return replace(placement, auto_z_um=auto, manual_z_um=manual, z_uncertainty_um=uncertainty)
