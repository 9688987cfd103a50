"""A window of figures, a tab each."""

from collections.abc import Callable, Mapping
from pathlib import Path

from qtpy.compat import getexistingdirectory
from qtpy.QtCore import Qt
from qtpy.QtGui import QPixmap
from qtpy.QtWidgets import QDialog, QLabel, QTabWidget, QWidget

from napari_holo3d.gui.widgets.common import button, stack, text_label

_WIDTH_PX, _HEIGHT_PX = 960, 480


class FigureWindow(QDialog):
    """Shows PNG pictures under their names. `save` gets the folder that the user chooses."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        caption: str,
        pictures: Mapping[str, bytes],
        save: Callable[[Path], None],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.tabs, self._save = QTabWidget(), save
        for name, png in pictures.items():
            self.tabs.addTab(self._page(png), name.replace("-", " ").capitalize())
        self.caption = text_label(caption)
        saving = button("Save the figures and tables…", self._choose_folder)
        stack(self, self.caption, self.tabs, saving, margin=8)

    def _page(self, png: bytes) -> QLabel:
        picture, page, ratio = QPixmap(), QLabel(), self.devicePixelRatioF()
        picture.loadFromData(png)
        picture = picture.scaled(
            round(_WIDTH_PX * ratio),
            round(_HEIGHT_PX * ratio),
            Qt.AspectRatioMode.KeepAspectRatio,
            Qt.TransformationMode.SmoothTransformation,
        )
        picture.setDevicePixelRatio(ratio)
        page.setPixmap(picture)
        page.setAlignment(Qt.AlignmentFlag.AlignCenter)
        page.setStyleSheet("background: white")
        return page

    def _choose_folder(self) -> None:
        if folder := getexistingdirectory(self, "Save in a new folder inside"):
            self._save(Path(folder))
