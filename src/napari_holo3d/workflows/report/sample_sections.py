"""What the report shows of each sample: its table, its checks and a sheet of its objects."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from napari_holo3d.data.exchange.pictures import png_of, thumbnail
from napari_holo3d.data.store.classes import UNCLASSIFIED
from napari_holo3d.data.store.project import Project
from napari_holo3d.progress import Progress
from napari_holo3d.wording import size_phrase
from napari_holo3d.workflows.counting.counts import Counts

_BINS = 20
# Many samples get fewer pictures each, so that the page can still be opened and sent.
_MOST_OF_A_CLASS, _PICTURES_IN_ALL, _LEAST_A_SAMPLE = 8, 600, 2


def check_tables(counts: Counts) -> dict[str, pd.DataFrame]:
    """By file name, each sample's histogram of depths, and its detections through the run."""
    objects, depths, rates = counts.objects, list[tuple](), list[tuple]()
    z_um, order = objects.z_um.to_numpy(), objects.order.to_numpy(int)
    is_first = ~objects.event.duplicated().to_numpy()
    for name, rows in objects.groupby("sample", sort=False).indices.items():
        numbers, edges = np.histogram(z_um[rows[is_first[rows]]], _BINS)
        depths += zip([name] * _BINS, edges, edges[1:], numbers, strict=False)
        frames = counts.samples[name].frames
        edges = np.linspace(0, frames, min(frames, _BINS) + 1).round()
        means = np.histogram(order[rows], edges)[0] / np.diff(edges)
        rates += zip([name] * _BINS, edges, edges[1:], means, strict=False)
    return {
        "depths": pd.DataFrame(depths, columns=["sample", "from_um", "to_um", "objects"]),
        "counts-through-runs": pd.DataFrame(
            rates, columns=["sample", "from_frame", "to_frame", "detections_a_frame"]
        ),
    }


def sample_sections(
    project: Project, counts: Counts, checks: dict[str, pd.DataFrame], progress: Progress
) -> list[dict[str, Any]]:
    """For each sample, what `page.jinja` lays out."""
    sections: dict[str, dict[str, Any]] = {
        name: {"counted": each, "rows": [], "skipped": []}
        | {part: defaultdict(list) for part in ("histograms", "examples")}
        for name, each in counts.samples.items()
    }
    for row in counts.summary.to_dict("records"):
        sections[row["sample"]]["rows"].append(row)
    for kind, table in checks.items():
        for name, *numbers in table.itertuples(index=False):
            sections[name]["histograms"][kind].append(numbers)
    for run_id, reasons in project.runs.skipped().items():
        sections[str(project.runs.get(run_id).sample)]["skipped"] += reasons
    for done, row in enumerate((chosen := _examples(counts)).itertuples()):
        progress(done, len(chosen), "Drawing the report")
        crop = project.crops.of(row.object_id)
        picture = png_of(thumbnail(crop.clean_image, outline=crop.outline))
        size = size_phrase(row.length_um, row.unresolved)
        sections[row.sample]["examples"][row.name].append((picture, size))
    return list(sections.values())


def _examples(counts: Counts) -> pd.DataFrame:
    """Whole objects at random, one view each, with some of every class, in the classes' order."""
    columns = ["object_id", "sample", "name", "event", "length_um", "unresolved"]
    whole = counts.objects.loc[~counts.objects.cut_by_edge, columns].fillna({"name": UNCLASSIFIED})
    whole = whole.drop_duplicates("event").sample(frac=1, random_state=0)
    whole = whole.assign(turn=whole.groupby(["sample", "name"]).cumcount())
    whole = whole[whole.turn < _MOST_OF_A_CLASS].sort_values("turn", kind="stable")
    each = max(_PICTURES_IN_ALL // len(counts.samples), _LEAST_A_SAMPLE)
    ranks = {kind.name: rank for rank, kind in enumerate(counts.experiment.classes)}
    chosen = whole.groupby("sample").head(each)
    return chosen.sort_values("name", key=lambda names: names.map(ranks), kind="stable")
