"""The gallery in groups: one group at a time, selected but for its strays."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from psygnal import Signal

from napari_holo3d.data.store.project import Project
from napari_holo3d.errors import Cancelled
from napari_holo3d.gui.session.labelling import Labelling
from napari_holo3d.gui.session.learning import STARTER
from napari_holo3d.gui.session.state import State
from napari_holo3d.learn.model import load_model

if TYPE_CHECKING:
    from napari_holo3d.workflows.classification.groups import Grouper

_STEPS_BACK = 100
_NO_OBJECT = ""


class Groups:
    """The keys label the selection as ever, and then the next group comes.

    Attributes
    ----------
    ids : the group on show, the most typical first.
    kept : those of them that are not clicked out.
    activity : what is being done while there is no group to show yet, or else "".
    """

    changed = Signal()

    def __init__(self, state: State, labelling: Labelling, is_open: Callable[[], bool]) -> None:
        self._is_open = is_open
        self._state, self._labelling, self._queue = state, labelling, state.jobs.task_queue()
        self.ids: list[str] = []
        self.kept: set[str] = set()
        self.is_on, self.activity = False, ""
        self._project: Project | None = None
        self._grouper: Grouper | None = None
        self._earlier: deque[tuple[list[str], set[str]]] = deque(maxlen=_STEPS_BACK)
        self._search = 0
        state.selection_changed.connect(self._follow_selection)

    @property
    def is_selected(self) -> bool:
        """Whether a key would label this group, which a click in the viewer ends."""
        return bool(self.ids) and set(self._state.selection) == self.kept

    def start(self) -> None:
        """Show a group, unless one is on show or on its way."""
        if self._project is not self._state.project:
            self.stop()
            self._project = self._state.project
            self._earlier.clear()
        self.is_on = True
        if not (self.ids or self.activity):
            self._find()

    def stop(self) -> None:
        """A group that is out of sight must not stay selected, for a key to label."""
        was_selected = self.is_selected
        self._drop_search()
        self.is_on, self.ids, self.kept = False, [], set()
        if self._labelling.following == self._move_on:
            self._labelling.following = None
        if was_selected:
            self._state.select([])

    def click(self, place: int, with_the_rest: bool = False) -> None:
        """Click one object out, or back in, and maybe all that come after it."""
        clicked = set(self.ids[place : None if with_the_rest else place + 1])
        if self.is_selected:
            self.kept = self.kept - clicked if self.ids[place] in self.kept else self.kept | clicked
        self._select()

    def keep_all(self) -> None:
        self.kept = set(self.ids)
        self._select()

    def skip(self) -> None:
        """Go to the next group, and leave this one until last."""
        if self.ids:
            self._select()
            self._labelling.skip()

    def _select(self) -> None:
        self._labelling.following = self._move_on
        self._state.select([each for each in self.ids if each in self.kept])
        self.changed.emit()

    def _move_on(self, _: list[str]) -> str:
        """Nothing is selected until the next group is there, so a second key labels nothing."""
        if self.ids:
            self._earlier.append((self.ids, self.kept))
            rows = self._state.need_project().select(self.kept)
            is_skipped = (rows.label.isna() & ~rows.unsure).sum() == len(self.kept)
            self._find(self.ids if is_skipped else ())
        return _NO_OBJECT

    def _find(self, skipped: Sequence[str] = ()) -> None:
        project, search, before = self._state.need_project(), self._search, self._state.selection

        def tell(activity: str) -> None:
            if search == self._search:
                self.activity = activity
                self.changed.emit()

        def progress(done: int, total: int, _: str) -> None:
            if search != self._search or not self._is_open():
                raise Cancelled
            if done:
                self._state.jobs.post(partial(tell, f"Looking at objects: {done} of {total}…"))

        def work() -> list[str]:
            # scikit-learn takes a second to import.
            from napari_holo3d.workflows.classification.groups import Grouper

            if self._grouper is None or self._grouper.project is not project:
                self._grouper = Grouper(project, load_model(STARTER))
            return self._grouper.next_group(skipped, progress)

        def done(ids: list[str]) -> None:
            self.ids, self.kept = ids, set(ids)
            # What the user has chosen meanwhile stays chosen.
            if ids and self._state.selection in ([], before) and not self._labelling.drawn:
                self._select()
            self.changed.emit()

        self.ids, self.kept = [], set()
        tell("Finding objects that look alike…")
        self._queue.submit(work, done, partial(tell, ""))

    def _drop_search(self) -> None:
        self._search, self.activity = self._search + 1, ""
        self._queue.drop_results()

    def _follow_selection(self) -> None:
        """Undo and Back select what a key has labelled, which brings its group back."""
        if not self.is_on:
            return
        if selection := set(self._state.selection):
            earlier = next((each for each in reversed(self._earlier) if each[1] == selection), None)
            if earlier and not self.is_selected:
                self._drop_search()
                self.ids, self.kept = earlier
        if self.is_selected:
            self._labelling.following = self._move_on
        elif selection and self._labelling.following == self._move_on:
            self._labelling.following = None
        self.changed.emit()
