"""Long runs: videos, kills, clusters and a camera that is still writing."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import dask
import imageio.v3 as iio
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import LocalCluster

from discs import drifting, write_frames
from napari_holo3d import Project
from napari_holo3d.data.store.project import is_project
from napari_holo3d.data.store.runs import RunStore
from napari_holo3d.errors import Cancelled
from napari_holo3d.workflows.detection import cluster as cluster_search
from napari_holo3d.workflows.detection import frame_search as searching
from napari_holo3d.workflows.detection import watching
from napari_holo3d.workflows.detection.processes import worker_processes

DETECT = "detect run --z-range-um 50 140 --optics optics.toml --project"
FRAMES = 36


def table(folder):
    with Project.open(folder) as project:
        return project.objects.drop(columns=["object_id", "frame_id"])


def searched(folder):
    if not is_project(folder):
        return 0
    with Project.open(folder) as project:
        return len(project.runs.searched())


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def plain(holo3d):
    write_frames(Path("run"), drifting(FRAMES))
    holo3d(f"{DETECT} plain")
    assert len(table("plain")) == FRAMES
    return table("plain")


def test_a_killed_run_resumes_to_the_same_table(holo3d, plain):
    process = subprocess.Popen([sys.executable, "-m", "napari_holo3d", *DETECT.split(), "killed"])
    wait_for(lambda: searched("killed"))
    process.kill()
    process.wait()
    assert searched("killed") < FRAMES
    assert "already searched" in holo3d(f"{DETECT} killed").out
    pd.testing.assert_frame_equal(table("killed"), plain)


@pytest.fixture
def in_processes(plain, monkeypatch):
    """Calls its argument with this process's workers, as each frame is stored."""
    monkeypatch.setattr(searching, "_LEAST_FRAMES_FOR_PROCESSES", 2)
    monkeypatch.setattr(searching, "usable_cores", lambda: 2)
    monkeypatch.setattr(searching, "workers_that_fit", lambda: 2)
    store = RunStore.mark_searched
    return lambda act: monkeypatch.setattr(
        RunStore, "mark_searched", lambda *given: (act(workers_of(None)), store(*given))
    )


def workers_of(pid):
    children = psutil.Process(pid).children()
    return [each for each in children if is_alive(each) and "LokyProcess" in str(each.cmdline())]


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_worker_processes_give_the_same_table_and_end_with_the_run(holo3d, plain, in_processes):
    counts = []
    in_processes(lambda workers: counts.append(len(workers)))
    holo3d(f"{DETECT} processes")
    assert set(counts) == {2}
    assert not workers_of(None)
    pd.testing.assert_frame_equal(table("processes"), plain, check_exact=True)


def test_worker_processes_keep_to_the_limits(holo3d, in_processes):
    assert holo3d(f"{DETECT} large --min-diameter-um 30").out.startswith("0 objects")


def test_workers_run_no_code_from_the_current_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONSAFEPATH", raising=False)
    Path("random.py").write_text("open('ran', 'w')")
    with worker_processes(1) as pool:
        assert pool.result(pool.submit(abs, -2)) == 2
    assert not Path("ran").exists()
    assert "PYTHONSAFEPATH" not in os.environ


def test_cancelling_does_not_wait_for_a_workers_frame(plain, in_processes, monkeypatch):
    def cancel(*_):
        raise Cancelled

    monkeypatch.setattr(searching, "_opened", lambda *_: None)
    monkeypatch.setattr(searching, "_search", lambda *_, **__: time.sleep(3600))
    with pytest.raises(Cancelled):
        next(searching.search_frames(None, None, 0, None, range(9), cancel))
    assert not workers_of(None)


def test_a_worker_that_the_system_stops_ends_the_run_with_a_sentence(holo3d, plain, in_processes):
    in_processes(lambda workers: [each.kill() for each in workers[:1]])
    assert "not enough memory" in holo3d(f"{DETECT} stopped", status=1).err
    in_processes(lambda _: None)
    assert "already searched" in holo3d(f"{DETECT} stopped").out
    pd.testing.assert_frame_equal(table("stopped"), plain)


