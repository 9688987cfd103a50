"""The plane's depth map."""

from typing import TYPE_CHECKING

from napari.layers import Image

from napari_holo3d.gui.metadata import METADATA_KEY
from napari_holo3d.gui.session import Session

if TYPE_CHECKING:
    from napari.components import ViewerModel


class DepthMapLayer:
    """The depths of an all-in-focus picture, in colour over it, for as long as it is in view."""

    def __init__(self, viewer: "ViewerModel", session: Session) -> None:
        self._viewer, self._session = viewer, session
        self._layer: Image | None = None
        session.depth.plane_changed.connect(self._draw)

    def _draw(self) -> None:
        layers, plane = self._viewer.layers, self._session.depth.plane
        if self._layer is not None and self._layer in layers:
            layers.remove(self._layer)
        self._layer = None
        if plane is None or plane.depth_map_um is None:
            return
        active = layers.selection.active
        self._layer = Image(
            plane.depth_map_um,
            name="Depth (µm)",
            colormap="turbo",
            contrast_limits=sorted(self._session.state.range_um),
            opacity=0.45,
            scale=(plane.pixel_um,) * 2,
            units="um",
            metadata={METADATA_KEY: {"view": "depth map"}},
        )
        self._layer.colorbar.visible = True
        layers.append(self._layer)
        layers.selection.active = active
