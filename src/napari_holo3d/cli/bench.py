"""The commands for setting up at the microscope."""

from typing import Annotated

from typer import Option

from napari_holo3d.cli.options import Inputs, RecordingOptions
from napari_holo3d.cli.terminal import progress_bar, tell, with_flags
from napari_holo3d.specs import DepthRange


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
