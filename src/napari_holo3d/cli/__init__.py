"""The `holo3d` command. Each command parses, calls a workflow and prints.

Commands import their workflows when they run, so that `holo3d --help` does not wait for torch.
"""

from napari_holo3d.cli.app import main

__all__ = ["main"]
