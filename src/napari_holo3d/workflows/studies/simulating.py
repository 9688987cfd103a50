"""Write simulated sets, each with its `optics.toml`. The caller has checked the folder."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile

from napari_holo3d.data.exchange.instruments import write_optics
from napari_holo3d.data.exchange.tables import write_csv
from napari_holo3d.data.files import writing
from napari_holo3d.progress import Progress, silent
from napari_holo3d.simulation.crops import simulate_crops
from napari_holo3d.simulation.experiment import culture_frame, planned_samples
from napari_holo3d.simulation.microscope import Microscope
from napari_holo3d.simulation.runs import illumination, simulate_frames
from napari_holo3d.simulation.specimens import CLASS_NAMES, UNFAMILIAR_KINDS
from napari_holo3d.specs import DepthRange, Optics, checked_crop_px

_SHEET = ["sample", "treatment", "replicate", "time", "dilution"]


def write_crops(
    folder: Path,
    optics: Optics,
    count: int,
    seed: int,
    crop_px: int,
    unfamiliar: bool = False,
    progress: Progress = silent,
) -> None:
    """Simulate labelled crops, and write `crops.npz` and `optics.toml` over any that are there.

    Parameters
    ----------
    folder : Path
        Where they go.
    optics : Optics
        The simulated instrument's.
    count, seed : int
        How many crops, and the random seed.
    crop_px : int
        Their side, in pixels.
    unfamiliar : bool, default False
        Simulate objects of none of the default classes.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.

    Raises
    ------
    InputError
        If a project could not have crops of that size.

    Examples
    --------
    >>> write_crops(Path("simulated"), optics, count=2, seed=0, crop_px=64)
    >>> np.load("simulated/crops.npz")["crops"].shape
    (2, 2, 64, 64)
    """
    side, kinds = checked_crop_px(crop_px), UNFAMILIAR_KINDS if unfamiliar else CLASS_NAMES
    crops, labels = np.empty((count, 2, side, side), np.float32), []
    for index, (crop, label) in enumerate(simulate_crops(optics, count, seed, side, kinds)):
        progress(index, count, "Simulating")
        crops[index] = crop
        labels.append(label)
    with writing(folder / "crops.npz", overwrite=True) as partial:
        np.savez(partial, crops=crops, labels=labels)
    write_optics(folder / "optics.toml", optics, overwrite=True)


def write_run(
    folder: Path,
    optics: Optics,
    count: int,
    seed: int,
    shape: tuple[int, int],
    z_range_um: Iterable[float],
    per_frame: float,
    progress: Progress = silent,
    bead_um: float | None = None,
) -> None:
    """Simulate a run, and write `frames.tif`, `truth.csv` and `optics.toml` over any there.

    Parameters
    ----------
    folder : Path
        Where they go.
    optics : Optics
        The simulated instrument's.
    count, seed : int
        How many 8-bit frames, and the random seed.
    shape : (int, int)
        A frame's height and width, in pixels.
    z_range_um : (float, float)
        The depths that the objects lie between, in µm.
    per_frame : float
        The mean number of objects in a frame.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.
    bead_um : float, optional
        Simulate polystyrene beads of this diameter, in µm, instead of algae.

    Raises
    ------
    InputError
        If the shape or the range is not valid.

    Examples
    --------
    >>> write_run(Path("simulated"), optics, 2, 0, (128, 128), (100, 400), per_frame=1)
    >>> tifffile.imread("simulated/frames.tif").shape
    (2, 128, 128)
    """
    source = simulate_frames(optics, shape, DepthRange.of(z_range_um), per_frame, seed, bead_um)
    truths = []
    with (
        writing(folder / "frames.tif", overwrite=True) as partial,
        tifffile.TiffWriter(partial, bigtiff=True) as stack,
    ):
        for index, (frame, truth) in enumerate(islice(source, count)):
            progress(index, count, "Simulating")
            stack.write(frame, contiguous=True)
            truths.append(truth)
    write_csv(pd.concat(truths), folder / "truth.csv", overwrite=True)
    write_optics(folder / "optics.toml", optics, overwrite=True)


def write_experiment(
    folder: Path,
    optics: Optics,
    count: int,
    seed: int,
    shape: tuple[int, int],
    z_range_um: Iterable[float],
    per_frame: float,
    progress: Progress = silent,
) -> None:
    """Simulate a growth experiment of two treatments, three replicates and four days.

    It writes a folder of frames for each sample, `background.tif`, `optics.toml`, the sheet
    `samples.csv`, and the true concentrations and rates in `truth.csv`, over any that are there.

    Parameters
    ----------
    folder : Path
        Where they go.
    optics : Optics
        The simulated instrument's.
    count, seed : int
        How many 8-bit frames each sample has, and the random seed.
    shape : (int, int)
        A frame's height and width, in pixels.
    z_range_um : (float, float)
        The depths of the chamber's walls, in µm.
    per_frame : float
        The mean number of objects in a frame on the first day. Later samples are diluted to it.
    progress : callable, optional
        Called with `(done, total, activity)`. It may raise `Cancelled` to stop the job.

    Raises
    ------
    InputError
        If the shape or the range is not valid.

    Examples
    --------
    >>> write_experiment(Path("flasks"), optics, 1, 0, (64, 64), (100, 400), per_frame=0.1)
    >>> pd.read_csv("flasks/samples.csv").dilution.tolist()[:4]
    [1, 3, 5, 20]
    """
    z_range, microscope = DepthRange.of(z_range_um), Microscope(optics)
    rng, depth_um = np.random.default_rng(seed), z_range.far_um - z_range.near_um
    light = illumination(microscope, shape, z_range, rng)
    frame_ml = np.prod(shape) * optics.pixel_um**2 * depth_um / 1e12
    samples, objects = planned_samples(per_frame / frame_ml, rng), []
    for done, (name, per_ml) in enumerate(
        zip(samples["sample"], samples.per_ml / samples.dilution, strict=True)
    ):
        objects.append(0)
        with (
            writing(folder / name / "frames.tif", overwrite=True) as partial,
            tifffile.TiffWriter(partial, bigtiff=True) as stack,
        ):
            for index in range(count):
                progress(done * count + index, len(samples) * count, "Simulating")
                frame, held = culture_frame(microscope, light, z_range, per_ml * frame_ml, rng)
                stack.write(frame, contiguous=True)
                objects[-1] += held
    with writing(folder / "background.tif", overwrite=True) as partial:
        tifffile.imwrite(partial, light.cpu().numpy())
    sheet = samples[_SHEET].assign(chamber_depth_um=depth_um)
    write_csv(sheet, folder / "samples.csv", overwrite=True)
    write_csv(samples.assign(objects=objects), folder / "truth.csv", overwrite=True)
    write_optics(folder / "optics.toml", optics, overwrite=True)
