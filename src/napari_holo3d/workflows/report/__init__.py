"""A project's counts as tables, figures and one self-contained page. Start with `page`."""

from napari_holo3d.workflows.report.page import write_report

__all__ = ["write_report"]
