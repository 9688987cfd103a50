"""Count a simulated reference flow run by the command line, then time a run of small frames."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
from command_timing import time_holo3d

from napari_holo3d import RunSettings, open_frames, workflows
from napari_holo3d.data.exchange.instruments import read_optics
from napari_holo3d.specs import DepthRange

FRAME_ML = 768 * 1024 * 0.5**2 * 300 / 1e12
SMALL = 200, 256, 256


def main(folder, arguments):
    make = [sys.executable, arguments.data / "reference" / "make.py", "flow", folder]
    subprocess.run([*make, "--count", "60", "--seed", str(arguments.seed)], check=True)
    search = "--z-range-um", 80, 420, "--optics", folder / "optics.toml", "--project"
    alone, _ = time_holo3d("detect", folder / "frames", *search, folder / "alone")
    whole, _ = time_holo3d(
        "detect", folder / "frames", *search, folder / "p", "--model", "starter", "--track"
    )
    time_holo3d("report", folder / "p", "--out", folder / "report", "--chamber-depth-um", 300)
    time_holo3d("export", folder / "p", "--out", folder / "objects.csv")
    truth, found = pd.read_csv(folder / "truth.csv"), pd.read_csv(folder / "objects.csv")
    per_ml = pd.read_csv(folder / "report" / "summary.csv").per_ml.iloc[-1]
    print(f"Tracks: {found.track_id.nunique()} of {truth.object.nunique()}")
    print(f"Objects/mL: {per_ml:.4g}, and in truth {len(truth) / 60 / FRAME_ML:.4g}")
    print(f"60 frames: {alone:.1f} s to detect; {whole:.1f} s with classification and tracking")

    frames = np.resize([frame[:256, :256] for frame in open_frames(folder / "frames")], SMALL)
    frames[:, 0, 0] = np.arange(len(frames)) // 60  # Exact copies would be searched only once.
    tifffile.imwrite(stack := folder / "small.tif", frames)
    seconds, megabytes = time_holo3d("detect", stack, *search, folder / "s", "--model", "starter")
    print(f"{len(frames)} frames of {frames.shape[1:]}: {seconds:.1f} s, {megabytes:.0f} MB")
    settings = RunSettings(read_optics(search[4]))
    recording = workflows.Recording(open_frames(folder / "frames"), settings)
    start = time.perf_counter()
    workflows.measure_recovery(recording, DepthRange(80, 420))
    print(f"The recovery of the 60 frames takes {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared")
    parser.add_argument("--seed", type=int, default=3)
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), parser.parse_args())
