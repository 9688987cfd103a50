"""A dock of its own that shows the whole project, with its filters."""

from functools import partial
from typing import TYPE_CHECKING

from qtpy.QtGui import QHideEvent, QShowEvent
from qtpy.QtWidgets import QLineEdit, QSizePolicy, QWidget

from napari_holo3d.gui.keys import KEYS, bind_window
from napari_holo3d.gui.session.gallery import FLAGS, GROUPS, NO_LABEL, ORDERS
from napari_holo3d.gui.viewer_session import session_of
from napari_holo3d.gui.widgets.common import (
    button,
    combo_box,
    follow,
    offer,
    row,
    stack,
    text_label,
)
from napari_holo3d.gui.widgets.gallery_grid import GalleryGrid
from napari_holo3d.specs import parse_number

if TYPE_CHECKING:
    from napari.components import ViewerModel


class GalleryPanel(QWidget):
    def __init__(self, napari_viewer: "ViewerModel") -> None:
        super().__init__()
        self._viewer, self.session = napari_viewer, session_of(napari_viewer)
        gallery = self._gallery = self.session.gallery
        self.lists = {name: combo_box() for name in ("label", "prediction", "flag", "order")}
        for name, box in self.lists.items():
            box.activated.connect(partial(self._choose, name))
        offer(self.lists["flag"], [("Any flag", None), *((name, name) for name in FLAGS)])
        offer(self.lists["order"], [(name, name) for name in ORDERS])
        self.channel = combo_box()
        offer(self.channel, [("Amplitude", 0), ("Phase", 1)])
        self.channel.activated.connect(gallery.set_channel)
        self.file = QLineEdit()
        self.file.setPlaceholderText("File name has…")
        self.sizes = QLineEdit(), QLineEdit()
        for size, hint in zip(self.sizes, ("Min µm", "Max µm"), strict=True):
            size.setPlaceholderText(hint)
            size.setToolTip("The equivalent diameter")
            size.setMaximumWidth(70)
        for field in (self.file, *self.sizes):
            field.editingFinished.connect(self._type)
        self.count, self.grid = text_label(wrap=False), GalleryGrid(self.session)
        again = button("List again", gallery.reload, "Filter and sort again, with the new labels")
        self._filters = row(self.file, *self.sizes, again, self.count)
        self.hint = text_label()
        self.skip_button = button("Skip group", gallery.groups.skip, KEYS["skip"].tooltip)
        self.about = text_label()
        self.clear_button = button("Show all", gallery.clear_pick, "Leave the chart's selection")
        self.clear_button.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self._pick_row = row(self.clear_button, self.about)
        lists = row(*self.lists.values(), self.channel, self.skip_button)
        parts = lists, self._filters, self._pick_row, self.hint, self.grid
        stack(self, *parts, margin=2).setStretch(4, 1)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self._names: list[str] | None = None
        follow(self._show, gallery.listed, self.session.state.objects_changed)
        follow(self._show_group, gallery.groups.changed)
        follow(self._clear_filters, gallery.picked, now=False)

    def showEvent(self, event: QShowEvent | None) -> None:
        bind_window(self, self._viewer, self.session)
        self._gallery.set_open(True)

    def hideEvent(self, event: QHideEvent | None) -> None:
        self._gallery.set_open(False)

    def _choose(self, name: str, index: int) -> None:
        self._gallery.ask(**{name: self.lists[name].itemData(index)})
        if self._gallery.query.order == GROUPS:
            self._clear_filters()
        self.grid.scrollToTop()
        self.grid.setFocus()

    def _type(self) -> None:
        with self.session.jobs.reporting():
            sizes = tuple(parse_number(each.text(), "A size") or 0 for each in self.sizes)
            self._gallery.ask(file=self.file.text(), diameters_um=sizes)
        if any(field.hasFocus() for field in (self.file, *self.sizes)):
            self.grid.setFocus()

    def _clear_filters(self) -> None:
        for field in (self.file, *self.sizes):
            field.clear()
        self.grid.scrollToTop()

    def _show(self) -> None:
        state = self.session.state
        self._pick_row.setVisible(self._gallery.query.picked is not None)
        self.about.setText(f"From the chart: {self._gallery.query.about}")
        self.count.setText(f"{len(self._gallery.ids)} of {state.object_count}")
        if (names := [each.name for each in state.classes]) != self._names:
            self._names = names
            for kind in ("label", "prediction"):
                firsts = [(f"Any {kind}", None), (f"No {kind}", NO_LABEL)]
                offer(
                    self.lists[kind], [*firsts, *((f"{kind.capitalize()} {n}", n) for n in names)]
                )
            self._gallery.ask(label=None, prediction=None)
        for name, box in self.lists.items():
            box.setCurrentIndex(max(box.findData(getattr(self._gallery.query, name)), 0))
        self._show_group()

    def _show_group(self) -> None:
        groups, in_groups = self._gallery.groups, self._gallery.query.order == GROUPS
        for part in (self._filters, *(self.lists[name] for name in self.lists if name != "order")):
            part.setVisible(not in_groups)
        for part in (self.hint, self.skip_button):
            part.setVisible(in_groups)
        self.lists["order"].setCurrentText(self._gallery.query.order)
        self.skip_button.setEnabled(bool(groups.ids))
        if groups.is_selected and len(groups.ids) == 1:
            hint = "A class's key labels this object."
        elif groups.is_selected:
            hint = (
                f"A class's key labels {len(groups.kept)} of these {len(groups.ids)}. "
                "Click a stray out. Right-click drops all from there on."
            )
        elif groups.ids:
            hint = "The selection is elsewhere: click a picture to select this group."
        else:
            hint = groups.activity or "There is no group to label: choose another order."
        self.hint.setText(hint)
