"""The charts of the counts. Matplotlib is loaded, and does all its work, on one worker thread."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from psygnal import Signal

from napari_holo3d.analysis.experiment import Experiment
from napari_holo3d.errors import InputError
from napari_holo3d.gui.session.gallery import Gallery
from napari_holo3d.gui.session.results.counting import Results
from napari_holo3d.gui.session.state import State
from napari_holo3d.wording import counted
from napari_holo3d.workflows.counting.counts import Counts

if TYPE_CHECKING:
    from napari_holo3d.analysis.charts import Chart, Selection

_DPI = 96
# Narrower than this, a figure is drawn smaller, since its text would otherwise crowd it out.
_LEAST_INCHES = 4.0
_PANEL_HEIGHT_INCHES = 3.3
_REACH_PX = 7


@dataclass(frozen=True)
class Choice:
    """Which chart. `sample` is None for all, and `title` is empty if there is no chart."""

    title: str = ""
    measure: str = ""
    sample: str | None = None

    def experiment(self, counts: Counts) -> Experiment:
        return counts.experiment if self.sample is None else counts.experiment.only(self.sample)

    def chart(self, counts: Counts) -> "Chart":
        from napari_holo3d.analysis.charts import CHARTS

        chart = CHARTS[self.title](self.experiment(counts), self.measure)
        assert chart is not None
        return chart


@dataclass(frozen=True)
class Drawing:
    """A chart's RGBA pixels, of which `ratio` make one of Qt's."""

    chart: "Chart"
    counts: Counts
    pixels: NDArray[np.uint8]
    ratio: float


class Charting:
    """What the Results step plots.

    Attributes
    ----------
    counts : those that the rest describe.
    choice : the chart in view. It follows the user's wishes as far as these counts allow.
    titles, measures : what else there is to choose.
    growth : the growth rates in the chosen measure.
    """

    changed = Signal()

    def __init__(self, state: State, results: Results, gallery: Gallery) -> None:
        self._jobs, self._results, self._gallery = state.jobs, results, gallery
        self._queue = state.jobs.task_queue()
        self.counts: Counts | None = None
        self.choice = self._wanted = Choice()
        self.titles: list[str] = []
        self.measures: list[str] = []
        self.growth = pd.DataFrame()
        results.counted.connect(self._update)

    def choose(self, **changes: Any) -> None:
        self._wanted = replace(self._wanted, **changes)
        self._update()

    def draw(
        self,
        width_px: int,
        height_px: int | None,
        ratio: float,
        done: Callable[[Drawing | None], None],
    ) -> None:
        """Draw the chosen chart. With no height, it has the one that suits the panel.

        `done` gets None if that fails.
        """
        counts, choice = self.counts, self.choice

        def work(counts: Counts) -> Drawing:
            from matplotlib.backends.backend_agg import FigureCanvasAgg

            chart, dpi = choice.chart(counts), min(_DPI, width_px / _LEAST_INCHES)
            figure = chart.figure
            if height_px:
                dpi = min(dpi * 1.25, height_px / figure.get_figheight())
            figure.set_dpi(dpi * ratio)
            height = height_px / dpi if height_px else _PANEL_HEIGHT_INCHES
            figure.set_size_inches(width_px / dpi, height)
            (canvas := FigureCanvasAgg(figure)).draw()
            return Drawing(chart, counts, np.array(canvas.buffer_rgba()), ratio)

        assert counts is not None
        made: list[Drawing] = []
        self._queue.submit(
            lambda: made.append(work(counts)), lambda _: None, lambda: done(next(iter(made), None))
        )

    def pick(self, drawing: Drawing, x_px: float, y_px: float) -> None:
        """List the objects of the mark at this place from the top left corner."""

        def work() -> tuple[pd.DataFrame, str] | None:
            place = x_px * drawing.ratio, len(drawing.pixels) - y_px * drawing.ratio
            if (mark := _mark_at(drawing.chart, place, _REACH_PX * drawing.ratio)) is None:
                return None
            return mark.of(drawing.counts.objects), str(mark)

        def done(result: tuple[pd.DataFrame, str] | None) -> None:
            if result is not None:
                rows, about = result
                number = counted(events := rows.event.nunique(), "object")
                views = f", in {len(rows)} views" * (len(rows) != events)
                self._gallery.pick(rows.object_id, f"{about} ({number}{views})")

        self._queue.submit(work, done)

    def save(self, path: Path) -> None:
        """Write the figure, and its numbers beside it."""
        counts, choice = self.counts, self.choice

        def work(counts: Counts) -> Path:
            # The file dialog has asked about the figure, but not about the table beside it.
            if not path.exists() and path.with_suffix(".csv").exists():
                raise InputError(
                    f"{path.with_suffix('.csv')} exists, and the figure's numbers would replace "
                    "it: choose another name."
                )
            choice.chart(counts).save(path, True)
            return path

        if counts is not None and choice.title:
            self._queue.submit(
                partial(work, counts),
                lambda path: self._jobs.say(f"Saved {path}, with its numbers beside it as CSV."),
            )

    def _update(self) -> None:
        counts, wanted = self._results.counts, self._wanted

        def work(counts: Counts) -> tuple[Choice, list[str], list[str], pd.DataFrame]:
            from napari_holo3d.analysis.charts import CHARTS

            choice = wanted if wanted.sample in counts.samples else replace(wanted, sample=None)
            experiment, measures = choice.experiment(counts), counts.experiment.measures
            measure = wanted.measure if wanted.measure in measures else measures[0]
            titles = [title for title, draw in CHARTS.items() if draw(experiment, measure)]
            title = wanted.title if wanted.title in titles else next(iter(titles), "")
            growth = experiment.growth_rates(measure)
            return Choice(title, measure, choice.sample), titles, measures, growth

        def done(result: tuple[Choice, list[str], list[str], pd.DataFrame]) -> None:
            if self._results.counts is counts and self._wanted is wanted:
                self.counts = counts
                self.choice, self.titles, self.measures, self.growth = result
                self.changed.emit()

        if counts is None:
            done((Choice(), [], [], pd.DataFrame()))
        else:
            self._queue.submit(partial(work, counts), done)


def _mark_at(chart: "Chart", place: tuple[float, float], reach: float) -> "Selection | None":
    """What the nearest point stands for, or else the bar that is under a place on the canvas."""
    from matplotlib.collections import PathCollection
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    found = []
    for artist, meaning in chart.marks.items():
        if isinstance(artist, Line2D):
            points = artist.get_transform().transform(artist.get_xydata())
        elif isinstance(artist, PathCollection):
            points = artist.get_offset_transform().transform(artist.get_offsets())
        else:
            if isinstance(artist, Patch) and artist.get_window_extent().padded(1).contains(*place):
                is_inside = artist.get_window_extent().contains(*place)
                found.append((reach - is_inside, meaning, 0))
            continue
        distances = np.nan_to_num(np.hypot(*(points - place).T), nan=np.inf)
        if len(distances) and distances.min() <= reach:
            found.append((distances.min(), meaning, int(distances.argmin())))
    if not found:
        return None
    _, meaning, index = min(found, key=lambda each: each[0])
    return meaning(index)
