"""The command that writes simulated data."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from napari_holo3d.cli.options import OpticsOptions, Overwrite, ZRange
from napari_holo3d.cli.terminal import progress_bar, tell
from napari_holo3d.specs import DEFAULT_CROP_PX, RunSettings

_KINDS = (
    "`crops`: labelled TRC crops, for `import`. `unfamiliar`: crops of large beads and long "
    "fibres. `run`: raw frames, with the truth. `beads`: a run of polystyrene beads. "
    "`experiment`: 24 samples of growing cultures, with their sheet."
)
_COUNT = "Crops or frames: 100, or 4 for each sample of an `experiment`."
_SHAPE = "A frame's pixels: 768 1024, or 384 512 in an `experiment`."
_PER_FRAME = "Mean objects a frame: 10, or 6 in an `experiment`."


def simulate(
    kind: Annotated[
        Literal["crops", "unfamiliar", "run", "beads", "experiment"],
        Argument(metavar="KIND", help=_KINDS),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")],
    options: OpticsOptions,
    count: Annotated[int | None, Option(metavar="N", min=1, help=_COUNT)] = None,
    seed: Annotated[int, Option(metavar="S", min=0, help="The same seed gives the same data.")] = 0,
    crop_px: Annotated[int, Option(metavar="PIXELS", help="A crop's side.")] = DEFAULT_CROP_PX,
    shape: Annotated[tuple[int, int] | None, Option(metavar="HEIGHT WIDTH", help=_SHAPE)] = None,
    z_range_um: ZRange = (100, 400),
    per_frame: Annotated[float | None, Option(metavar="N", min=0, help=_PER_FRAME)] = None,
    bead_um: Annotated[float, Option(metavar="D", help="The diameter of `beads`.")] = 10,
    overwrite: Overwrite = False,
) -> None:
    """Write simulated data with known truth. The optics default to those of the demo."""
    from napari_holo3d.data.files import check_output_folder, writing_folder

    check_output_folder(out, overwrite)
    from napari_holo3d.simulation.sample import SAMPLE_OPTICS
    from napari_holo3d.workflows.studies import simulating

    optics = options.optics([RunSettings(SAMPLE_OPTICS)])
    tell(f"Optics: {optics}.")
    usual = (4, (384, 512), 6) if kind == "experiment" else (100, (768, 1024), 10)
    count, shape = count or usual[0], shape or usual[1]
    frames = optics, count, seed, shape, z_range_um, usual[2] if per_frame is None else per_frame
    with writing_folder(out, overwrite) as partial, progress_bar() as progress:
        if kind == "experiment":
            simulating.write_experiment(partial, *frames, progress)
            written = "frames of each sample, and samples.csv,"
        elif kind in ("run", "beads"):
            simulating.write_run(partial, *frames, progress, bead_um if kind == "beads" else None)
            written = "frames"
        else:
            simulating.write_crops(
                partial, optics, count, seed, crop_px, kind == "unfamiliar", progress
            )
            written = "crops"
    print(f"Wrote {count} simulated {written} to {out}")
