"""The commands that read holograms."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated

from typer import Option

from napari_holo3d.cli.options import (
    CropPx,
    Inputs,
    LimitOptions,
    Overwrite,
    ProjectOption,
    RecordingOptions,
    ZRange,
)
from napari_holo3d.cli.terminal import cancelling_on_ctrl_c, progress_bar, tell
from napari_holo3d.errors import InputError
from napari_holo3d.specs import DepthRange, RunSettings, checked_depth


def reconstruct(
    inputs: Inputs,
    z_um: Annotated[float, Option(metavar="Z", help="The depth, from the sensor.")],
    out: Annotated[
        Path, Option(metavar="FILE", help=".npy: the complex field. .tif: amplitude and phase.")
    ],
    options: RecordingOptions,
    twin_suppression: Annotated[
        bool, Option("--twin-suppression", help="Remove the twin image of an in-line hologram.")
    ] = False,
    unwrap: Annotated[bool, Option("--unwrap", help="Unwrap the phase in a .tif.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Reconstruct every frame at one depth."""
    from napari_holo3d.data.exchange.field_files import check_field_output
    from napari_holo3d.data.frames import open_frames

    check_field_output(out, overwrite, needs_tiff=unwrap)
    z_um, frames = checked_depth(z_um), open_frames(inputs)
    settings = options.settings(frames=frames)

    from napari_holo3d.workflows.recordings import reconstruction
    from napari_holo3d.workflows.recordings.recording import Recording

    with progress_bar() as progress:
        recording = Recording(frames, settings, progress)
        notes = reconstruction.reconstruct(
            recording, z_um, out, overwrite, progress, twin_suppression, unwrap
        )
    tell(*notes)
    print(f"Wrote {out}")


def all_in_focus(
    inputs: Inputs,
    z_range_um: ZRange,
    out: Annotated[Path, Option(metavar="FILE", help="A .tif of the amplitude and its depths.")],
    options: RecordingOptions,
    overwrite: Overwrite = False,
) -> None:
    """Make each frame sharp at all depths at once, with a depth map."""
    from napari_holo3d.data.exchange.field_files import check_field_output
    from napari_holo3d.data.frames import open_frames

    check_field_output(out, overwrite, needs_tiff=True)
    z_range, frames = DepthRange.of(z_range_um), open_frames(inputs)
    settings = options.settings(frames=frames)

    from napari_holo3d.workflows.recordings.reconstruction import write_all_in_focus
    from napari_holo3d.workflows.recordings.recording import Recording

    with progress_bar() as progress:
        recording = Recording(frames, settings, progress)
        notes = write_all_in_focus(recording, z_range, out, overwrite, progress)
    tell(*notes)
    print(f"Wrote {out}")


def focus(inputs: Inputs, z_range_um: ZRange, options: RecordingOptions) -> None:
    """Print each frame's sharpest depth, as CSV."""
    from napari_holo3d.data.frames import open_frames

    z_range, frames = DepthRange.of(z_range_um), open_frames(inputs)
    settings = options.settings(frames=frames)

    import pandas as pd

    from napari_holo3d.data.exchange.tables import as_csv
    from napari_holo3d.workflows.recordings.focusing import focus_frames

    with progress_bar() as progress:
        for row in focus_frames(frames, settings, z_range, progress):
            table = pd.DataFrame([row]).drop(columns="note")
            print(as_csv(table, header=row.frame == 0, missing="nan"), end="", flush=True)
            if row.note:
                tell(row.note)


def detect(
    inputs: Inputs,
    z_range_um: ZRange,
    folder: ProjectOption,
    options: RecordingOptions,
    limits: LimitOptions,
    crop_px: CropPx = None,
    model: Annotated[
        str | None, Option(metavar="M", help="Classify too, with a model file or `starter`.")
    ] = None,
    track: Annotated[
        bool, Option("--track", help="Follow each object through the run, to count it once.")
    ] = False,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Search on this Dask cluster's workers.")
    ] = None,
    watch: Annotated[
        bool, Option("--watch", help="Follow a folder that a camera writes to. Ctrl-C finishes.")
    ] = False,
    idle_s: Annotated[
        float, Option(metavar="S", min=2, help="Stop watching after this long with no new frame.")
    ] = 600,
    reset: Annotated[
        bool, Option("--reset", help="Start from the defaults, not from the run's stored settings.")
    ] = False,
) -> None:
    """Find, focus and crop every object. Run again, it resumes."""
    from napari_holo3d.data.frames import open_frames
    from napari_holo3d.workflows.recordings.projects import filling_project

    if watch and len(inputs) > 1:
        raise InputError("--watch follows one folder: give only that.")
    z_range, frames = DepthRange.of(z_range_um), None if watch else open_frames(inputs)
    given, tell_once = replace(options.given(), limits=limits.given()), cache(tell)

    from napari_holo3d.learn.model import load_model
    from napari_holo3d.workflows.classification.prediction import classify_objects
    from napari_holo3d.workflows.counting.tracks import track_project
    from napari_holo3d.workflows.detection.run_search import detect_frames
    from napari_holo3d.workflows.detection.watching import watch_folder

    classifier = None if model is None else load_model(model)
    with filling_project(folder, crop_px) as project, progress_bar() as progress:

        def check(settings: RunSettings) -> None:
            if classifier:
                middle = settings.optics_at(sum(z_range) / 2)
                classifier.card.volume.check((project.crop_px,) * 2, middle)

        given = replace(given, reset=reset, check=check)
        if frames is None:
            with cancelling_on_ctrl_c(progress) as stoppable:
                watched = inputs[0].expanduser().resolve()
                summary = watch_folder(
                    project, watched, given, z_range, idle_s, stoppable, tell_once
                )
        else:
            summary = detect_frames(project, frames, given, z_range, progress, scheduler, tell_once)
        tell(*summary.notes)
        print(summary)
        if classifier and summary.objects:
            tell(classifier.description)
            print(classify_objects(project, classifier, progress=progress, resume=True))
        if track or project.is_tracked:
            print(track_project(project, progress))
