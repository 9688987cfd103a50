"""One table of what a note's buttons do, by the names of its settings and its action."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from qtpy.QtWidgets import QScrollArea, QWidget
from superqt import QCollapsible

from napari_holo3d.errors import Note
from napari_holo3d.gui.session import Session
from napari_holo3d.gui.widgets.class_editor import ClassEditor
from napari_holo3d.gui.widgets.common import Step
from napari_holo3d.gui.widgets.gallery import GalleryPanel
from napari_holo3d.gui.widgets.steps.classify import ClassifyStep
from napari_holo3d.gui.widgets.steps.load import LoadStep
from napari_holo3d.gui.widgets.steps.objects import ObjectsStep
from napari_holo3d.gui.widgets.steps.results import ResultsStep
from napari_holo3d.specs import MAX_DEPTH_UM, RunSettings, geometry_settings


class Panel(Protocol):
    """What the remedies need of the panel."""

    session: Session
    steps: dict[str, Step]
    load_step: LoadStep
    objects_step: ObjectsStep
    classify_step: ClassifyStep
    results_step: ResultsStep

    def go_to(self, step: Step) -> None: ...

    def show_gallery(self) -> GalleryPanel: ...


@dataclass(frozen=True)
class Remedy:
    """A button's text, the step that it turns to, if any, and what it does there."""

    text: str
    step: str | None
    act: Callable[[Panel], object] = lambda _: None


def _focus(field: QWidget) -> None:
    parent: QWidget | None = field
    while parent is not None:
        if isinstance(parent, QCollapsible):
            parent.expand(animate=False)
        elif isinstance(parent, QScrollArea):
            parent.ensureWidgetVisible(field)
        parent = parent.parentWidget()
    field.setFocus()


def _focus_geometry(name: str, panel: Panel) -> None:
    form = panel.load_step.geometry_form
    _focus((form.fields | form.boxes)[name].native)


def _focus_limit(name: str, panel: Panel) -> None:
    _focus(panel.objects_step.limits.fields[name].native)


def _set_still(panel: Panel) -> None:
    """It leaves Open to the user, since that cuts the run's crops again."""
    step = panel.load_step
    step.background.show_settings(RunSettings(step.optics.optics(), "still"))
    panel.session.jobs.say("The background is now that of a still sample: press Open to use it.")


def _widen_range(panel: Panel) -> None:
    """By half its span at each end, but never as far as the sensor."""
    state = panel.session.state
    near, far = sorted(state.range_um)
    half = (far - near) / 2
    near = max(near - half, near / 2 if near >= 0 else -MAX_DEPTH_UM)
    far = min(far + half, far / 2 if far <= 0 else MAX_DEPTH_UM)
    state.take_range((round(near, 2), round(far, 2)))
    state.jobs.say("The range is now {:.10g} to {:.10g} µm: search again.".format(*state.range_um))


def _list_flagged(flag: str, panel: Panel) -> None:
    gallery = panel.session.gallery
    gallery.pick([], "")  # This clears the other filters, which might hide them.
    gallery.ask(picked=None, flag=flag)
    panel.show_gallery().lists["flag"].setCurrentText(flag)


_VOLUME = Remedy("Give the volume", "Results", lambda p: _focus(p.results_step.amount.native))

REMEDIES = {
    **{
        name: Remedy("Go to the setting", "Load", partial(_focus_geometry, name))
        for name in geometry_settings()
    },
    **{
        name: Remedy("Go to the setting", "Objects", partial(_focus_limit, name))
        for name in ("sensitivity", "min_diameter_um", "max_diameter_um")
    },
    "sample": Remedy("Set the sample to still", "Load", _set_still),
    "background": Remedy(
        "Give a background", "Load", lambda p: _focus(p.load_step.background.choice.native)
    ),
    "background_level": Remedy("Give the level", "Load", lambda p: _focus(p.load_step.level)),
    "chamber_depth_um": _VOLUME,
    "pumped_ml": _VOLUME,
    "load": Remedy("Go to Load", "Load"),
    "relink": Remedy("Find moved frames…", "Load", lambda p: p.load_step.relink_button.click()),
    "widen_range": Remedy("Widen the range", None, _widen_range),
    "detect": Remedy("Go to Objects", "Objects"),
    "label": Remedy("Go to Label", "Label"),
    "learn": Remedy("Learn as I label", "Label", lambda p: p.session.labelling.set_learning(True)),
    "random_sample": Remedy(
        "Draw a random sample", "Label", lambda p: p.session.labelling.draw_sample()
    ),
    "edit_classes": Remedy(
        "Edit the classes…", "Label", lambda p: ClassEditor(p.steps["Label"], p.session).show()
    ),
    "show_unfamiliar": Remedy("Show the unfamiliar", "Label", partial(_list_flagged, "Unfamiliar")),
    "show_unfocused": Remedy("Show them", "Objects", partial(_list_flagged, "No focus found")),
    "choose_model": Remedy("Choose a model", "Classify", lambda p: _focus(p.classify_step.models)),
    "classify": Remedy("Classify", "Classify", lambda p: p.session.learning.classify("project")),
    "count": Remedy("Count", "Results", lambda p: p.results_step.count_button.click()),
}


def remedies_for(panel: Panel, note: str) -> dict[str, Callable[[], object]]:
    """By each button's text, what it does. Settings that the viewer lacks have no button."""

    def apply(remedy: Remedy) -> None:
        if remedy.step:
            panel.go_to(panel.steps[remedy.step])
        with panel.session.jobs.reporting():
            remedy.act(panel)

    names = (*note.settings, note.action) if isinstance(note, Note) else ()
    buttons: dict[str, Callable[[], object]] = {}
    for remedy in filter(None, map(REMEDIES.get, names)):
        buttons.setdefault(remedy.text, partial(apply, remedy))
    return buttons
