"""A project's objects under EcoTaxa's columns, with what its formulas need.

By default, an object adds `sub_part / (tot_vol / 1000)` to its sample's concentration per m³. Its
volume in mm³ is that of a sphere, from its `area` in pixels and the `pixel_size` in mm.
"""

from datetime import UTC

import numpy as np
import pandas as pd

from napari_holo3d.analysis.concentrations import weighed
from napari_holo3d.data.exchange.tables import column_key
from napari_holo3d.data.store.project import Project
from napari_holo3d.progress import Progress
from napari_holo3d.workflows.counting.counts import SampleCounts, count_project
from napari_holo3d.workflows.counting.events import events_of

# EcoTaxa's object_depth_min and _max are the water's depth, so z is a free column.
_NUMBERS = [
    "frame",
    "y_px",
    "x_px",
    "z_um",
    "z_uncertainty_um",
    "area_um2",
    "diameter_um",
    "length_um",
    "width_um",
    "path_length_um",
    "thickness_um",
    "unresolved",
    "mean_phase",
    "focus_quality",
    "signal_to_noise",
    "confidence",
    "track_id",
    "pixel_um",
]
_OTHERS = ["object_id", "run_id", "frame_id", "sample", "stuck", "label", "unsure", "prediction"]
_COUNTED = [
    *("object_id", "event", "name", "by_track", "cut_by_edge"),
    *("diameter_um", "usual_diameter_um", "biovolume_um3"),
]
_SAMPLE_TYPES = {"object_date": "str", "object_time": "str"} | dict.fromkeys(
    ["object_lat", "object_lon", "object_depth_min", "sample_tot_vol", "sample_dilution"], "float64"
)
# EcoTaxa weighs acquisitions and not objects, so objects whose weights are this near share one.
_WEIGHT_STEP = 0.01


def ecotaxa_table(project: Project, progress: Progress) -> pd.DataFrame:
    """A row for each object that is counted, and for each that is in no searched frame."""
    frames = project.runs.searched()
    samples: dict[str, SampleCounts] = {}
    objects = project.select(columns=["frame_id", "stuck"])
    is_outside = ~objects.frame_id.isin(frames.frame_id) & ~objects.stuck
    counted = pd.DataFrame(columns=["name", "weight", "biovolume_um3"])
    # Counting comes first, so that it never shares memory with the wide table.
    if len(frames) and not is_outside.all():
        samples, counted = _counted(project, progress)
    objects = project.select(columns=[*_OTHERS, *_NUMBERS])
    is_outside = ~objects.frame_id.isin(frames.frame_id) & ~objects.stuck
    objects = objects[is_outside | objects.object_id.isin(counted.index)]
    counted = counted.reindex(objects.object_id).set_axis(objects.index)
    objects = objects.assign(
        # These are from no known volume, so they must not join a sample that has one.
        sample=objects["sample"].mask(is_outside, f"{project.folder.name} (not counted)"),
        name=counted["name"].astype("str").mask(is_outside, objects.prediction),
        weight=counted.weight.astype(float).mask(is_outside, 1.0),
        biovolume_um3=counted.biovolume_um3.astype(float),
    ).reset_index(drop=True)
    of_samples = _samples(samples).reindex(objects["sample"]).set_axis(objects.index)
    depths_m = objects.frame_id.map(frames.set_index("frame_id").water_depth_m).astype(float)
    depths_m = depths_m.fillna(of_samples.object_depth_min)
    acquisitions = _acquisitions(project, objects)
    return pd.concat(
        [
            objects.object_id,
            _annotations(project, objects),
            objects[_NUMBERS].astype(float).add_prefix("object_"),
            (objects.area_um2 / (1e3 * acquisitions.acq_pixel_size) ** 2).rename("object_area"),
            (objects.biovolume_um3 / 1e9).rename("object_biovolume_mm3"),
            objects["sample"].rename("sample_id"),
            of_samples.assign(object_depth_min=depths_m, object_depth_max=depths_m),
            acquisitions,
        ],
        axis=1,
    )


