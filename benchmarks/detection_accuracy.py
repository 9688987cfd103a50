"""Accuracy of detection, focus and sizes, on simulated reference sets and on real holograms.

    python benchmarks/detection_accuracy.py [--data ../shared] [--seeds 511 512 513] [PART ...]

The data folder holds `reference/` (an independent simulator and its scorer), `photographs/` and
`holograms/`. The parts are simulated, cells, autofocus, plankton, algae and dots.
"""

import runpy

import numpy as np
import pandas as pd
from reference_sets import made_set, sets_parser
from scipy.spatial.distance import cdist
from skimage.measure import points_in_poly

from napari_holo3d import Optics, RunSettings, autofocus, detect, open_frames, propagate, workflows
from napari_holo3d.data.exchange.instruments import read_optics
from napari_holo3d.simulation.microscope import Microscope, PlacedField
from napari_holo3d.simulation.scattering import scattered_field
from napari_holo3d.simulation.specimens import specimen

# By name: the reference script with its options, and the depths searched, in µm.
SETS = {
    "snapshots": ("make.py snapshots --count 12", (80, 420)),
    "snapshots, 1 µm pixels": (
        "make.py snapshots --count 12 --wavelength-um 0.532 --pixel-um 1 --z-range-um 300 1200",
        (250, 1300),
    ),
    "beads": ("scenes.py beads --count 12", (100, 450)),
    "beads, 1 µm pixels": (
        "scenes.py beads --count 12 --wavelength-um 0.532 --pixel-um 1 --z-range-um 600 1800",
        (400, 2000),
    ),
    "organisms": ("scenes.py organisms --count 12", (600, 5500)),
    "organisms, 4.4 µm pixels": (
        "scenes.py organisms --count 12 --pixel-um 4.4 --z-range-um 8000 45000",
        (6000, 50000),
    ),
    "crowd of 30": ("scenes.py crowd --count 6 --per-frame 30", (80, 420)),
    "crowd of 120": ("scenes.py crowd --count 3 --per-frame 120", (80, 420)),
}
# Frame, background, optics and published depth.
REAL = [
    ("usaf-inline/usaf_holo.tif", None, Optics(0.45, 0.44, 1), 750),
    ("usaf-inline/usaf_holo.tif", "usaf-inline/usaf_back.tif", Optics(0.45, 0.44, 1), 750),
    ("phase-beads/beads_crop.tiff", None, Optics(0.532, 0.0388, 1.52), 7.28),
    ("sphere/image01.jpg", None, Optics(0.66, 0.0851, 1.33), 16.35),
    ("sphere/image01.jpg", "sphere/bg01.jpg", Optics(0.66, 0.0851, 1.33), 16.35),
]


def simulated(args):
    """A run's own background serves, except in crowds, which come with theirs."""
    scorer, rows = runpy.run_path(str(args.data / "reference" / "score.py")), []
    for name, (command, z_range) in SETS.items():
        for seed in args.seeds:
            folder = made_set(args, name, command, seed)
            frames, optics = open_frames(folder / "frames"), read_optics(folder / "optics.toml")
            given = [folder / "background.tif"] if "crowd" in name else []
            light = workflows.Recording(frames, RunSettings(optics, background=given)).background(0)
            tables = [detect(frame, optics, z_range, light).table for frame in frames]
            found = pd.concat(
                [each.assign(frame=n) for n, each in enumerate(tables)], ignore_index=True
            )
            truth = pd.read_csv(folder / "truth.csv")
            real, seen = scorer["match"](truth, found)
            errors_um = np.abs(truth.z_um[real].to_numpy() - found.z_um[seen])
            row = scorer["score"](truth, found, frames[0].shape)
            rows.append(
                {"set": name, **row, "covered": (errors_um <= found.z_uncertainty_um[seen]).mean()}
            )
    print(pd.DataFrame(rows).groupby("set", sort=False).mean().round(3).to_string())


def cells(args):
    """Single TRC cells from the product's own simulator, against their length as seen."""
    optics, ratios = Optics(0.65, 0.5, 1.333), []
    for rng in map(np.random.default_rng, args.seeds):
        for _ in range(40):
            microscope, (cell,) = Microscope(optics), specimen("1TRC", rng)
            placed = PlacedField(scattered_field([cell], optics), 160, 160, rng.uniform(100, 400))
            frame = microscope.noisy(microscope.intensity((320, 320), [placed]), rng).cpu().numpy()
            lengths_um = detect(frame, optics, (80, 420), np.ones(frame.shape)).table.length_um
            seen_um = np.hypot(
                cell.length_um * np.hypot(*cell.axis[:2]), cell.width_um * cell.axis[2]
            )
            ratios.append(lengths_um.max() / seen_um)
    within = np.mean(np.abs(np.subtract(ratios, 1)) < 0.15)
    print(f"length over true length: median {np.nanmedian(ratios):.3f}; {within:.0%} within 15%")


