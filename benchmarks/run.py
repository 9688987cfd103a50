"""Run every speed benchmark. Install the peers first: pip install ".[qt,test,benchmark]".

`night.py` needs 15 GB of disk, so it is run by itself.
With no display: xvfb-run -a -s "-screen 0 1366x768x24" python benchmarks/run.py
"""

import subprocess
import sys
from pathlib import Path

for name in (
    "new_depth",
    "geometries",
    "detection",
    "whole_run",
    "watching",
    "prediction",
    "scrubbing",
    "studio",
    "counting",
    "features",
):
    print(f"\n{name}", flush=True)
    subprocess.run(
        [sys.executable, "-W", "ignore", Path(__file__).with_name(f"{name}.py")], check=True
    )
