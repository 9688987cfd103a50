"""How well `check` finds the depth range, and `calibrate` the pixel size."""

import sys
import time
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
from reference_sets import made_set, sets_parser

from napari_holo3d import InputError, Optics, RunSettings, detect, open_frames
from napari_holo3d.data.exchange.instruments import read_optics
from napari_holo3d.simulation.runs import simulate_frames
from napari_holo3d.specs import DepthRange
from napari_holo3d.workflows import Recording, calibrate, check_recording

SIMULATED = {
    "snapshots": "make.py snapshots --count 12",
    "beads": "scenes.py beads --count 12",
    "organisms": "scenes.py organisms --count 12",
}
# Each with the depths that its source gives. The truth is what a search of them all finds.
REAL = {
    "plankton-field": (Optics(0.633, 3.6, 1.33), (2300, 3000)),
    "droplets/frames": (Optics(0.6328, 10, 1), (78000, 181000)),
}
BEAD_UM, SHAPE = 10, (512, 640)
BEAD_DEPTHS_UM = {0.25: (60, 200), 0.5: (100, 400), 1.0: (400, 1500), 2.0: (1000, 4000)}


def report_check(name, recording, depths_um):
    start = time.process_time()
    check = check_recording(recording)
    near, far = check.z_range_um
    print(
        f"{name}: {near:g} to {far:g} µm holds {depths_um.between(near, far).mean():.1%} of "
        f"{len(depths_um)} in {(far - near) / np.ptp(depths_um):.2f} times their span; "
        f"warnings {[each for each in check.verdicts if not each.is_good]}; "
        f"{time.process_time() - start:.0f} s of CPU",
        flush=True,
    )


def ranges(args):
    for name, (optics, z_range) in REAL.items():
        recording = Recording(open_frames(args.data / "holograms" / name), RunSettings(optics))
        tables = [
            detect(recording.first_frame(at), optics, z_range, recording.background(at)).table
            for at in range(len(recording))
        ]
        report_check(name, recording, pd.concat(tables).query("not focus_at_limit").z_um)
    for name, command in SIMULATED.items():
        for seed in args.seeds:
            folder = made_set(args, name, command, seed)
            settings = RunSettings(read_optics(folder / "optics.toml"))
            recording = Recording(open_frames(folder / "frames"), settings)
            report_check(f"{name} {seed}", recording, pd.read_csv(folder / "truth.csv").z_um)


def report_calibration(name, frames, optics):
    for factor in (0.7, 1.3):
        guess = RunSettings(replace(optics, pixel_um=factor * optics.pixel_um))
        try:
            result = calibrate(Recording(frames, guess), BEAD_UM)
            outcome = f"{result.value_um / optics.pixel_um - 1:+.2%}. {result}"
        except InputError as error:
            outcome = f"refused. {error}"
        print(f"{name}, guess × {factor}: {outcome}", flush=True)


def own_beads(args):
    for pixel_um, depths_um in BEAD_DEPTHS_UM.items():
        optics = Optics(0.65, pixel_um, 1.333)
        for seed in args.seeds:
            run = simulate_frames(optics, SHAPE, DepthRange(*depths_um), 3, seed, BEAD_UM)
            frames = [frame for frame, _ in islice(run, 8)]
            report_calibration(f"{pixel_um} µm pixels, seed {seed}", frames, optics)


def independent_beads(args):
    """The other simulator's spheres, with a doublet and an alga in each frame."""
    sys.path.insert(0, str(args.data / "reference"))
    import scenes

    scope = scenes.Instrument()
    canvas, k = scenes.Canvas(scope, SHAPE), 2 * np.pi * scope.medium / scope.wavelength
    frequencies = np.linspace(0, canvas.top, 1500)
    cosines = np.sqrt(1 - (2 * np.pi * frequencies / k) ** 2)
    far = scenes.mie_amplitude(k * BEAD_UM / 2, 1.59 / scope.medium, cosines)
    waves = np.interp(
        canvas.frequency, frequencies, -2 * np.pi * far / (k * scope.pixel) ** 2 / cosines
    )
    bead = scenes.Body(lambda _: waves, {}, 50)
    for seed in args.seeds:
        rng, frames = np.random.default_rng(seed), []
        light = 0.8 * scenes.illumination(rng, scope, SHAPE)
        for _ in range(8):
            placed = scenes.place(rng, [bead] * 4 + [scenes.alga(rng, scope)], SHAPE, (150, 400))
            _, y, x, z = placed[0]
            placed.append((bead, y, x + BEAD_UM / scope.pixel, z))
            frames.append(scenes.expose(rng, light, canvas.intensity(placed)))
        optics = Optics(scope.wavelength, scope.pixel, scope.medium)
        report_calibration(f"independent, seed {seed}", frames, optics)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (ranges, own_beads, independent_beads)}
    parser = sets_parser(__doc__, [511, 512, 513])
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    args = parser.parse_args()
    for part in args.only:
        parts[part](args)
