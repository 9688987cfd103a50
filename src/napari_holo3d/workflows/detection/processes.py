"""Worker processes on this machine. They import this module first, so it imports little."""

import multiprocessing
import os
import pickle
import secrets
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import loky
import psutil

from napari_holo3d.errors import InputError

_WORKER_BYTES = 2.2e9  # The search of a 12-megapixel frame, with its imports.
_SAFE_PATH = "PYTHONSAFEPATH"  # or a new Python would run a `random.py` that lies among the data
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def workers_that_fit() -> int:
    """None in a daemon, such as a Dask worker, which may have no children."""
    if multiprocessing.current_process().daemon:
        return 0
    return int(psutil.virtual_memory().available / _WORKER_BYTES)


@dataclass(frozen=True)
class Workers:
    """Results come back in files. A worker that died while it sent one would block the pipe."""

    pool: Executor
    folder: Path

    def submit(self, work: Callable[[Any], Any], piece: Any) -> Future[Path]:
        return self.pool.submit(_into_file, work, piece, self.folder / secrets.token_hex(8))

    @staticmethod
    def result(future: Future[Path]) -> Any:
        content = (path := future.result()).read_bytes()
        path.unlink()
        return pickle.loads(content)


def _into_file(work: Callable[[Any], Any], piece: Any, path: Path) -> Path:
    path.write_bytes(pickle.dumps(work(piece), pickle.HIGHEST_PROTOCOL))
    return path


@contextmanager
def worker_processes(count: int) -> Iterator[Workers]:
    """Unlike those of the standard library, loky's workers don't run the user's script again."""
    _start_trackers()
    folder = tempfile.TemporaryDirectory(prefix="holo3d-", ignore_cleanup_errors=True)
    pool = loky.ProcessPoolExecutor(
        count, initializer=_follow, initargs=(os.getpid(),), env=_ONE_THREAD | {_SAFE_PATH: "1"}
    )
    try:
        yield Workers(pool, Path(folder.name))
    except BrokenExecutor as error:
        raise InputError(
            "A worker process was stopped, as happens when there is not enough memory: close "
            "other programs and run it again, to go on from the frames already searched."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)
        folder.cleanup()


@cache
def _start_trackers() -> None:
    """The first process brings helpers of its own, and loky gives those no `env`."""
    was_set = _SAFE_PATH in os.environ
    os.environ[_SAFE_PATH] = os.environ.get(_SAFE_PATH) or "1"
    try:
        (process := loky.backend.get_context().Process(target=int)).start()
    finally:
        if not was_set:
            del os.environ[_SAFE_PATH]
    process.join()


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
