"""Time detecting, focusing and cropping beside PyOPIA, on simulated reference snapshots.

PyOPIA needs Python 3.12, so it gets an environment of its own, made on first use.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import median_ms, peak_mb

SHAPES = ((512, 512), (768, 1024), (2048, 2048), (3000, 4096))
PYOPIA_MOST_PIXELS = 2048**2  # Its stack takes 1.7 kB a pixel.
NEAR_UM, FAR_UM, STEP_UM = 80, 420, 5


def ours():
    from napari_holo3d import Optics, detect

    return lambda frame, light: detect(frame, Optics(0.65, 0.5, 1.333), (NEAR_UM, FAR_UM), light)


def pyopia():
    """69 planes, with its kernel kept between frames. The rest is its own template."""
    from pyopia.instrument import holo

    depths_mm = np.array([NEAR_UM, FAR_UM, STEP_UM]) / 1e3
    data = {"settings": {"general": {"pixel_size": 0.5}}}
    holo.Initial(650, 1.333, 0, *depths_mm)(data)
    steps = (
        holo.Reconstruct(0.02, 2),
        holo.Focus("max_map", 0.9, "find_focus_sobel", True, False, 2),
    )

    def detect(frame, light):
        data["im_corrected"] = (frame - light) / 255.0
        for step in steps:
            step(data)

    return detect


def measure(tool, path):
    """Other sizes are cut or tiled from the snapshots, which keeps the objects' density."""
    frames = np.load(path)
    for height, width in SHAPES:
        if tool is not ours and height * width > PYOPIA_MOST_PIXELS:
            return
        count = len(frames) if height * width < 1e6 and tool is ours else 3 if height < 1000 else 1
        light = np.tile(np.median(frames, 0), (4, 4))[:height, :width].astype(np.float32)
        sized = [np.tile(frame, (4, 4))[:height, :width] for frame in frames[:count]]
        detect = tool()
        yield (
            median_ms(lambda frame, detect=detect, light=light: detect(frame, light), sized),
            peak_mb(),
        )


def add_pyopia_option(parser):
    default = Path(__file__).parents[1] / ".venv-pyopia"
    parser.add_argument("--pyopia-env", type=Path, default=default)


def pyopia_python(arguments):
    if not (python := arguments.pyopia_env / "bin" / "python").exists():
        subprocess.run(["python3.12", "-m", "venv", arguments.pyopia_env], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "pyopia"], check=True)
    return python


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared")
    add_pyopia_option(parser)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        name, path = arguments.measure
        print(json.dumps(list(measure(ours if name == "ours" else pyopia, path))))
        return

    from napari_holo3d import open_frames

    their_python = pyopia_python(arguments)
    with tempfile.TemporaryDirectory() as folder:
        make = [sys.executable, arguments.data / "reference" / "make.py", "snapshots", folder]
        subprocess.run([*make, "--count", "12", "--seed", "202"], check=True)
        np.save(path := Path(folder) / "frames.npy", list(open_frames(Path(folder) / "frames")))
        own, theirs = (
            json.loads(
                subprocess.check_output([python, "-W", "ignore", __file__, "--measure", name, path])
            )
            for python, name in ((sys.executable, "ours"), (their_python, "pyopia"))
        )
    for index, (height, width) in enumerate(SHAPES):
        print(f"{width} × {height}")
        for name, rows in {"napari-holo3d": own, "PyOPIA": theirs}.items():
            for ms, megabytes in rows[index : index + 1]:
                print(
                    f"  {name:14}{ms:6.0f} ms {ms / own[index][0]:4.1f} × ours {megabytes:.0f} MB"
                )


if __name__ == "__main__":
    main()
