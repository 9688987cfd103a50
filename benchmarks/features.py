"""Time each job through the command line and the viewer, at its usual size and at ten times that.

The frames are the simulated sample run's, repeated, and the labels are the starter's predictions.
A command has a process of its own, and its time includes the start. The Python time is that of the
same job in a process that has its imports already.
"""

import contextlib
import io
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from command_timing import time_holo3d
from viewer_timing import open_viewer, settle, stalls_ms

from napari_holo3d import Project
from napari_holo3d.cli import main as holo3d
from napari_holo3d.simulation.sample import sample_run
from napari_holo3d.specs import RunSettings, Sampling

FRAMES = (8, 80)
OPTICS = "--wavelength-um 0.65 --pixel-um 0.5 --medium-index 1.333"
COMMANDS = {
    "reconstruct": f"reconstruct run.npy --z-um 200 --out fields.npy {OPTICS}",
    "all-in-focus": f"all-in-focus run.npy --z-range-um 100 350 --out sharp.tif {OPTICS}",
    "focus": f"focus run.npy --z-range-um 100 350 {OPTICS}",
    "detect": f"detect run.npy --z-range-um 100 350 --project p {OPTICS}",
    "track": f"detect run.npy --z-range-um 100 350 --project p --track {OPTICS}",
    "classify": "classify p --model starter",
    "train": "train p --out model.safetensors",
    "evaluate": "evaluate p --model starter --out scores",
    "review": "review p --model starter",
    "report": "report p --chamber-depth-um 250 --out report",
    "export csv": "export p --format csv --out objects.csv",
    "export ecotaxa": "export p --format ecotaxa --out archive.zip",
    "export crops": "export p --format crops --out crops",
    "import": "import crops --project imported",
}
IN_VIEWER = {
    "detect": lambda session: session.editing.detect(all_frames=True),
    "track": lambda session: session.results.track(),
    "classify": lambda session: session.learning.classify("project"),
    "train": lambda session: session.learning.train("fast3d"),
    "evaluate": lambda session: session.learning.evaluate(),
    "review": lambda session: session.labelling.set_learning(True),
    "report": lambda session: session.results.count(Sampling(250), Path.cwd()),
    "export csv": lambda session: session.learning.export(Path.cwd() / "objects.csv"),
    "export ecotaxa": lambda session: session.learning.export(Path.cwd() / "a.zip", "ecotaxa"),
    "export crops": lambda session: session.learning.export(Path.cwd() / "crops", "crops"),
}


def by_command(name):
    return "{:.1f} s, {:.0f} MB".format(*time_holo3d(*COMMANDS[name].split()))


def by_python(name):
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert holo3d(COMMANDS[name].split()) == 0, name
    return f"{time.perf_counter() - start:.1f} s"


def by_viewer(name, session):
    if name not in IN_VIEWER:
        return ""
    if name == "detect":
        settings = RunSettings(sample_run().optics)
        session.loading.choose_paths(
            [Path("run.npy").resolve()], settings, (100, 350), Path("p").resolve()
        )
        settle(session)
    session.learning.choose("starter")
    settle(session)
    with stalls_ms() as gaps:
        start = time.perf_counter()
        IN_VIEWER[name](session)
        settle(session)
    assert not session.jobs.notice.is_error, session.jobs.notice.text
    return f"{time.perf_counter() - start:.1f} s, stall {max(gaps):.0f} ms"


def column(measure, frames):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        stack = np.resize(sample_run().frames, (frames, *sample_run().frames[0].shape))
        stack[:, 0, 0] = np.arange(frames)  # Exact copies would be searched only once.
        np.save("run.npy", stack)
        for name in COMMANDS:
            yield (cell := measure(name))
            print(name, frames, cell, file=sys.stderr)
            if name == "classify":
                with Project.open("p") as project:
                    project.labels.set(project.objects.set_index("object_id").prediction.to_dict())


def main():
    viewer, session, _ = open_viewer()
    ways = {
        "command": by_command,
        "Python": by_python,
        "viewer": lambda name: by_viewer(name, session),
    }
    columns = {
        f"{way}, {n} frames": list(column(each, n)) for way, each in ways.items() for n in FRAMES
    }
    print("| job |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 1) + "|")
    for name, *cells in zip(COMMANDS, *columns.values(), strict=True):
        print(f"| `{name}` |", " | ".join(cells), "|")
    viewer.close()


if __name__ == "__main__":
    main()
