"""The time and memory of a command."""

import contextlib
import subprocess
import sys
import time

import psutil


def time_holo3d(*words):
    """Its seconds, start included, and its peak memory in MB, with that of its workers."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "napari_holo3d", *map(str, words)]
    process, peak = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), 0
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
        time.sleep(0.05)
    assert process.returncode == 0, words
    return time.perf_counter() - start, peak / 1e6
