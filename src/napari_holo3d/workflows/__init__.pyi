from .bench.calibration import BeadCalibration, calibrate
from .bench.check import Check, check_recording
from .bench.verdicts import Verdict
from .classification.assistant import Advice, Assistant
from .classification.evaluation import Evaluation, evaluate_model
from .classification.importing import ImportSummary, import_crops, import_labels
from .classification.prediction import ClassificationSummary, classify_objects
from .classification.training import Training, train_project
from .counting.counts import Counts, SampleCounts, count_project
from .counting.random_sample import draw_sample
from .counting.speeds import track_table
from .counting.tracks import track_project
from .detection.editing import add_object, autofocus_objects, move_objects, set_depth
from .detection.recovery import measure_recovery
from .detection.reshaping import join_objects, split_object
from .detection.run_search import DetectionSummary, detect_frames
from .detection.watching import watch_folder
from .export import export_crops, export_csv, export_ecotaxa, export_history
from .merging import MergeSummary, agreement_of, merge_projects
from .recordings.focusing import FrameFocus, focus_frames
from .recordings.given_settings import GivenSettings
from .recordings.projects import relink, remove_run, restore_project
from .recordings.reconstruction import reconstruct, write_all_in_focus
from .recordings.recording import Recording
from .recordings.runs import Run, open_run
from .recordings.samples import import_samples
from .report import write_report
from .studies.comparison import Comparison
from .studies.demo import DemoSummary, run_demo
from .studies.phase_study import PhaseStudy
from .studies.simulating import write_crops, write_experiment, write_run

__all__ = [
    "Advice",
    "Assistant",
    "BeadCalibration",
    "Check",
    "ClassificationSummary",
    "Comparison",
    "Counts",
    "DemoSummary",
    "DetectionSummary",
    "Evaluation",
    "FrameFocus",
    "GivenSettings",
    "ImportSummary",
    "MergeSummary",
    "PhaseStudy",
    "Recording",
    "Run",
    "SampleCounts",
    "Training",
    "Verdict",
    "add_object",
    "agreement_of",
    "autofocus_objects",
    "calibrate",
    "check_recording",
    "classify_objects",
    "count_project",
    "detect_frames",
    "draw_sample",
    "evaluate_model",
    "export_crops",
    "export_csv",
    "export_ecotaxa",
    "export_history",
    "focus_frames",
    "import_crops",
    "import_labels",
    "import_samples",
    "join_objects",
    "measure_recovery",
    "merge_projects",
    "move_objects",
    "open_run",
    "reconstruct",
    "relink",
    "remove_run",
    "restore_project",
    "run_demo",
    "set_depth",
    "split_object",
    "track_project",
    "track_table",
    "train_project",
    "watch_folder",
    "write_all_in_focus",
    "write_crops",
    "write_experiment",
    "write_report",
    "write_run",
]