def _counted(project: Project, progress: Progress) -> tuple[dict[str, SampleCounts], pd.DataFrame]:
    """The samples, and by id each object that counts: its class `name`, `weight` and biovolume."""
    counts = count_project(project, progress=progress)
    events, counted = weighed(events_of(counts.objects)), counts.objects[_COUNTED]
    weights = events[["event", "name"]].assign(weight=events.weight / events.found)
    own = project.select(columns=["object_id", "label", "unsure"]).set_index("object_id")
    views = counted.merge(weights).assign(
        # A track is shown by the view that a person labelled, or else by a whole and typical one.
        is_unconfirmed=lambda v: v.object_id.map(own.label.mask(own.unsure)) != v["name"],
        is_unlabelled=lambda v: v.object_id.map(own.label).isna(),
        oddness=lambda v: (v.diameter_um - v.usual_diameter_um).abs(),
    )
    views = views.sort_values(["is_unconfirmed", "is_unlabelled", "cut_by_edge", "oddness"])
    views = views[~(views.by_track & views.duplicated("event"))].set_index("object_id")
    return counts.samples, views[["name", "weight", "biovolume_um3"]]


def _annotations(project: Project, objects: pd.DataFrame) -> pd.DataFrame:
    """Only an object's own label is validated. That of its track's other views is a prediction."""
    is_labelled = objects.label.notna()
    status = pd.Series("predicted", objects.index).where(objects["name"].notna())
    edits = project.labels.history().drop_duplicates("object_id", keep="last")
    edits = edits.set_index("object_id").reindex(objects.object_id).set_axis(objects.index)
    times = pd.to_datetime(edits.time_utc.where(is_labelled), format="ISO8601")
    columns = {
        "category": objects.label.fillna(objects["name"]),
        "status": status.mask(is_labelled, np.where(objects.unsure, "dubious", "validated")),
        "person_name": edits.author.where(is_labelled),
        "date": times.dt.strftime("%Y%m%d"),
        "time": times.dt.strftime("%H%M%S"),
    }
    return pd.DataFrame(columns).astype("str").add_prefix("object_annotation_")


def _samples(samples: dict[str, SampleCounts]) -> pd.DataFrame:
    """By sample: its date, its place, its litres of water before any dilution, and its factors."""
    rows = []
    for each in samples.values():
        sample, dilution = each.sample, each.sampling.dilution
        time = sample.time.astimezone(UTC) if sample.time and sample.time.tzinfo else sample.time
        when = (time.strftime("%Y%m%d"), time.strftime("%H%M%S")) if time else (None, None)
        litres = each.volume_ml and each.volume_ml / dilution / 1e3
        place = sample.latitude, sample.longitude, sample.water_depth_m
        rows.append((*when, *place, litres, dilution))
    table = pd.DataFrame(rows, list(samples), list(_SAMPLE_TYPES)).astype(_SAMPLE_TYPES)
    factors = pd.DataFrame([dict(each.sample.factors) for each in samples.values()], table.index)
    for factor in factors:
        name = f"sample_{column_key(str(factor)) or 'factor'}"
        while name in (*table, "sample_id"):
            name += "_"
        table[name] = factors[factor].astype("str")
    return table


def _acquisitions(project: Project, objects: pd.DataFrame) -> pd.DataFrame:
    """A run is split into fractions by what the search missed, as a net's catch is by sieves."""
    runs = {run.run_id: run for run in project.runs.all()}
    steps = (np.log(objects.weight) / _WEIGHT_STEP).round()
    fractions = objects.groupby(["sample", "run_id", steps]).weight
    optics = [runs[run_id].settings.optics for run_id in objects.run_id]
    names = [
        f"{sample[:200]}_run{run_id}_{step:+.0f}"
        for run_id, sample, step in zip(objects.run_id, objects["sample"], steps + 0, strict=True)
    ]
    numbers = {
        "acq_sub_part": fractions.transform("mean"),
        "acq_pixel_size": [each.pixel_um / 1e3 for each in optics],
        "acq_wavelength_um": [each.wavelength_um for each in optics],
    }
    table = pd.DataFrame(numbers, objects.index, dtype=float)
    table.insert(0, "acq_id", pd.Series(names, objects.index, "str"))
    return table
