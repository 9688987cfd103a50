"""The session as napari layers, which hold no state. Start with `Layers`, then `plane`."""

from typing import TYPE_CHECKING, Any

from napari.layers import Image, Layer

from napari_holo3d.gui.layers.extras import DepthMapLayer
from napari_holo3d.gui.layers.marks import MarksLayer
from napari_holo3d.gui.layers.objects import ObjectsLayer
from napari_holo3d.gui.layers.outlines import OutlinesLayer
from napari_holo3d.gui.layers.plane import PlaneLayer
from napari_holo3d.gui.layers.tracks import TracksLayer
from napari_holo3d.gui.metadata import METADATA_KEY
from napari_holo3d.gui.session import Session
from napari_holo3d.gui.session.planes import displayable

if TYPE_CHECKING:
    from napari.components import ViewerModel


def is_plugin_layer(layer: Layer) -> bool:
    """Whether a layer is one of the session's views, and not somebody's data."""
    return "view" in layer.metadata.get(METADATA_KEY, {})


class Layers:
    """Keeps a viewer showing a session: the plane, its objects, and holograms not yet opened."""

    def __init__(self, viewer: "ViewerModel", session: Session) -> None:
        self._viewer, self._session = viewer, session
        self._preview: Image | None = None
        self._stack: Any = None
        # Connected first, so that the viewer never holds layers in both pixels and micrometres.
        session.state.opened.connect(self._make_room)
        views = PlaneLayer, OutlinesLayer, ObjectsLayer, MarksLayer, DepthMapLayer
        self._views = [view(viewer, session) for view in views]
        self._tracks = TracksLayer(viewer, session)
        session.loading.source_changed.connect(self._show_preview)
        session.state.frame_changed.connect(self._move_napari_slider)
        viewer.dims.events.current_step.connect(self._follow_napari_slider)
        viewer.layers.events.inserted.connect(self._take_sample)
        self._take_sample()

    def close(self) -> None:
        self._viewer.dims.events.current_step.disconnect(self._follow_napari_slider)
        self._viewer.layers.events.inserted.disconnect(self._take_sample)

    def _take_sample(self, event: Any = None) -> None:
        for layer in list(self._viewer.layers) if event is None else [event.value]:
            if "settings" in layer.metadata.get(METADATA_KEY, {}):
                self._session.loading.choose_layer(layer)
                return

    def _show_preview(self) -> None:
        self._remove_preview()
        source = self._session.loading.source
        if source is not None and source.layer is None and self._session.state.run is None:
            metadata = {METADATA_KEY: {"view": "preview"}}
            self._preview = Image(displayable(source.preview), name=source.name, metadata=metadata)
            self._viewer.add_layer(self._preview)

    def _remove_preview(self) -> None:
        if self._preview is not None and self._preview in self._viewer.layers:
            self._viewer.layers.remove(self._preview)
        self._preview = None

    def _make_room(self) -> None:
        """Hide the layer that the frames came from, and put it on the reconstruction's scale."""
        self._remove_preview()
        source, run = self._session.loading.source, self._session.state.run
        self._stack = None
        if run is None or source is None or (layer := source.layer) is None:
            return
        layer.visible = False
        layer.scale = (*layer.scale[:-2], *[run.recording.settings.optics.pixel_um] * 2)
        layer.units = (*layer.units[:-2], "um", "um")
        if layer.ndim == 3:
            self._stack = layer

    def _timeline(self) -> tuple[Layer, int] | None:
        """The layer that gives napari a slider for the frames, and the frames in a hologram."""
        run, layers = self._session.state.run, self._viewer.layers
        shown = [
            each
            for each in (self._stack, self._tracks.layer)
            if each is not None and each in layers
        ]
        return (shown[0], run.recording.frames_each) if shown and run else None

    def _follow_napari_slider(self) -> None:
        if (timeline := self._timeline()) and self._viewer.dims.ndim >= 3:
            layer, each = timeline
            self._session.state.show_frame(
                round(layer.world_to_data(self._viewer.dims.point)[0]) // each
            )

    def _move_napari_slider(self) -> None:
        if timeline := self._timeline():
            layer, each = timeline
            position = layer.data_to_world((self._session.state.frame_index * each, 0, 0))[0]
            self._viewer.dims.set_point(self._viewer.dims.ndim - 3, position)
