"""Swimmers, settled cells and a dilute flow, from raw frames of the independent simulator.

python benchmarks/motion.py [--data ../shared] [--seeds 821 822 823] [CASE ...]
"""

import runpy
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from reference_sets import sets_parser

from napari_holo3d import Optics, Project, RunSettings, Sampling, open_frames, workflows

OPTICS, SHAPE, RATE_HZ = Optics(0.65, 0.5, 1.333), (384, 512), 10
FRAME_ML = np.prod(SHAPE) * OPTICS.pixel_um**2 * 300e-12


@contextmanager
def counted(make, rng, cells_by_frame):
    """A project of dusty frames, whose cells are `(field, y_px, x_px, z_um)`, and its counts."""
    scope = make.Instrument()
    light, frames = make.illumination(rng, scope, SHAPE), []
    for cells in cells_by_frame:
        placed = [(field, round(y), round(x), z) for field, y, x, z in cells]
        frames.append(make.expose(rng, light, make.intensity(scope, SHAPE, placed)))
    with tempfile.TemporaryDirectory() as folder, Project.open_or_create(folder) as project:
        np.save(path := Path(folder) / "run.npy", frames)
        workflows.detect_frames(project, open_frames(path), RunSettings(OPTICS), (80, 420))
        yield project, workflows.count_project(project, Sampling(300, frame_rate_hz=RATE_HZ))


def cell(make, rng):
    return make.scattered(rng, make.Instrument(), make.CLASSES[rng.integers(3)])


def swimmers(make, rng, speed_um_s, flow_px):
    """They swim at one speed in 3D, turning a little in each frame."""
    count = 60 if flow_px else 16
    span = 5 + round(flow_px * count / 100)
    places = rng.uniform((40, -flow_px * count, 170), (344, 512, 330), (span, 3))
    fields, headings, frames = [cell(make, rng) for _ in places], rng.normal(size=(span, 3)), []
    for _ in range(count):
        headings /= np.linalg.norm(headings, axis=1, keepdims=True)
        places = places + speed_um_s / RATE_HZ * headings * (2, 2, 1) + (0, flow_px, 0)
        headings += rng.normal(0, 0.2, headings.shape)
        inside = ((places >= (0, 0, 100)) & (places < (*SHAPE, 400))).all(1)
        frames.append([(fields[at], *places[at]) for at in np.flatnonzero(inside)])
    with counted(make, rng, frames) as (project, counts):
        tracks = workflows.track_table(project).dropna(subset="swimming_um_s")
        speed = np.average(tracks.swimming_um_s, weights=tracks.views) / speed_um_s
    concentration = counts.summary.per_ml.iloc[-1] * FRAME_ML / np.mean(list(map(len, frames)))
    return f"speed {speed:.3f} and concentration {concentration:.3f} of the truth"


def anywhere(make, rng, count):
    return [(cell(make, rng), *rng.uniform((30, 30, 100), (354, 482, 400))) for _ in range(count)]


def settled(make, rng):
    still = [(*each[:3], 105) for each in anywhere(make, rng, 8)]
    with counted(make, rng, [still + anywhere(make, rng, 5) for _ in range(12)]) as (_, counts):
        return counts.notes[0]


def dilute(make, rng):
    """One cell at a time, in half of the frames."""
    frames = [anywhere(make, rng, n % 2) for n in range(20)]
    with counted(make, rng, frames) as (project, _):
        return f"{len(project.objects)} of 10 objects; warnings: {project.runs.warnings()}"


def main():
    parser = sets_parser(__doc__, [821, 822, 823])
    parser.add_argument("cases", nargs="*", default=["swimming", "flow", "settled", "dilute"])
    args = parser.parse_args()
    make = SimpleNamespace(**runpy.run_path(str(args.data / "reference/make.py")))
    cases = {
        "swimming": lambda rng: swimmers(make, rng, 60, 0),
        "flow": lambda rng: swimmers(make, rng, 60, 60),
        "settled": lambda rng: settled(make, rng),
        "dilute": lambda rng: dilute(make, rng),
    }
    for name in args.cases:
        for seed in args.seeds:
            print(f"{name}, seed {seed}:", cases[name](np.random.default_rng(seed)), flush=True)


if __name__ == "__main__":
    main()
