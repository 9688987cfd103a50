"""The command that writes simulated data."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from napari_holo3d.cli.options import OpticsOptions, Overwrite, ZRange
from napari_holo3d.cli.terminal import progress_bar, tell
from napari_holo3d.specs import DEFAULT_CROP_PX, RunSettings

_KINDS = (
    "`crops`: labelled TRC crops, for `import`. `unfamiliar`: crops of large beads and long "
    "fibres. `run`: raw frames, with the truth. `beads`: a run of polystyrene beads."
)


def simulate(
    kind: Annotated[
        Literal["crops", "unfamiliar", "run", "beads"], Argument(metavar="KIND", help=_KINDS)
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")],
    options: OpticsOptions,
    count: Annotated[int, Option(metavar="N", min=1, help="Crops or frames.")] = 100,
    seed: Annotated[int, Option(metavar="S", min=0, help="The same seed gives the same data.")] = 0,
    crop_px: Annotated[int, Option(metavar="PIXELS", help="A crop's side.")] = DEFAULT_CROP_PX,
    shape: Annotated[tuple[int, int], Option(metavar="HEIGHT WIDTH", help="A frame's pixels.")] = (
        768,
        1024,
    ),
    z_range_um: ZRange = (100, 400),
    per_frame: Annotated[float, Option(metavar="N", min=0, help="Mean objects a frame.")] = 10,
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
    with writing_folder(out, overwrite) as partial, progress_bar() as progress:
        if is_run := kind in ("run", "beads"):
            beads = bead_um if kind == "beads" else None
            simulating.write_run(
                partial, optics, count, seed, shape, z_range_um, per_frame, progress, beads
            )
        else:
            simulating.write_crops(
                partial, optics, count, seed, crop_px, kind == "unfamiliar", progress
            )
    print(f"Wrote {count} simulated {'frames' if is_run else 'crops'} to {out}")
