"""An experiment's figures, for the report and the viewer. A new one is a line in `CHARTS`."""

from collections.abc import Callable, Mapping
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from napari_holo3d.analysis.chart import Chart, Selection
from napari_holo3d.analysis.experiment import MEASURES, Experiment
from napari_holo3d.analysis.plotting import BLUE, GREY, escape_mathtext, new_figure, slanted_ticks
from napari_holo3d.data.exchange.tables import column_key
from napari_holo3d.data.store.classes import TOTAL
from napari_holo3d.wording import counted

__all__ = ["CHARTS", "Chart", "Selection"]

_SIZE_INCHES = (5.4, 3.9)
# Okabe and Ito's, which people with any colour vision can tell apart.
_COLOURS = BLUE, "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"
_MOST_BARS, _MOST_IN_LEGEND, _LONGEST_NAME = 40, 14, 28
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_PLACE_FACTORS = ("station", "site", "cast")


def growth(experiment: Experiment, measure: str) -> Chart | None:
    """Each replicate's curve through time, coloured by its treatment."""
    table = experiment.time_series(measure)
    rows = _totals(table, measure).sort_values("day", kind="stable")
    if rows.day.nunique() < 2:
        return None
    chart, axes = _start(
        table, "A point is a sample, with its 95% interval. A line is a replicate."
    )
    _draw_series(chart, axes, rows, "day", measure, rows.treatment, rows.replicate)
    if (rows[measure] > 0).all():
        _logarithmic(axes)
    axes.set(xlabel="Day", ylabel=MEASURES[measure])
    return chart


def depth_profile(experiment: Experiment, measure: str) -> Chart | None:
    """Concentrations down the water, with a line for each cast, station or treatment."""
    # A cast's bins are too small to correct for the classifier's mistakes.
    measure, table = measure.removeprefix("corrected_"), experiment.depth_profile
    if table.empty or (rows := _totals(table, measure)).water_depth_m.nunique() < 2:
        return None
    rows = rows.sort_values("water_depth_m", kind="stable")
    places = [name for name in rows if column_key(name) in _PLACE_FACTORS]
    series = rows[places[0]] if places else rows["sample"].map(experiment.design.treatment)
    series = rows["sample"].where(rows["sample"].duplicated(keep=False), series.fillna(""))
    chart, axes = _start(table, "A point is a sample or a bin of a cast, with its 95% interval.")
    _draw_series(chart, axes, rows, measure, "water_depth_m", series, series)
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(_tick_text)
    axes.locator_params("x", nbins=4)
    axes.set(xlabel=MEASURES[measure], ylabel="Water depth (m)", xlim=(0, None))
    return chart


def concentrations(experiment: Experiment, measure: str) -> Chart | None:
    """A bar for each class of one sample, or for each sample, stacked by class."""
    table = experiment.summary[["sample", "class", measure, f"{measure}_low", f"{measure}_high"]]
    if (totals := _totals(table, measure)).empty:
        return None
    parts = table[table["class"] != TOTAL]
    if len(experiment.samples) == 1:
        chart, axes = _start(table, "A bar is a class, with its 95% interval.")
        ends = parts = parts.assign(place=np.arange(len(parts)))
        slanted_ticks(axes, map(_shortened, parts["class"]))
    else:
        places = {each.name: place for place, each in enumerate(experiment.samples)}
        parts, ends = (each.assign(place=each["sample"].map(places)) for each in (parts, totals))
        if len(places) > _MOST_BARS:
            chart, axes = _start(table, "A point is a sample, with its 95% interval.")
            series = ends["sample"].map(experiment.design.treatment)
            ends = ends.assign(place=ends.place + 1)
            _draw_series(chart, axes, ends, "place", measure, series, ends["sample"][:0])
            axes.set(xlabel="Sample, in the table's order", ylabel=MEASURES[measure])
            return chart
        chart, axes = _start(table, "A bar is a sample, with the 95% interval of its total.")
        slanted_ticks(axes, map(_shortened, places))
        axes.tick_params("x", labelsize=np.clip(140 / len(places), 5, 10))
    bars = _draw_bars(chart, axes, experiment, parts.assign(width=0.75), measure)
    _draw_intervals(axes, ends, "place", measure, "black")
    _legend(chart, bars if len(experiment.samples) > 1 else {})
    axes.set(ylabel=MEASURES[measure], xlim=(-0.7, len(axes.get_xticks()) - 0.3))
    return chart


