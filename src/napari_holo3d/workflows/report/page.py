"""The report's files. `analysis/charts.py` lists its figures, and `page.jinja` lays it out."""

import base64
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from napari_holo3d.analysis.charts import CHARTS, Chart
from napari_holo3d.analysis.concentrations import significant_figures
from napari_holo3d.analysis.experiment import MEASURES
from napari_holo3d.data.exchange.tables import write_csv
from napari_holo3d.data.files import check_output_folder, write_text, writing_folder
from napari_holo3d.data.frames import PathLike
from napari_holo3d.data.store.classes import TOTAL
from napari_holo3d.data.store.project import Project
from napari_holo3d.progress import Progress, silent
from napari_holo3d.workflows.counting.counts import Counts
from napari_holo3d.workflows.report.methods import methods, settings_used
from napari_holo3d.workflows.report.sample_sections import check_tables, sample_sections

_FIGURES, _CONFUSION = "figures", "Confusion matrix"


def write_report(
    project: Project,
    counts: Counts,
    folder: PathLike,
    overwrite: bool = False,
    progress: Progress = silent,
) -> None:
    """Write a project's counts as `report.html`, `summary.csv` and `figures`.

    The page needs no other file. It has the experiment's figures, each sample with its checks and
    examples, the classifier's accuracy, and the methods. `figures` has each figure as SVG, and its
    numbers as CSV.

    Parameters
    ----------
    project : Project
        An open project.
    counts : Counts
        What `count_project` gave for that project.
    folder : str or Path
        Where to write them. It is made if it does not exist.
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
    ['figures', 'report.html', 'summary.csv']
    """
    check_output_folder(folder := Path(folder), overwrite)
    progress(0, 1, "Drawing the report")
    experiment, summary = counts.experiment, counts.summary
    measure = experiment.measures[0]
    charts = {
        title: chart for title, draw in CHARTS.items() if (chart := draw(experiment, measure))
    }
    accuracy, confusion = _accuracy(counts)
    rates, checks = experiment.growth_rates(), check_tables(counts)
    with writing_folder(folder, overwrite) as partial:
        write_csv(summary, partial / "summary.csv")
        for name, table in (checks | ({"growth-rates": rates} if len(rates) else {})).items():
            write_csv(table, partial / _FIGURES / f"{name}.csv")
        html = _template().render(
            title=project.folder.name,
            counts=counts,
            measure=MEASURES[measure],
            totals=summary[summary["class"] == TOTAL].to_dict("records"),
            factors=list(
                dict.fromkeys(name for each in experiment.samples for name in each.factors)
            ),
            figures=[_saved(title, chart, partial) for title, chart in charts.items()],
            rates=rates[rates["class"] == TOTAL].to_dict("records"),
            sections=sample_sections(project, counts, checks, progress),
            accuracy=accuracy,
            confusion=confusion and _saved(_CONFUSION, confusion, partial),
            methods=methods(project, counts, accuracy, has_rates=bool(len(rates))),
            settings=list(settings_used(project, counts)),
        )
        write_text(partial / "report.html", html)
        written = {path.name for path in (partial / _FIGURES).iterdir()}
    # An earlier report's figure must not pass for one of these counts.
    for name in ["growth-rates", *map(_file_name, [*CHARTS, _CONFUSION])]:
        for file in {f"{name}.svg", f"{name}.csv"} - written:
            (folder / _FIGURES / file).unlink(missing_ok=True)


def _template() -> jinja2.Template:
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    pages.filters["data_url"] = lambda content, kind="image/png": (
        f"data:{kind};base64,{base64.b64encode(content).decode()}"
    )
    pages.filters["figures"] = significant_figures
    pages.tests["known"] = pd.notna
    return pages.get_template("page.jinja")


def _file_name(title: str) -> str:
    return title.lower().replace(" ", "-")


def _saved(title: str, chart: Chart, folder: Path) -> dict[str, Any]:
    """Write a figure's two files, and give what the page shows of it."""
    chart.save(path := folder / _FIGURES / f"{_file_name(title)}.svg")
    return {"title": title, "caption": chart.caption, "name": path.stem, "svg": path.read_bytes()}


def _accuracy(counts: Counts) -> tuple[str, Chart | None]:
    drawn = counts.objects[counts.objects.sampled].drop_duplicates("event")
    if drawn.empty:
        return "", None
    # These load scikit-learn, which takes a second.
    from napari_holo3d.analysis.classifier_figures import confusion_matrix
    from napari_holo3d.analysis.scores import Scores

    names = pd.Index([each.name for each in counts.experiment.classes])
    labels, predictions = names.get_indexer(drawn.label), names.get_indexer(drawn.prediction)
    scores = Scores(tuple(names), labels, np.eye(len(names))[predictions])
    table = drawn.value_counts(["label", "prediction"], sort=False).reset_index()
    text = f"The classifier was right on {scores.tally}, drawn at random and new to it."
    return text, Chart(confusion_matrix(scores), table, "The objects of the random sample.")
