"""Results that are slow to work out, kept in a project's folder. Deleting them loses nothing."""

import hashlib
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_holo3d.data.files import writing
from napari_holo3d.errors import InputError

CACHE_FOLDER = "cache"
_VERSION = metadata.version("napari-holo3d")

Arrays = dict[str, NDArray[Any]]


class Cache:
    """`Project.cache`: arrays by name, each with a key of all that they were worked out from."""

    def __init__(self, project_folder: Path) -> None:
        self._folder = project_folder / CACHE_FOLDER

    def kept(self, name: str, key: str, work: Callable[[], Arrays]) -> Arrays:
        """As they were kept under this key, or else worked out now and kept."""
        if (arrays := self.load(name, key)) is None:
            self.save(name, key, arrays := work())
        return arrays

    def load(self, name: str, key: str) -> Arrays | None:
        """None if they are missing, stale or damaged."""
        damage = OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile
        with suppress(*damage), np.load(self._folder / f"{name}.npz") as saved:
            if saved["key"] == key:
                return {each: saved[each] for each in saved if each != "key"}
        return None

    def save(self, name: str, key: str, arrays: Mapping[str, Any]) -> None:
        """A project that can't be written to keeps nothing."""
        with suppress(InputError, OSError), writing(self._folder / f"{name}.npz", True) as partial:
            np.savez(partial, key=key, **arrays)


def key_of(*inputs: object) -> str:
    """What changes with any of these arrays or plain values, or with the program's version."""
    digest = hashlib.sha256(_VERSION.encode())
    for each in inputs:
        digest.update(each.tobytes() if isinstance(each, np.ndarray) else repr(each).encode())
    return digest.hexdigest()
