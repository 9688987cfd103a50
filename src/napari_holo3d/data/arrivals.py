"""Which files have come into a folder that a camera is writing to."""

import os
from collections import deque
from pathlib import Path

from napari_holo3d.data.formats import is_image_file
from napari_holo3d.data.identity import stamp_of

# Files that have been taken seldom change, so each look goes to only so many of them, in turn.
_TAKEN_A_LOOK = 2000


class Arrivals:
    """A folder's image files, each given once it has stopped changing, and again if it changes.

    Attributes
    ----------
    is_stirring : whether the latest look found a file that had come or changed since the last.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self.is_stirring = folder, False
        self._taken: dict[str, object] = {}
        self._changing: dict[str, object] = {}
        self._turns = deque[str]()

    def __len__(self) -> int:
        return len(self._taken)

    def look(self) -> list[Path]:
        """The files that are new or changed, and are as they were at the last look."""
        names = set(os.listdir(self._folder))  # noqa: PTH208 (making every path would cost more)
        for name in self._taken.keys() - names:
            del self._taken[name]
        if not self._turns:
            self._turns.extend(self._taken)
        due = {self._turns.pop() for _ in range(min(_TAKEN_A_LOOK, len(self._turns)))}
        before, self._changing, steady = self._changing, {}, []
        for name in (names - self._taken.keys()) | (due & names):
            path = self._folder / name
            if name not in self._taken and not is_image_file(path):
                continue
            if (stamp := stamp_of(path)) == self._taken.get(name):
                continue
            if stamp == before.get(name):
                self._taken[name] = stamp
                steady.append(path)
            else:
                self._taken.pop(name, None)
                self._changing[name] = stamp
        self.is_stirring = bool(self._changing)
        return steady

    def taken(self) -> list[Path]:
        """All that `look` has given, less those that have gone or are changing again."""
        return [self._folder / name for name in self._taken]