def whole_frames(args):
    for name, background, optics, z_um in REAL:
        frame, light = (
            each and open_frames(args.data / "holograms" / each)[0] for each in (name, background)
        )
        focus = autofocus(frame, optics, (0.3 * z_um, 3 * z_um), light)
        print(f"{name}, {background}: {focus.z_um:.4g} for {z_um}, quality {focus.quality:.2f}")


def is_alone(found, index):
    centres = found.table[["y_px", "x_px"]].to_numpy().round()
    outlines = [
        [line + at for line in lines] for lines, at in zip(found.outlines, centres, strict=True)
    ]
    own = max(outlines.pop(index), key=len)
    others = np.vstack([np.empty((0, 2)), *(line for lines in outlines for line in lines)])
    return not (points_in_poly(others, own).any() or (cdist(others, own) < 2).any())


def plankton(args):
    rows = []
    for path in sorted((args.data / "holograms" / "plankton-crops").glob("*.jpg")):
        search = open_frames(path)[0], Optics(0.65, 1.4, 1), (400, 8000)
        found, z_um = detect(*search), float(path.stem.split("_")[-1])
        largest = found.table.area_um2.fillna(0).idxmax()
        depths_um = autofocus(*search).z_um, found.table.z_um[largest]
        rows.append((*abs(np.divide(depths_um, z_um) - 1), is_alone(found, largest)))
    frame, largest, is_whole = np.transpose(rows)
    print(
        f"autofocus: {(frame < 0.1).sum()} of {len(rows)} within 10%, median {np.median(frame):.1%}"
    )
    print(f"largest object: {(largest < 0.1).sum()} within 10%, median {np.median(largest):.1%}")
    print(f"no other outline within its own, or touching it: {is_whole.sum():.0f}")


def algae(args):
    """Each seed defocuses a third of the crops. An object counts if it lies on the alga's mask."""
    with np.load(args.data / "holograms" / "algae-fields" / "crops.npz") as saved:
        crops, masks = saved["crops"].astype(np.float32), saved["mask"]
    optics, rows = Optics(0.65, 0.58, 1.333), []
    for first, rng in enumerate(map(np.random.default_rng, args.seeds)):
        for (amplitude, phase), mask in list(zip(crops, masks, strict=True))[
            first :: len(args.seeds)
        ]:
            dz_um = rng.uniform(-27, 27)
            table = detect(
                propagate(amplitude * np.exp(1j * phase), dz_um, optics), optics, (-45, 45)
            ).table
            apart_px = np.hypot(
                *(np.argwhere(mask)[:, None] - table[["y_px", "x_px"]].to_numpy()).T
            )
            own = table[apart_px.min(1, initial=np.inf) < 4]
            z_um = own.z_um[own.area_um2.fillna(0).idxmax()] if len(own) else np.inf
            rows.append((abs(z_um - dz_um), len(own) == 1, len(table) - len(own)))
    errors_um, is_one, others = np.transpose(rows)
    print(f"{(errors_um < 5.5).mean():.1%} within 5.5 µm, median {np.median(errors_um):.1f} µm")
    print(f"{is_one.mean():.1%} found as one object; {others.mean():.2f} other objects a crop")


def dots(args):
    frame = open_frames(args.data / "holograms" / "dot-plate")[0]
    table = detect(frame, Optics(0.6328, 10, 1), (70_000, 200_000)).table
    right = (abs(table.z_um / 129_650 - 1) < 0.05).sum()
    print(f"{len(table)} objects for about 2,050 dots, {right} within 5% of their depth")
    print(f"median diameter {table.diameter_um.median():.0f} µm, for about 70")


def main():
    parts = {each.__name__: each for each in (simulated, cells, plankton, algae, dots)}
    parts["autofocus"] = whole_frames
    parser = sets_parser(__doc__.splitlines()[0], [511, 512, 513])
    parser.add_argument("parts", nargs="*", default=list(parts))
    args = parser.parse_args()
    if not (args.data / "reference").is_dir():
        parser.error(f"{args.data} has no reference/ and holograms/: give --data.")
    for name in args.parts:
        print(f"\n{name}", flush=True)
        parts[name](args)


if __name__ == "__main__":
    main()
