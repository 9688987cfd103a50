"""All that is public is in the manual's reference, with a whole numpydoc docstring."""

import inspect
import re
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest

import napari_holo3d
from napari_holo3d import workflows

PAGES = "".join(
    page.read_text("utf-8") for page in (Path(__file__).parents[1] / "docs").glob("api*.md")
)
ENTRIES = dict(re.findall(r"^::: (\S+)(?:\s+options:\s+members: \[(.*)\])?", PAGES, re.MULTILINE))
# Jobs hand these back, and the jobs' own examples show them.
RESULTS = re.compile(
    r"\w+Summary|Advice|BeadCalibration|Check|(Sample)?Counts|Evaluation|FrameFocus|Run|Training"
)


def sections(thing):
    parts = re.split(r"^(\w[\w ]*)\n-{3,}$", inspect.getdoc(thing) or "", flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def gaps(thing):
    """What the docstring of a function, a method or a class leaves out."""
    if not thing.__doc__:
        yield "a docstring"
    own, signature = sections(thing), inspect.signature(thing)
    typed = re.findall(
        r"^(\S.*?) : \S.*\n +\S", own.get("Parameters", "") + own.get("Attributes", ""), re.M
    )
    names = {name.strip("* ") for line in typed for name in line.split(",")}
    yield from sorted(signature.parameters.keys() - names - {"self"})
    if inspect.isroutine(thing):
        if signature.return_annotation is not None and not own.keys() & {"Returns", "Yields"}:
            yield "Returns"
        if "raise InputError" in inspect.getsource(thing) and "Raises" not in own:
            yield "Raises"


def test_the_reference_has_every_export():
    listed = [resolve_name(name) for name in ENTRIES] + [workflows]
    for package in (napari_holo3d, workflows):
        assert [name for name in package.__all__ if getattr(package, name) not in listed] == []


@pytest.mark.parametrize("path", ENTRIES)
def test_each_entry_has_its_sections_and_an_example(path):
    thing, missing = resolve_name(path), []
    is_class = inspect.isclass(thing)
    # Users make no store or project with its constructor, and an error takes only its message.
    if not (path.endswith(("Store", ".Project")) or (is_class and issubclass(thing, Exception))):
        missing += gaps(thing)
    if ">>>" not in sections(thing).get("Examples", "") and not RESULTS.fullmatch(thing.__name__):
        missing.append("Examples")
    if is_class:
        public = [name for name in vars(thing) if not name.startswith("_")]
        for name in ENTRIES[path].split(", ") if ENTRIES[path] else public:
            if callable(method := getattr(thing, name)):
                missing += [f"{name}: {gap}" for gap in gaps(method)]
    assert missing == []
    assert "+SKIP" not in inspect.getsource(thing)


def test_importing_workflows_loads_no_job():
    code = "import sys, napari_holo3d.workflows; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
