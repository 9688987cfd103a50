"""The running concentration of a folder that is being followed, and its check."""

from qtpy.QtWidgets import QWidget

from napari_holo3d.analysis.concentrations import significant_figures
from napari_holo3d.gui.session import Session
from napari_holo3d.gui.widgets.common import follow, stack, text_label
from napari_holo3d.gui.widgets.plot import BLUE, ORANGE, Curve, Plot
from napari_holo3d.gui.widgets.verdicts import VerdictList
from napari_holo3d.wording import counted


class LiveView(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._live = session.live
        self.headline, self.verdicts = text_label(), VerdictList()
        self.plot = Plot("Objects/mL, with its interval", "frames", "", 110)
        stack(self, self.headline, self.plot, self.verdicts)
        follow(self._show, self._live.changed)

    def _show(self) -> None:
        latest, history = self._live.latest, self._live.history
        self.setVisible(self._live.is_running)
        self.plot.setVisible(len(history) > 1)
        self.verdicts.show_verdicts(latest.check.verdicts if latest else [])
        if latest is None:
            self.headline.setText("Searching the frames that are there…")
            return
        total = latest.summary.iloc[-1]
        text = f"{counted(total['count'], 'object')} in {counted(latest.counts.frames, 'frame')}"
        if total.per_ml >= 0:
            value, low, high = map(significant_figures, history[-1][1:])
            self.headline.setText(f"{text}: {value} a mL ({low} to {high}).")
            frames, *lines = map(list, zip(*history, strict=True))
            colours = BLUE, ORANGE, ORANGE
            self.plot.show_curves(
                [Curve(frames, *each) for each in zip(lines, colours, strict=True)]
            )
        else:
            self.headline.setText(f"{text}. {' '.join(latest.counts.faults)}")
