"""The classes that a new project starts with."""

from qtpy.QtWidgets import QLineEdit, QWidget

from napari_holo3d.data.store.classes import parse_classes
from napari_holo3d.gui.widgets.common import combo_box, row, stack


class ClassesForm(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.choice, self.names = combo_box(), QLineEdit()
        self.choice.addItems(["TRC: groups of 1 to 16 cells", "My own"])
        self.names.setPlaceholderText("Chlorella, Scenedesmus=4, debris=0")
        self.names.setToolTip("Each class has one cell, unless you give its number after =")
        self.names.hide()
        self.choice.currentIndexChanged.connect(lambda index: self.names.setVisible(index > 0))
        stack(self, row("Classes", self.choice), self.names)

    def value(self) -> dict[str, int | None] | None:
        """The user's own classes with their cells, or None for TRC's."""
        is_own = self.choice.currentIndex() > 0 and not self.isHidden()
        return parse_classes(self.names.text().replace(";", ",").split(",")) if is_own else None