def size_spectra(experiment: Experiment, measure: str) -> Chart | None:
    """A bar for each bin of one sample, stacked by class, or a line for each sample."""
    table = experiment.size_spectra
    measure = measure if measure in table else "per_ml"
    measure = measure if table[measure].notna().any() else "count"
    rows = table[table.from_um > 0].assign(place=np.sqrt(table.from_um * table.to_um))
    if (totals := _totals(rows, measure)).empty:
        return None
    caption = "A bin is a third of an octave wide."
    if unresolved := table["count"][(table.from_um == 0) & (table["class"] == TOTAL)].sum():
        caption += f" Not shown: {counted(unresolved, 'object')} smaller than the optics resolve."
    if len(experiment.samples) == 1:
        chart, axes = _start(table, caption)
        rows = rows[rows["class"] != TOTAL]
        sized = rows.assign(place=(rows.from_um + rows.to_um) / 2, width=rows.to_um - rows.from_um)
        _legend(chart, _draw_bars(chart, axes, experiment, sized, measure))
        _draw_intervals(axes, totals, "place", measure, "black")
    else:
        chart, axes = _start(table, f"A line is a sample. {caption}")
        series = totals["sample"].map(experiment.design.treatment)
        if series.nunique() == 1 and len(experiment.samples) <= len(_COLOURS):
            series = totals["sample"]
        bare = totals[["sample", "class", "from_um", "to_um", "place", measure]]
        # A line breaks at an empty bin, which a logarithmic axis can't show.
        follows = np.isclose(totals.from_um, totals.groupby("sample").to_um.shift())
        lines = pd.Series(np.cumsum(~follows), totals.index)
        _draw_series(chart, axes, bare, "place", measure, series, lines)
        _logarithmic(axes)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlim(totals.from_um.min() / 1.3, totals.to_um.max() * 1.3)
    axes.set(xlabel="Equivalent diameter (µm)", ylabel=f"{MEASURES.get(measure, 'Count')} in a bin")
    return chart


# They are shown in this order. One that gives None is left out.
CHARTS: dict[str, Callable[[Experiment, str], Chart | None]] = {
    "Growth": growth,
    "Depth profile": depth_profile,
    "Concentrations": concentrations,
    "Size spectra": size_spectra,
}


def _start(table: pd.DataFrame, caption: str) -> tuple[Chart, Axes]:
    figure, (axes,) = new_figure(size_inches=_SIZE_INCHES)
    axes.yaxis.set_major_formatter(_tick_text)
    return Chart(figure, table, caption), axes


def _tick_text(value: float, _: float) -> str:
    if abs(value) < 1e5:
        return f"{value:,.12g}"
    digits, power = f"{value:.2e}".split("e")
    return f"{float(digits):g}×10{str(int(power)).translate(_SUPERSCRIPTS)}"


def _totals(table: pd.DataFrame, measure: str) -> pd.DataFrame:
    return table[(table["class"] == TOTAL) & table[measure].notna()]


def _logarithmic(axes: Axes) -> None:
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axes.yaxis.set_major_formatter(_tick_text)
    axes.yaxis.set_minor_formatter(NullFormatter())


def _draw_series(
    chart: Chart, axes: Axes, rows: pd.DataFrame, x: str, y: str, by: pd.Series, lines: pd.Series
) -> None:
    """A colour for each value of `by`, in which the rows of each of `lines` are joined."""
    drawn: dict[str, Artist] = {}
    for (name, own), colour in zip(rows.groupby(by, sort=False), cycle(_COLOURS)):
        # One line with gaps in it draws a thousand samples as quickly as one.
        joined = own.groupby(lines, sort=False).indices.values()
        path = np.concatenate([[-1], *([*each, -1] for each in joined)])
        points = np.r_[own[[x, y]].to_numpy(float), [[np.nan, np.nan]]]
        axes.plot(*points[path].T, color=colour, linewidth=0.9, alpha=0.6)
        _draw_intervals(axes, own, x, y, colour)
        (drawn[name],) = axes.plot(own[x], own[y], "o", color=colour, markersize=4)
        chart.mark(drawn[name], own)
    _legend(chart, drawn if len(drawn) > 1 else {})


def _draw_bars(
    chart: Chart, axes: Axes, experiment: Experiment, rows: pd.DataFrame, measure: str
) -> dict[str, Artist]:
    """Rows at one `place` are stacked. Gives a bar of each class that has any."""
    colours = {each.name: each.colour for each in experiment.classes}
    ranks = {name: rank for rank, name in enumerate(colours)}
    rows = rows[rows[measure] > 0].sort_values("class", key=lambda names: names.map(ranks))
    bottoms = rows.groupby("place")[measure].cumsum() - rows[measure]
    fills = [colours.get(name, GREY) for name in rows["class"]]
    bars = axes.bar(rows.place, rows[measure], rows.width, bottoms, color=fills) if fills else []
    for at, bar in enumerate(bars):
        chart.mark(bar, rows[at : at + 1])
    return dict(zip(rows["class"], bars, strict=True))


def _draw_intervals(axes: Axes, rows: pd.DataFrame, x: str, y: str, colour: str) -> None:
    for draw, along, across in ((axes.vlines, y, x), (axes.hlines, x, y)):
        if f"{along}_low" in rows:
            draw(rows[across], rows[f"{along}_low"], rows[f"{along}_high"], colour, linewidth=0.8)


def _legend(chart: Chart, artists: Mapping[str, Artist]) -> None:
    if 0 < len(artists) <= _MOST_IN_LEGEND:
        # Matplotlib leaves out a label that starts with an underscore.
        names = escape_mathtext(f" {_shortened(name)}" for name in artists)
        chart.figure.legend(
            artists.values(),
            names,
            loc="outside lower center",
            ncols=max(1, 52 // (max(map(len, names)) + 6)),
            frameon=False,
            fontsize=8,
            handlelength=1,
            handletextpad=0.2,
            columnspacing=1,
        )


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
