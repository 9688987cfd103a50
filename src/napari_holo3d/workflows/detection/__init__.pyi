from .editing import add_object, autofocus_objects, move_objects, set_depth
from .recovery import measure_recovery
from .run_search import DetectionSummary, detect_frames
from .watching import watch_folder

__all__ = [
    "DetectionSummary",
    "add_object",
    "autofocus_objects",
    "detect_frames",
    "measure_recovery",
    "move_objects",
    "set_depth",
    "watch_folder",
]