@pytest.mark.usefixtures("holo3d")
@pytest.mark.skipif(psutil.cpu_count(logical=False) < 2, reason="One core needs no workers.")
def test_no_worker_outlives_a_killed_run(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    write_frames(Path("run"), drifting(FRAMES * 8))
    process = subprocess.Popen([sys.executable, "-m", "napari_holo3d", *DETECT.split(), "killed"])
    wait_for(lambda: searched("killed"))
    workers = workers_of(process.pid)
    process.kill()
    process.wait()
    assert workers
    wait_for(lambda: not any(map(is_alive, workers)))


def test_two_workers_give_the_same_table_though_one_is_killed(holo3d, plain, monkeypatch):
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **addresses) as cluster:
        nannies, store, killed = list(cluster.workers.values()), RunStore.mark_searched, []

        def kill_the_busiest_at_the_first_result(*arguments):
            if not killed:
                states = cluster.scheduler.workers
                victim = max(nannies, key=lambda each: len(states[each.worker_address].processing))
                killed.append(psutil.Process(victim.pid))
                killed[0].kill()
            store(*arguments)

        monkeypatch.setattr(RunStore, "mark_searched", kill_the_busiest_at_the_first_result)
        holo3d(f"{DETECT} cluster --scheduler {cluster.scheduler_address}")
        wait_for(lambda: not killed[0].is_running())
    pd.testing.assert_frame_equal(table("cluster"), plain)


def test_a_watched_folder_ends_with_the_same_table(holo3d, plain, monkeypatch):
    monkeypatch.setattr(watching, "_POLL_S", 0.1)
    late = {path: path.read_bytes() for path in Path("run").glob("frame_[23]?.png")}
    for path in late:
        path.unlink()

    def camera():
        wait_for(lambda: searched("watched") == FRAMES - len(late))
        for path, content in late.items():
            path.write_bytes(content)

    threading.Thread(target=camera).start()
    holo3d(f"{DETECT} watched --watch --idle-s 2")
    pd.testing.assert_frame_equal(table("watched"), plain)


def test_a_watch_misses_no_frame_that_is_cleared_preallocated_or_renamed(holo3d, monkeypatch):
    monkeypatch.setattr(watching, "_POLL_S", 0.1)
    frames = drifting(14)
    folder = write_frames(Path("run"), frames[:12])

    def camera():
        wait_for(lambda: searched("watched") == 12)
        for number in range(3):
            (folder / f"frame_{number}.png").unlink()
        (folder / "frame_5.png").rename(folder / "renamed.png")
        iio.imwrite(folder / "late.bmp", np.zeros_like(frames[0]))
        time.sleep(1)
        iio.imwrite(folder / "late.bmp", frames[12])
        iio.imwrite(folder / "last.png", frames[13])

    threading.Thread(target=camera).start()
    assert "14 objects in 14 frames" in holo3d(f"{DETECT} watched --watch --idle-s 3").out
    holo3d(f"{DETECT} watched")
    assert searched("watched") == len(table("watched")) == 14


def test_a_worker_that_outlives_a_job_searches_what_the_files_hold_now(holo3d):
    frames = drifting(6)
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", **addresses
    ) as cluster:
        for name, own in {"first": frames[:3], "second": frames[3:]}.items():
            Path("run").mkdir(exist_ok=True)
            np.save("run/stack.npy", own)
            holo3d(f"{DETECT} {name} --scheduler {cluster.scheduler_address}")
    np.testing.assert_allclose(table("second").x_px, 100, atol=3)


@pytest.mark.parametrize(("is_lost", "told"), [(False, "has no worker"), (True, "was lost")])
def test_a_cluster_that_cannot_work_ends_the_run_with_a_sentence(
    holo3d, monkeypatch, is_lost, told
):
    monkeypatch.setattr(cluster_search, "_WORKER_WAIT_S", 30 if is_lost else 1)
    write_frames(Path("run"), drifting(2))
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "2s"}),
        LocalCluster(n_workers=0, **addresses) as cluster,
    ):

        def lose():
            wait_for(lambda: cluster.scheduler.tasks)
            cluster.sync(cluster.scheduler.close)

        if is_lost:
            threading.Thread(target=lose).start()
        assert told in holo3d(f"{DETECT} p --scheduler {cluster.scheduler_address}", status=1).err


def test_a_clusters_workers_keep_to_the_limits(holo3d):
    write_frames(Path("run"), drifting(2))
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **addresses) as cluster:
        line = f"{DETECT} p --scheduler {cluster.scheduler_address}"
        assert holo3d(f"{line} --min-diameter-um 30").out == "0 objects in 2 frames.\n"
        assert holo3d(f"{line} --min-diameter-um 3").out == "2 objects in 2 frames.\n"
