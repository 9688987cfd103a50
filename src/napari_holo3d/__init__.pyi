from .data.frames import open_frames
from .data.project import Project
from .errors import InputError
from .learn.model import Model, load_model
from .optics.detection import detect
from .optics.focus import autofocus
from .optics.propagation import propagate
from .optics.refocus import Refocuser
from .specs import Optics

__all__ = [
    "InputError",
    "Model",
    "Optics",
    "Project",
    "Refocuser",
    "autofocus",
    "detect",
    "load_model",
    "open_frames",
    "propagate",
]
