"""The commands for setting up at the microscope."""

from dataclasses import replace
from typing import Annotated

from typer import Option

from napari_holo3d.cli.options import POINT_SOURCE, Inputs, Overwrite, RecordingOptions
from napari_holo3d.cli.terminal import progress_bar, tell, with_flags
from napari_holo3d.specs import DepthRange

# The source's distance only names the depths, so any guess at it finds the same beads.
_ANY_SOURCE_DISTANCE_UM = 1e5


def check(
    inputs: Inputs,
    options: RecordingOptions,
    z_range_um: Annotated[
        tuple[float, float] | None,
        Option(metavar="NEAR FAR", help="The depths that you mean to search, to check them too."),
    ] = None,
) -> None:
    """Say whether a recording is good, and which depths hold its objects."""
    from napari_holo3d.data.frames import open_frames

    z_range, frames = z_range_um and DepthRange.of(z_range_um), open_frames(inputs)
    settings = options.settings(frames=frames)

    from napari_holo3d.workflows.bench.check import check_recording
    from napari_holo3d.workflows.recordings.recording import Recording

    with progress_bar() as progress:
        recording = Recording(frames, settings, progress)
        result = check_recording(recording, z_range, progress)
    tell(*recording.notes)
    for topic, is_good, text in result.verdicts:
        print(f"{topic + ':':13}{'good' if is_good else 'POOR'}  {with_flags(text)}")
    if result.z_range_um:
        print("Search with: --z-range-um {:.10g} {:.10g}".format(*result.z_range_um))


def calibrate(
    inputs: Inputs,
    bead_um: Annotated[float, Option(metavar="D", help="The beads' diameter.")],
    options: RecordingOptions,
    save: Annotated[
        str | None, Option(metavar="NAME", help="Save the result as an instrument of this name.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure the pixel size, or a point source's distance, from beads. Yours is only a guess."""
    from napari_holo3d.data.exchange import instruments
    from napari_holo3d.data.frames import open_frames

    if save is not None:
        instruments.check_instrument_name(save, overwrite)
    frames, given = open_frames(inputs), options.given()
    if given.values.get("kind") == POINT_SOURCE:
        given = replace(
            given, values={"source_distance_um": _ANY_SOURCE_DISTANCE_UM, **given.values}
        )
    guess = given.completed(frames, tell=tell)

    from napari_holo3d.workflows.bench import calibration
    from napari_holo3d.workflows.recordings.recording import Recording

    with progress_bar() as progress:
        result = calibration.calibrate(Recording(frames, guess, progress), bead_um, progress)
    print(result)
    if save is None:
        tell("To keep it as an instrument, add --save NAME.")
    else:
        optics, beam = result.settings.optics, result.settings.beam
        instrument = instruments.Instrument(optics, beam.source_distance_um)
        instruments.save_instrument(save, instrument, overwrite)
        print(f"Saved the instrument {save.strip()!r}, for --instrument.")
