"""The plugin's state and actions, kept outside the widgets so that closing a dock loses nothing."""

import gc
from typing import TYPE_CHECKING

from psygnal import Signal

from napari_holo3d.gui.session.depth import DepthView
from napari_holo3d.gui.session.editing import Editing
from napari_holo3d.gui.session.gallery import Gallery
from napari_holo3d.gui.session.labelling import Labelling
from napari_holo3d.gui.session.learning import Learning
from napari_holo3d.gui.session.loading import Loading
from napari_holo3d.gui.session.results import Results
from napari_holo3d.gui.session.state import State

if TYPE_CHECKING:
    from napari.components import ViewerModel

_sessions: dict[int, "Session"] = {}


class Session:
    """What is open in one viewer (`state`), and what can be done with it, step by step."""

    closed = Signal()

    def __init__(self) -> None:
        self.state = State()
        self.jobs = self.state.jobs
        self.loading = Loading(self.state)
        self.depth = DepthView(self.state)
        self.editing = Editing(self.state, self.depth)
        self.learning = Learning(self.state)
        self.labelling = Labelling(self.state, self.learning)
        self.gallery = Gallery(self.state, self.labelling)
        self.results = Results(self.state)

    def close(self) -> None:
        """Stop the work in the background, keeping what it has done, and close the project."""
        self.gallery.is_open = False
        self.jobs.close()
        if self.state.project is not None:
            self.state.project.close()
            self.state.project = None
        self.closed.emit()


def session_of(viewer: "ViewerModel") -> Session:
    """The one session of a viewer, which shows in that viewer's layers."""
    from napari_holo3d.gui.layers import Layers

    key = id(getattr(viewer, "__wrapped__", viewer))  # each widget gets a proxy of its own
    if key not in _sessions:
        session = _sessions[key] = Session()
        # A full collection would walk all of torch and napari, and stall the viewer for 0.3 s.
        # What is frozen can't be freed, so this is not done to a user's own layers.
        if not viewer.layers:
            gc.freeze()
        layers = Layers(viewer, session)

        def forget() -> None:
            session.closed.disconnect(forget)
            layers.close()
            del _sessions[key]
            gc.unfreeze()

        session.closed.connect(forget)
    return _sessions[key]
