"""A project's counts as `summary.csv`, and as one self-contained `report.html`.

Its figures are listed in `analysis/report_figures.py`. Its page is `analysis/report.html.jinja`.
"""

import base64
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from napari_holo3d.analysis.classifier_figures import confusion_matrix
from napari_holo3d.analysis.concentrations import significant_figures
from napari_holo3d.analysis.plotting import as_png
from napari_holo3d.analysis.report_figures import REPORT_FIGURES, ReportData
from napari_holo3d.analysis.scores import Scores
from napari_holo3d.data.exchange.pictures import png_of, thumbnail
from napari_holo3d.data.exchange.tables import write_csv
from napari_holo3d.data.files import check_output_folder, write_text, writing_folder
from napari_holo3d.data.frames import PathLike
from napari_holo3d.data.store.project import Project
from napari_holo3d.progress import Progress, silent
from napari_holo3d.wording import counted, size_phrase
from napari_holo3d.workflows.counting.counts import Counts

_EXAMPLES = 8


def write_report(
    project: Project,
    counts: Counts,
    folder: PathLike,
    overwrite: bool = False,
    progress: Progress = silent,
) -> None:
    """Write a project's counts as `report.html` and `summary.csv`.

    The page needs no other file. It has the concentrations with their 95% intervals, figures,
    examples of each class, the classifier's accuracy, and the settings that gave them.

    Parameters
    ----------
    project : Project
        An open project.
    counts : Counts
        What `count_project` gave for that project.
    folder : str or Path
        Where to write the two files. It is made if it does not exist.
    overwrite : bool, default False
        Whether to write into a folder that holds files, replacing an earlier report.
    progress : callable, optional
        Called with ``(done, total, activity)``. It may raise `Cancelled` to stop the job.

    Returns
    -------
    None

    Raises
    ------
    InputError
        If the folder holds files and `overwrite` is false.

    Examples
    --------
    >>> import os
    >>> from napari_holo3d.specs import Sampling
    >>> from napari_holo3d.workflows.counting import count_project
    >>> from napari_holo3d.workflows.report import write_report
    >>> counts = count_project(project, Sampling(chamber_depth_um=300))
    >>> write_report(project, counts, "report")
    >>> sorted(os.listdir("report"))
    ['report.html', 'summary.csv']
    """
    check_output_folder(folder := Path(folder), overwrite)
    progress(0, 1, "Drawing the report")
    objects, classes, summary = counts.objects, project.classes, counts.summary
    # An object's middle view is the farthest from the frame's edges.
    off_middle = (objects.order - objects.groupby("event").order.transform("mean")).abs()
    once = objects.loc[off_middle.sort_values(kind="stable").index].drop_duplicates("event")
    data = ReportData(summary, objects, once, classes, len(project.runs.searched()))
    figures = {name: draw(data) for name, draw in REPORT_FIGURES.items()}
    shuffled = data.whole_objects.sample(frac=1, random_state=0)
    examples = {
        each.name: [_example(project, row) for row in rows[:_EXAMPLES].itertuples()]
        for each in classes
        if len(rows := shuffled[shuffled.name == each.name])
    }
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("napari_holo3d", "analysis"), autoescape=True
    )
    pages.filters["data_url"] = lambda png: (
        f"data:image/png;base64,{base64.b64encode(png).decode()}"
    )
    pages.filters["figures"] = significant_figures
    html = pages.get_template("report.html.jinja").render(
        title=project.folder.name,
        method=counts.method,
        notes=counts.notes,
        rows=summary.to_dict("records"),
        corrected="corrected_count" in summary,
        unfamiliar=summary.unfamiliar.any(),
        figures={name: as_png(figure) for name, figure in figures.items() if figure},
        examples=examples,
        recoveries=counts.recoveries,
        skipped=project.runs.skipped(),
        facts=list(_facts(project, counts)),
        **_accuracy(
            objects[objects.sampled].drop_duplicates("event"), [each.name for each in classes]
        ),
    )
    with writing_folder(folder, overwrite) as partial:
        write_csv(summary, partial / "summary.csv")
        write_text(partial / "report.html", html)


def _example(project: Project, row: Any) -> tuple[bytes, str]:
    picture = thumbnail(project.crops.of(row.object_id).clean_image)
    return png_of(picture), size_phrase(row.length_um, row.unresolved)


def _accuracy(sample: pd.DataFrame, names: list[str]) -> dict[str, Any]:
    if sample.empty:
        return {"accuracy": "It is not measured: draw a random sample, and label it."}
    labels, predictions = (
        pd.Index(names).get_indexer(each) for each in (sample.label, sample.prediction)
    )
    scores = Scores(tuple(names), labels, np.eye(len(names))[predictions])
    text = f"It is right on {scores.tally}, drawn at random and new to it."
    return {"accuracy": text, "confusion": as_png(confusion_matrix(scores))}


def _facts(project: Project, counts: Counts) -> Iterator[tuple[str, str]]:
    def listed(values: dict[str, Any]) -> str:
        flat = (listed(v) if isinstance(v, dict) else f"{k} = {v}" for k, v in values.items() if v)
        return ", ".join(flat)

    frames = project.runs.searched()
    for run in project.runs.all():
        searches = frames[frames.run_id == run.run_id].groupby(
            ["near_um", "far_um", "limits"], sort=False
        )
        for (near, far, limits), own in searches:
            size = f"{own.width_px.iloc[0]} × {own.height_px.iloc[0]} pixels"
            yield (
                f"Run {run.name}",
                f"{counted(len(own), 'frame')} of {size}, searched from {near:g} to {far:g} µm",
            )
            yield "Its settings", listed(run.settings.to_dict())
            yield "Its limits", listed(asdict(limits))
    yield "Sampling", listed(asdict(counts.sampling))
    yield "Crops", f"{project.crop_px} pixels"
    yield "Cells an object", ", ".join(f"{each.name}: {each.cells}" for each in project.classes)
    for model_id, name in project.predictions.models():
        yield f"Model {name}", f"SHA-256 {model_id}"
    yield (
        "Made",
        f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC, "
        f"by napari-holo3d {metadata.version('napari-holo3d')}",
    )
