"""Whole jobs with progress and cancellation, shared by the GUI, the CLI and Python."""
