"""What was measured in a recording, in plain words."""

import math
from typing import NamedTuple

from napari_holo3d.analysis.recovery import Recovery
from napari_holo3d.errors import Note
from napari_holo3d.optics.background.exposure import Exposure
from napari_holo3d.specs import DepthRange
from napari_holo3d.wording import counted
from napari_holo3d.workflows.bench.depth_range import FoundRange
from napari_holo3d.workflows.bench.resolution import Limit, Resolution

_LEAST_HELD_SHARE = 0.95
# With fewer Fresnel zones an object can't be told from its twin image, or from uneven light.
_LEAST_ZONES = 6
_CLEAR_SHARE = 0.9
_MOST_UNSIZED_SHARE = 0.5
_FINER: dict[Limit, str] = {
    "the pixels": "magnify more",
    "the aperture": "use an objective of higher aperture",
    "the frame's size": "bring the sample nearer to the sensor",
    "blur or noise": "shorten the exposure, slow the flow, or use brighter or more coherent light",
}


class Verdict(NamedTuple):
    """One finding of a check.

    Attributes
    ----------
    topic : str
        Such as "Exposure".
    is_good : bool
        Whether nothing need be done.
    text : str
        What was measured, and the remedy if it is not good.

    Examples
    --------
    >>> Verdict("Saturation", True, "No pixel is saturated.").is_good
    True
    """

    topic: str
    is_good: bool
    text: str


def exposure_verdicts(exposure: Exposure | None) -> list[Verdict]:
    """Exposure and saturation."""
    if exposure is None:
        return [Verdict("Exposure", True, "Not judged, since these are not a camera's raw frames.")]
    level = f"The median grey level is {exposure.level:.4g} of {exposure.full_scale:.5g}."
    share = f"{exposure.saturated:.2%} of the pixels are saturated."
    return [
        Verdict("Exposure", not exposure.too_dim, exposure.too_dim or level),
        Verdict("Saturation", not exposure.too_bright, exposure.too_bright or share),
    ]


def resolution_verdict(resolution: Resolution) -> Verdict:
    """It is good if it serves the objects that are there."""
    text = f"{resolution.period_um:.3g} µm, limited by {resolution.limit}."
    if resolution.zones < _LEAST_ZONES:
        fault = "Each object has too few rings to focus well"
        if resolution.limit == "the pixels":
            return Verdict("Resolution", False, f"{text} {fault}: move the sample farther away.")
    elif resolution.unsized_share > _MOST_UNSIZED_SHARE:
        fault = f"{resolution.unsized_share:.0%} of the objects are too small to be measured"
    else:
        return Verdict("Resolution", True, text)
    return Verdict("Resolution", False, f"{text} {fault}: {_FINER[resolution.limit]}.")


def depth_verdict(found: FoundRange | None, given: DepthRange | None, frames: int) -> Verdict:
    """Where the objects lie, and whether a given range holds them."""
    if found is None:
        text = Note(
            f"Nothing comes to a focus in {counted(frames, 'frame')}. If the sample is not empty, "
            "check the optics, and for one that does not move set the sample to still.",
            "sample",
        )
        return Verdict("Depth range", False, text)
    held, dust, proposed = found.held_um, found.dust_um, _span(*found.z_range)
    seen = (
        f"{proposed} holds the {counted(len(held), 'clear object')} of {counted(frames, 'frame')}."
        if len(held)
        else f"No separate objects were found, but the frame is sharpest within {proposed}."
    )
    if len(dust):
        apart = _span(dust.min(), dust.max(), ".0f")
        seen += f" Another {len(dust)} lie apart, at {apart}, as dust on a window would."
    if given is not None and len(held):
        share = ((held >= given.near_um) & (held <= given.far_um)).mean()
        if share < _LEAST_HELD_SHARE:
            missed = (
                f"{_span(*given)} leaves out {1 - share:.0%} of the objects: search {proposed}."
            )
            return Verdict("Depth range", False, missed)
    return Verdict("Depth range", True, seen)


def recovery_verdicts(recovery: Recovery) -> list[Verdict]:
    """Crowding and recovery."""
    # A few large objects cast as strong fringes as a crowd does, but hide nothing.
    is_clear = recovery.dilution <= 1 or (recovery.share >= _CLEAR_SHARE and not recovery.fault)
    crowd = f"{recovery.objects_a_frame:.0f} objects a frame"
    remedy = f" hide each other: dilute the sample {recovery.dilution:g} times."
    found = f"{recovery.share:.0%} of the objects planted in these frames were found."
    if not math.isnan(recovery.smallest_um):
        found += f" The smallest that counts is {recovery.smallest_um:.2g} µm across."
    return [
        Verdict("Crowding", is_clear, crowd + ("." if is_clear else remedy)),
        Verdict("Recovery", not recovery.fault, recovery.fault or found),
    ]


def _span(near_um: float, far_um: float, form: str = ".10g") -> str:
    return f"{near_um:{form}} to {far_um:{form}} µm"
