"""Time a run of 500 simulated reference frames by the command, beside PyOPIA on the same cores.

Ours includes its start, the background, the project, classes, tracks and recovery. PyOPIA gets a
process on each core and a ready background, only finds and focuses, and its start is not counted.
Each first warms up on another frame.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile
from detection import FAR_UM, NEAR_UM, add_pyopia_option, pyopia, pyopia_python

FRAMES = 500


def pyopia_worker(light, other, *paths):
    """It says when it is warm, and starts when told to."""
    detect, light = pyopia(), np.load(light)
    detect(tifffile.imread(other), light[::-1])
    print(flush=True)
    sys.stdin.read()
    for path in paths:
        detect(tifffile.imread(path), light)


def time_pyopia(python, light, other, paths, cores):
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = python, "-W", "ignore", __file__, "--pyopia-worker", light, other
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": one_thread}
    workers = [subprocess.Popen([*command, *paths[at::cores]], **pipes) for at in range(cores)]
    for worker in workers:
        worker.stdout.readline()
    start = time.perf_counter()
    for worker in workers:
        worker.stdin.close()
    for worker in workers:
        worker.stdout.read()
    assert not any(worker.wait() for worker in workers)
    return time.perf_counter() - start


def main(arguments, folder):
    import psutil
    from command_timing import time_holo3d

    if not (run := arguments.run or folder / "run").exists():
        make = [sys.executable, arguments.data / "reference" / "make.py", "flow", run]
        subprocess.run([*make, "--count", str(FRAMES), "--seed", str(arguments.seed)], check=True)
    paths, cores = sorted((run / "frames").glob("*.tif")), psutil.cpu_count()
    python, light, other = pyopia_python(arguments), folder / "light.npy", folder / "other.tif"
    np.save(light, np.median([tifffile.imread(path) for path in paths[::20]], 0).astype("f4"))
    tifffile.imwrite(other, tifffile.imread(paths[-1])[::-1])

    os.environ["OMP_NUM_THREADS"] = str(cores)
    search = "--z-range-um", NEAR_UM, FAR_UM, "--optics", run / "optics.toml", "--model", "starter"
    time_holo3d("detect", other, *search, "--project", folder / "warm-up")
    ours, megabytes = time_holo3d(
        "detect", run / "frames", *search, "--track", "--project", folder / "project"
    )
    print(f"{len(paths)} frames on {cores} cores")
    print(f"  napari-holo3d {ours:6.1f} s, {megabytes:.0f} MB", flush=True)
    count = min(arguments.pyopia_frames, len(paths))
    some = [paths[at * len(paths) // count] for at in range(count)]
    theirs = time_pyopia(python, light, other, some, cores) * len(paths) / count
    scaled = f", scaled from {count} frames" if count < len(paths) else ""
    print(f"  PyOPIA        {theirs:6.1f} s{scaled}: {theirs / ours:.1f} × ours")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared")
    parser.add_argument("--seed", type=int, default=203)
    parser.add_argument("--run", type=Path, help="where the frames are made once, and then kept")
    parser.add_argument(
        "--pyopia-frames", type=int, default=FRAMES, help="time PyOPIA on so many, and scale"
    )
    parser.add_argument("--pyopia-worker", nargs="+", help=argparse.SUPPRESS)
    add_pyopia_option(parser)
    if (arguments := parser.parse_args()).pyopia_worker:
        pyopia_worker(*arguments.pyopia_worker)
    else:
        with tempfile.TemporaryDirectory() as name:
            main(arguments, Path(name))
