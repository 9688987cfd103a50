"""Frozen value types that validate themselves."""

from napari_holo3d.specs.catalogue import ARCHITECTURES, DEFAULT_CLASSES, ObjectClass
from napari_holo3d.specs.geometry import (
    GEOMETRY_SETTINGS,
    Beam,
    Geometry,
    GeometryKind,
    check_steps,
    parse_reference,
    parse_steps,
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
)
from napari_holo3d.specs.settings import RunSettings, Sample, Sampling

__all__ = [
    "ARCHITECTURES",
    "CROP_LIMITS_PX",
    "DEFAULT_CLASSES",
    "DEFAULT_CROP_PX",
    "GEOMETRY_SETTINGS",
    "MAX_DEPTH_UM",
    "MAX_PLANES",
    "Beam",
    "DepthRange",
    "Geometry",
    "GeometryKind",
    "ObjectClass",
    "Optics",
    "RunSettings",
    "Sample",
    "Sampling",
    "check_frame_shape",
    "check_steps",
    "checked_crop_px",
    "checked_depth",
    "checked_number",
    "parse_reference",
    "parse_steps",
]
