"""Finding the single beads in a recording, and fitting each."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from napari_holo3d.errors import InputError
from napari_holo3d.optics.reconstruction.scattered_field import ScatteredField
from napari_holo3d.progress import Progress
from napari_holo3d.workflows.bench.bead_fit import BeadFit, BeadModel
from napari_holo3d.workflows.bench.survey import survey
from napari_holo3d.workflows.recordings.recording import Recording

LEAST_BEADS = 5
_MOST_FRAMES, _MOST_FITS = 24, 40
# A doublet is up to twice as long as it is wide.
_MOST_ELONGATION = 1.3
# A narrower bead's rings say too little of its size.
_LEAST_WIDTH_PX = 4.5
# A bead alone reaches 0.99, and one among its neighbours' fringes 0.8.
_LEAST_EXPLAINED = 0.75
_SAME_PLACE_PX = 3


def measure_beads(
    recording: Recording, bead_um: float, progress: Progress
) -> tuple[pd.DataFrame, int]:
    """A row with the fields of `BeadFit` for each sphere, and how many objects were looked at."""
    seen, settings = survey(recording, progress, _MOST_FRAMES), recording.settings
    if len(seen.objects) < LEAST_BEADS:
        raise InputError(
            f"Calibration needs {LEAST_BEADS} beads or more, and {len(seen.objects)} came to a "
            "focus: record more, or set the sample to still if they do not move.",
            "sample",
        )
    objects = _once_each(seen.objects)
    objects = objects.assign(width_px=objects.diameter_um / objects.pixel_um)
    is_resolved = objects.width_px >= _LEAST_WIDTH_PX
    is_round = is_resolved & (objects.length_um < _MOST_ELONGATION * objects.width_um)
    optics, beam = settings.optics, settings.beam
    model = BeadModel(bead_um, optics, beam.source_distance_um is not None)
    lights = [ScatteredField.of(view).field.cpu().numpy() for view in seen.views]
    fits, chosen = [], objects[is_round][:_MOST_FITS]
    for done, each in enumerate(chosen.to_dict("records")):
        progress(done, len(chosen), "Fitting the beads")
        spread_px2 = (
            optics.medium_wavelength_um * beam.equivalent_um(each["z_um"]) / optics.pixel_um**2
        )
        centre_px = each["y_px"], each["x_px"]
        fits.append(model.fit(lights[each["view"]], centre_px, each["width_px"], spread_px2))
    spheres = pd.DataFrame(fits, columns=BeadFit._fields).query(f"explained >= {_LEAST_EXPLAINED}")
    # Among unresolved beads, the few objects that seem large enough are clumps.
    is_mostly_unresolved = is_resolved.mean() < 0.5 and len(spheres) < (~is_resolved).sum() / 4
    if is_mostly_unresolved:
        raise InputError(
            f"The beads are not resolved, since {(~is_resolved).sum()} of the {len(objects)} "
            f"objects are under {_LEAST_WIDTH_PX} pixels across or finer than the optics show: "
            "use larger beads, of 10 pixels or more."
        )
    if len(spheres) < LEAST_BEADS:
        raise InputError(
            f"Calibration needs {LEAST_BEADS} beads or more, and only {len(spheres)} of the "
            f"{len(objects)} objects have the rings of a single sphere: record more beads, well "
            "apart, and check their diameter and the wavelength."
        )
    return spheres, len(chosen) + int((~is_round).sum())


def _once_each(objects: pd.DataFrame) -> pd.DataFrame:
    """The clearest first. A bead that lies still is one bead, however many frames show it."""
    objects = objects.sort_values("signal_to_noise", ascending=False)
    places = objects[["y_px", "x_px"]].to_numpy()
    return objects[~np.tril(cdist(places, places) < _SAME_PLACE_PX, -1).any(1)]
