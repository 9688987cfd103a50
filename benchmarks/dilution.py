"""Concentrations from raw, simulated frames, from dilute to hopelessly crowded.

    python benchmarks/dilution.py [--seeds 711 712 713] [--densities 10 40 120 300 700] [KIND ...]

`crowd` is TRC from the independent simulator, and `cells` are 5 µm cells from the package's own.
A density is of objects in 1024 × 768 pixels. The frames are a quarter of that, with as many a mL.
"""

import tempfile

import numpy as np
import pandas as pd
from reference_sets import made_set, sets_parser

from napari_holo3d import Optics, Project, RunSettings, Sampling, open_frames, workflows
from napari_holo3d.simulation.microscope import Microscope, PlacedField
from napari_holo3d.simulation.scattering import scattered_field
from napari_holo3d.simulation.specimens import Body, mostly_flat

OPTICS, SHAPE, FRAMES = Optics(0.65, 0.5, 1.333), (384, 512), 10
FRAME_ML = np.prod(SHAPE) * OPTICS.pixel_um**2 * 300e-12


def crowd(args, density, seed):
    """The frames, the mean number that they were drawn with, and the number in them."""
    each = round(density / 4)
    command = f"scenes.py crowd --count {FRAMES} --per-frame {each} --shape 384 512"
    folder = made_set(args, f"dilution {density}", command, seed)
    return open_frames(folder / "frames"), each, len(pd.read_csv(folder / "truth.csv")) / FRAMES


def cells(args, density, seed):
    rng, microscope = np.random.default_rng([seed, density]), Microscope(OPTICS)

    def cell():
        width = 5 * rng.lognormal(0, 0.1)
        optical = 0.04 * rng.lognormal(0, 0.2), 0.05 * rng.lognormal(0, 0.2)
        body = Body(np.zeros(3), mostly_flat(rng, 1), 1.05 * width, width, 0.5, *optical)
        return PlacedField(
            scattered_field([body], OPTICS), *rng.integers(SHAPE), rng.uniform(100, 400)
        )

    counts = rng.poisson(density / 4, FRAMES)
    if not (path := args.sets / f"cells {density} {seed}.npy").exists():
        signals = (microscope.intensity(SHAPE, [cell() for _ in range(n)], 96) for n in counts)
        args.sets.mkdir(parents=True, exist_ok=True)
        np.save(path, [microscope.frame(each, 110, rng) for each in signals])
    return open_frames(path), density / 4, counts.mean()


def measured(frames, mean, drawn):
    with tempfile.TemporaryDirectory() as folder, Project.open_or_create(folder) as project:
        workflows.detect_frames(project, frames, RunSettings(OPTICS), (80, 420))
        counts = workflows.count_project(project, Sampling(chamber_depth_um=300))
    total = counts.summary.iloc[-1]
    low, high = total.per_ml_low * FRAME_ML, total.per_ml_high * FRAME_ML
    return {
        "found": total["count"] / FRAMES / drawn,
        "recovery": total.recovery,
        "reported": total.per_ml * FRAME_ML / drawn,
        "covers": float(low <= mean <= high) if np.isfinite(low) else np.nan,
    }, [note for note in counts.notes if "planted" in note]


def main():
    parser = sets_parser(__doc__, [711, 712, 713])
    parser.add_argument("kinds", nargs="*", default=["crowd", "cells"], metavar="KIND")
    parser.add_argument("--densities", type=int, nargs="+", default=[10, 40, 120, 300, 700])
    args, rows = parser.parse_args(), []
    for kind in args.kinds:
        for density in args.densities:
            for seed in args.seeds:
                row, notes = measured(*{"crowd": crowd, "cells": cells}[kind](args, density, seed))
                print(
                    kind,
                    density,
                    seed,
                    *(f"{k} {v:.3f}" for k, v in row.items()),
                    *notes,
                    flush=True,
                )
                rows.append({"kind": kind, "density": density} | row)
    table = pd.DataFrame(rows)
    print(
        table.groupby(["kind", "density"], sort=False)
        .agg(["mean", "min", "max"])
        .round(3)
        .to_string()
    )
    print(f"{table.covers.sum():.0f} of {table.covers.count()} intervals cover the truth.")


if __name__ == "__main__":
    main()
