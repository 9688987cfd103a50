"""What the detector gives, as the places and crops that a project stores."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from napari_holo3d.data.store.crops import Crop
from napari_holo3d.data.store.placements import PLACE_COLUMNS, Placement
from napari_holo3d.data.store.regions import Region
from napari_holo3d.objects.detections import Detections
from napari_holo3d.objects.examination import Known, examine
from napari_holo3d.objects.measurements import measurement_types
from napari_holo3d.objects.outline import Outline
from napari_holo3d.optics.reconstruction.refocuser import Refocuser
from napari_holo3d.specs import DepthRange, RunSettings

_KEPT_BY_FOCUS = "y_px", "x_px", "signal_to_noise", "region"


@dataclass(frozen=True)
class _Encoded(Detections):
    stored: list[tuple[bytes, bytes | None]]


def encoded(found: Detections, settings: RunSettings) -> Detections:
    """With its crops' bytes, so that the one process that stores them need not encode them all."""
    images = zip(found.images, found.clean_images, strict=True)
    stored = [Crop(image, settings, clean=clean).encoded() for image, clean in images]
    return _Encoded(**vars(found), stored=stored)


def placed(found: Detections, settings: RunSettings) -> list[tuple[Placement, Crop]]:
    """Each object's place and crop."""
    columns = {name: values.tolist() for name, values in found.table.items()}
    columns["auto_z_um"], measured = columns.pop("z_um"), measurement_types()
    stored = found.stored if isinstance(found, _Encoded) else [None] * len(found.table)
    return [
        (
            Placement(
                **{key: columns[key][at] for key in PLACE_COLUMNS if key in columns},
                measures={key: columns[key][at] for key in measured},
            ),
            Crop(
                image, settings, found.contrast_known, columns["pixel_um"][at], clean, lines, kept
            ),
        )
        for at, (image, clean, lines, kept) in enumerate(
            zip(found.images, found.clean_images, found.outlines, stored, strict=True)
        )
    ]


def cut(
    view: Refocuser,
    places: Mapping[str, Placement],
    in_frame: Mapping[str, Placement],
    settings: RunSettings,
    crop_px: int,
    z_range: DepthRange | None = None,
) -> dict[str, tuple[Placement, Crop]]:
    """Outline, measure and crop objects at their places, by id, less the frame's other objects.

    With a range they are focused anew. Each keeps the signal-to-noise ratio of its search.
    """
    others = [_known(other) for key, other in in_frame.items() if key not in places]
    found = examine(view, list(map(_known, places.values())), z_range, others, crop_px)
    cuts = {}
    for (key, place), (seen, crop) in zip(places.items(), placed(found, settings), strict=True):
        if z_range is None:
            cuts[key] = replace(place, radius_px=seen.radius_px, measures=seen.measures), crop
        else:
            kept = {name: getattr(place, name) for name in _KEPT_BY_FOCUS}
            cuts[key] = replace(seen, **kept), crop
    return cuts


def outline_of(region: Region) -> Outline:
    return Outline.of_mask(region.mask, region.corner_px, region.cell_px)


def _known(place: Placement) -> Known:
    outline = outline_of(Region.decoded(place.region)) if place.region else None
    return Known(place.y_px, place.x_px, place.z_um, place.radius_px, outline)
