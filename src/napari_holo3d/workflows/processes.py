"""Worker processes on this machine. They import this module first, so it imports little."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager, suppress

import loky
import psutil

_WORKER_BYTES = 1.5e9  # The search of a 12-megapixel frame, with its imports.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def workers_that_fit() -> int:
    return int(psutil.virtual_memory().available / _WORKER_BYTES)


@contextmanager
def worker_processes(count: int) -> Iterator[Executor]:
    """Unlike those of the standard library, loky's workers don't run the user's script again."""
    pool = loky.ProcessPoolExecutor(
        count, initializer=_follow, initargs=(os.getpid(),), env=_ONE_THREAD
    )
    try:
        yield pool
    except BrokenExecutor as error:
        raise MemoryError("The system stopped a worker.") from error
    finally:
        pool.shutdown(kill_workers=True)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
