"""The Points layer that shows the frame's objects, and turns napari's own tools into edits."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from napari.layers import Points

from napari_holo3d.gui.layers.plane import follow_scale
from napari_holo3d.gui.layers.rings import (
    LEAST_DIAMETER_IN_CROPS,
    UNLABELLED_COLOUR,
    Rings,
    diameters_px,
)
from napari_holo3d.gui.metadata import METADATA_KEY
from napari_holo3d.gui.session import Session

if TYPE_CHECKING:
    from napari.components import ViewerModel

_FEATURES = ["object_id", "z_um", "label", "prediction", "confidence"]
_PLACES = ["object_id", "y_px", "x_px"]
_HEAD_START_S = 0.03
_REDRAWING_EVENTS = ("set_data", "highlight", "border_width")
_CAPTION_OFFSET = 0.7
_HELP = "digits label the selection, hold <space> to move the camera"


class ObjectsLayer:
    """Point `index` is the object `_ids[index]`, which is None until a new one is stored."""

    def __init__(self, viewer: "ViewerModel", session: Session) -> None:
        self._viewer, self._state, self._editing = viewer, session.state, session.editing
        self._reject = session.corrections.reject
        self._layer: Points | None = None
        self._drawn: pd.DataFrame | None = None
        self._ids: list[str | None] = []
        self._rings: Rings | None = None
        self._queue, self._is_behind = session.jobs.task_queue(), False
        self._marked: set[int] | None = None
        self._drawing = self._dragging = self._from_canvas = False
        self._state.opened.connect(self._start_over)
        self._state.objects_changed.connect(self._follow_objects)
        self._state.selection_changed.connect(self._show_selection)
        self._depth = session.depth
        self._depth.plane_changed.connect(self._follow_scale)
        self._editing.edit_finished.connect(self._redraw)
        self._editing.tool_chosen.connect(self._take_tool)

    def _start_over(self) -> None:
        if self._layer is not None and self._layer in self._viewer.layers:
            self._viewer.layers.remove(self._layer)
        self._layer, self._drawn, self._ids = None, None, []
        if (run := self._state.run) is None:
            return
        size = LEAST_DIAMETER_IN_CROPS * run.project.crop_px
        layer = self._layer = Points(
            ndim=2,
            name="Objects",
            size=size,
            face_color="transparent",
            border_color=UNLABELLED_COLOUR,
            scale=[run.recording.settings.optics.pixel_um] * 2,
            units="um",
            features={"caption": np.array([], str)},
            text={
                "string": "{caption}",
                "size": 8,
                "color": "white",
                "translation": [-_CAPTION_OFFSET * size, 0],
            },
            metadata={METADATA_KEY: {"view": "objects", "project": str(run.project.folder)}},
        )
        layer.events.data.connect(self._edit)
        layer.events.mode.connect(self._report_tool)
        layer.events.help.connect(self._correct_help)
        layer.selected_data.events.items_changed.connect(self._select)
        self._viewer.add_layer(layer)
        self._report_tool()

    def _follow_scale(self) -> None:
        follow_scale(self._layer, self._depth.plane)

    def _report_tool(self) -> None:
        if self._layer is not None:
            self._editing.note_tool(self._layer.mode)

    def _correct_help(self) -> None:
        """napari's hint in the status bar names digit keys, which label here."""
        if self._layer is not None and self._layer.help != _HELP:
            self._layer.help = _HELP

    def _take_tool(self) -> None:
        """Choosing a tool gives the layer the mouse and the keys, and brings it back if deleted."""
        if (layer := self._layer) is None:
            return
        tool = self._editing.tool
        if layer not in self._viewer.layers:
            self._viewer.add_layer(layer)
        self._viewer.layers.selection.active = layer
        layer.visible = True
        layer.mode = tool

    def _redraw(self) -> None:
        """Put the points where the table has them, which takes back an edit that was refused."""
        self._drawn = None
        self._draw()

    def _follow_objects(self) -> None:
        """napari is slow to restyle rings after a label, so the next object is shown first."""
        objects, drawn = self._state.objects, self._drawn
        if drawn is not None and objects[_PLACES].equals(drawn[_PLACES]):
            self._is_behind = True
            self._queue.submit_latest(lambda: time.sleep(_HEAD_START_S), self._catch_up)
        else:
            self._draw()

    def _catch_up(self, _: None) -> None:
        self._is_behind = False
        self._draw()
        self._mark_selection()

    def _draw(self) -> None:
        layer, objects = self._layer, self._state.objects
        if layer is None or self._dragging:
            return
        if self._drawn is not None and objects.equals(self._drawn):
            return
        self._drawn, self._ids = objects, objects.object_id.tolist()
        rings = self._rings = Rings.of(objects, self._state.classes)
        positions = objects[["y_px", "x_px"]].to_numpy(float, copy=True)
        with self._changing():
            # With points selected, napari would restyle them after the first.
            layer.selected_data = set()
            if not np.array_equal(positions, layer.data):
                layer.data = positions
            layer.features = objects[_FEATURES].assign(caption=rings.captions)
            if len(objects):
                crop_px = self._state.need_project().crop_px
                diameters = diameters_px(objects, crop_px)
                if (layer.size != diameters).any():
                    layer.size = diameters
                    # napari has one offset for all captions.
                    layer.text.translation = [-_CAPTION_OFFSET * np.median(diameters), 0]
                layer.border_color = rings.colours
                layer.border_width = rings.widths_in_crops * crop_px / diameters
            self._marked = None
            self._mark_selection()

    def _mark_selection(self) -> None:
        layer, rings, selection = self._layer, self._rings, set(self._state.selection)
        wanted = {index for index, object_id in enumerate(self._ids) if object_id in selection}
        if layer is None or rings is None or wanted == self._marked:
            return
        self._marked = wanted
        with self._changing():
            if len(rings.colours) == len(layer.data) > 0:
                layer.face_color = rings.fills(wanted)
            if wanted != set(layer.selected_data):
                layer.selected_data = wanted

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Changes made here are not the user's edits. napari draws once, and not after each."""
        if self._drawing or (layer := self._layer) is None:
            yield
            return
        self._drawing = True
        try:
            with ExitStack() as blocked:
                for name in _REDRAWING_EVENTS:
                    blocked.enter_context(layer.events[name].blocker())
                yield
            layer.refresh(thumbnail=False, extent=False)
        finally:
            self._drawing = False

    def _show_selection(self) -> None:
        if not self._is_behind:
            self._mark_selection()
        row, layer = self._state.current, self._layer
        if layer is None or row is None or row.object_id not in self._ids:
            return
        camera = self._viewer.scene.camera
        place = np.array([row.y_px, row.x_px]) * layer.scale
        half_view = np.array(self._viewer.canvas.size) / camera.zoom / 2
        if not self._from_canvas and (np.abs(place - camera.center[-2:]) > half_view).any():
            camera.center = (0, *place)

    def _select(self, *_: Any) -> None:
        layer = self._layer
        # While napari adds or removes points, its indices are not yet those of the ids.
        if self._drawing or layer is None or len(layer.data) != len(self._ids):
            return
        ids = [self._ids[index] for index in layer.selected_data]
        self._from_canvas = True
        try:
            self._state.select(filter(None, ids))
        finally:
            self._from_canvas = False

    def _edit(self, event: Any) -> None:
        if self._drawing or self._layer is None:
            return
        action, data = str(event.action), self._layer.data
        self._dragging = action == "changing"
        if action == "added":
            for y_px, x_px in data[len(self._ids) :]:
                self._ids.append(None)
                self._editing.add(y_px, x_px)
        elif action == "changed" and len(data) == len(self._ids):
            self._editing.move(
                {
                    object_id: tuple(data[index])
                    for index in event.data_indices
                    if (object_id := self._ids[index])
                }
            )
        elif action == "removed" and event.data_indices:
            self._reject(list(filter(None, (self._ids[i] for i in event.data_indices))))
            self._redraw()
        elif action in ("changed", "removed"):  # The data was replaced whole, from a script.
            self._redraw()
