"""Frozen value types that validate themselves. Start with `settings`."""

from napari_holo3d.specs.beam import Beam
from napari_holo3d.specs.catalogue import ARCHITECTURES, DEFAULT_CLASSES, ObjectClass
from napari_holo3d.specs.geometry import Calibration, Geometry
from napari_holo3d.specs.geometry_setting import Setting
from napari_holo3d.specs.geometry_table import (
    geometries,
    geometry_class,
    geometry_settings,
    make_geometry,
)
from napari_holo3d.specs.lengths import (
    CROP_LIMITS_PX,
    DEFAULT_CROP_PX,
    MAX_DEPTH_UM,
    MAX_PLANES,
    DepthRange,
    Optics,
    check_frame_shape,
    checked_crop_px,
    checked_depth,
    checked_number,
    parse_number,
)
from napari_holo3d.specs.limits import DetectionLimits
from napari_holo3d.specs.samples import Sample, Sampling
from napari_holo3d.specs.settings import MIN_MEDIAN_FRAMES, RunSettings, SampleMotion, short_hash

__all__ = [
    "ARCHITECTURES",
    "CROP_LIMITS_PX",
    "DEFAULT_CLASSES",
    "DEFAULT_CROP_PX",
    "MAX_DEPTH_UM",
    "MAX_PLANES",
    "MIN_MEDIAN_FRAMES",
    "Beam",
    "Calibration",
    "DepthRange",
    "DetectionLimits",
    "Geometry",
    "ObjectClass",
    "Optics",
    "RunSettings",
    "Sample",
    "SampleMotion",
    "Sampling",
    "Setting",
    "check_frame_shape",
    "checked_crop_px",
    "checked_depth",
    "checked_number",
    "geometries",
    "geometry_class",
    "geometry_settings",
    "make_geometry",
    "parse_number",
    "short_hash",
]
