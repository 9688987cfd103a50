"""The plugin's state and actions, kept outside the widgets so that closing a dock loses nothing.

Start with `state`. Each other part of `Session` has the actions of one step of the panel.
"""

from psygnal import Signal

from napari_holo3d.gui.session.calibrating import Calibrating
from napari_holo3d.gui.session.checking import Checking
from napari_holo3d.gui.session.corrections import Corrections
from napari_holo3d.gui.session.depth import DepthView
from napari_holo3d.gui.session.editing import Editing
from napari_holo3d.gui.session.gallery import Gallery
from napari_holo3d.gui.session.labelling import Labelling
from napari_holo3d.gui.session.learning import Learning
from napari_holo3d.gui.session.loading import Loading
from napari_holo3d.gui.session.results.charting import Charting
from napari_holo3d.gui.session.results.counting import Results
from napari_holo3d.gui.session.results.live import Live
from napari_holo3d.gui.session.results.samples import Samples
from napari_holo3d.gui.session.state import State


class Session:
    """What is open in one viewer (`state`), and what can be done with it, step by step."""

    closed = Signal()

    def __init__(self) -> None:
        self.state = State()
        self.jobs = self.state.jobs
        self.loading = Loading(self.state)
        self.calibrating = Calibrating(self.jobs, self.loading)
        self.depth = DepthView(self.state)
        self.checking = Checking(self.state)
        self.editing = Editing(self.state, self.depth)
        self.learning = Learning(self.state)
        self.labelling = Labelling(self.state, self.learning)
        self.corrections = Corrections(self.state, self.editing, self.labelling)
        self.gallery = Gallery(self.state, self.labelling)
        self.samples = Samples(self.state)
        self.results = Results(self.state, self.samples)
        self.charting = Charting(self.state, self.results, self.gallery)
        self.live = Live(self.state, self.learning)

    def close(self) -> None:
        """Stop the work in the background, keeping what it has done, and close the project."""
        self.gallery.is_open = self.samples.is_open = False
        self.checking.stop()
        self.jobs.close()
        if self.state.project is not None:
            self.state.project.close()
            self.state.project = None
        self.closed.emit()
