"""An export is one class and one entry in the table."""

import subprocess
import sys

# The commands are built on import, so the export is added in a new process.
PROGRAM = """
import sys
from napari_holo3d.workflows.export import EXPORTS, Export

class ClassNames(Export):
    name, title, suffix = "names", "Class names", ".txt"

    def write(self, project, path, overwrite, progress):
        path.write_text(" ".join(each.name for each in project.classes))
        return 0

EXPORTS["names"] = ClassNames()
from napari_holo3d.cli import main

main(["export", "--help"])
sys.exit(main(["export", sys.argv[1], "--format", "names", "--out", sys.argv[2]]))
"""


def test_the_command_offers_and_runs_a_new_export(project, tmp_path):
    command = [sys.executable, "-c", PROGRAM, project.folder, tmp_path / "names.txt"]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    assert "tracks|names" in shown
    assert "names: Class names." in " ".join(shown.split())
    assert (tmp_path / "names.txt").read_text() == "1TRC 2TRC 4TRC 8TRC 16TRC SP debris"
