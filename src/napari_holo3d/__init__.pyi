from . import workflows
from .data.exchange.labelled_crops import read_labelled_crops
from .data.frames import open_frames
from .data.store.project import Project
from .errors import Cancelled, InputError
from .learn.model import Model, load_model
from .objects.all_in_focus import all_in_focus
from .objects.detection import detect
from .objects.focus import autofocus
from .optics.geometries.off_axis import off_axis_field
from .optics.geometries.phase_shift import phase_shift_field
from .optics.propagation.angular_spectrum import propagate
from .optics.reconstruction.refocuser import Refocuser
from .optics.reconstruction.twin_image import twin_free_field
from .optics.reconstruction.unwrapping import unwrap_phase
from .specs import DetectionLimits, Optics, RunSettings, Sample, Sampling
from .workflows.counting.random_sample import draw_sample

__all__ = [
    "Cancelled",
    "DetectionLimits",
    "InputError",
    "Model",
    "Optics",
    "Project",
    "Refocuser",
    "RunSettings",
    "Sample",
    "Sampling",
    "all_in_focus",
    "autofocus",
    "detect",
    "draw_sample",
    "load_model",
    "off_axis_field",
    "open_frames",
    "phase_shift_field",
    "propagate",
    "read_labelled_crops",
    "twin_free_field",
    "unwrap_phase",
    "workflows",
]
