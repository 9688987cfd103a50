"""The Points layer in which a person marks the parts of an object to split."""

from typing import TYPE_CHECKING, Any

from napari.layers import Points

from napari_holo3d.gui.layers.plane import follow_scale
from napari_holo3d.gui.metadata import METADATA_KEY
from napari_holo3d.gui.session import Session

if TYPE_CHECKING:
    from napari.components import ViewerModel

_MARK_ON_SCREEN_PX = 14


class MarksLayer:
    """It is in the viewer only while a person is marking."""

    def __init__(self, viewer: "ViewerModel", session: Session) -> None:
        self._viewer, self._session, self._corrections = viewer, session, session.corrections
        self._layer: Points | None = None
        self._corrections.marking_changed.connect(self._show)

    def _show(self) -> None:
        if (layer := self._layer) is not None:
            self._layer = None
            if layer in self._viewer.layers:
                self._viewer.layers.remove(layer)
            self._session.editing.set_tool("select")
        if self._corrections.marks is None:
            return
        layer = self._layer = Points(
            ndim=2,
            name="Parts",
            symbol="cross",
            face_color="yellow",
            border_color="black",
            units="um",
            metadata={METADATA_KEY: {"view": "marks"}},
        )
        follow_scale(layer, self._session.depth.plane)
        layer.events.data.connect(self._take_marks)
        self._viewer.add_layer(layer)
        layer.current_size = _MARK_ON_SCREEN_PX / (self._viewer.scene.camera.zoom * layer.scale[-1])
        layer.mode = "add"

    def _take_marks(self, _: Any) -> None:
        if self._layer is not None:
            self._corrections.marks = [(y_px, x_px) for y_px, x_px in self._layer.data]
