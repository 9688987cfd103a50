"""Load: the holograms, their optics and background, and the project that keeps the work."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from napari.layers import Image
from qtpy.compat import getexistingdirectory, getopenfilenames
from qtpy.QtWidgets import QLineEdit, QMenu, QPushButton, QSpinBox, QWidget
from superqt import QCollapsible

from napari_holo3d.analysis.agreement import Agreement
from napari_holo3d.data.store.project import is_project
from napari_holo3d.gui.layers import is_plugin_layer
from napari_holo3d.gui.session import Session
from napari_holo3d.gui.widgets.common import (
    Step,
    button,
    combo_box,
    follow,
    heading,
    plain_tooltip,
    row,
    stack,
    text_label,
)
from napari_holo3d.gui.widgets.forms.background import IMAGE_FILTER, BackgroundForm
from napari_holo3d.gui.widgets.forms.classes import ClassesForm
from napari_holo3d.gui.widgets.forms.geometry import GeometryForm
from napari_holo3d.gui.widgets.forms.optics import OpticsForm
from napari_holo3d.gui.widgets.forms.parts import confirmed
from napari_holo3d.gui.widgets.results.agreement import AgreementWindow
from napari_holo3d.specs import CROP_LIMITS_PX, DEFAULT_CROP_PX, RunSettings, parse_number

if TYPE_CHECKING:
    from napari.components import ViewerModel


class LoadStep(Step):
    def __init__(
        self, session: Session, viewer: "ViewerModel", show_samples: Callable[[], object]
    ) -> None:
        super().__init__(session)
        self._viewer, self._loading = viewer, session.loading
        self.files_button = button("Files…", self._choose_files, "Choose holograms or stacks")
        self.folder_button = button(
            "Folder…", self._choose_folder, "Choose a folder of holograms, or a folder of samples"
        )
        self.layer_button = QPushButton("Layer")
        self.layer_button.setToolTip("Take the frames of an open Image layer")
        self.layer_menu = QMenu(self.layer_button)
        self.layer_menu.aboutToShow.connect(self._list_layers)
        self.layer_button.setMenu(self.layer_menu)
        self.project_button = button("Project…", self._choose_project, "Reopen earlier work")
        self._pickers = row(
            self.files_button, self.folder_button, self.layer_button, self.project_button
        )
        self.source_label = text_label()
        self.runs = combo_box()
        self.runs.activated.connect(self._choose_run)
        self.remove_button = button("Remove…", self._remove_run, "Take this run out of the project")
        self.samples_button = button("Samples…", show_samples, "Names, volumes and factors")
        self._run_row = row("Run", self.runs, self.samples_button, self.remove_button)
        self.optics, self.background = OpticsForm(session, self._settings), BackgroundForm()
        self.geometry_form = GeometryForm()
        self.optics.source_picked.connect(self.geometry_form.show_geometry)
        self.folder = QLineEdit()
        self.folder.setPlaceholderText("A folder for your work")
        self.folder.textEdited.connect(self._type_folder)
        self.classes = ClassesForm()
        self.merge_button = button("Merge a project…", self._merge, "Bring in a colleague's work")
        self.agreement_button = button(
            "Agreement", self._loading.compare, "Kappa, and the disputes"
        )
        self._merge_row = row(self.merge_button, self.agreement_button)
        self.open_button = button("Open", self._open)
        self.add_button = button("Add to the open project", lambda: self._open(add=True))
        self.share_button = button(
            "Use for all runs", self._share, "Give every run these optics and this geometry"
        )
        self.fill(
            heading("Holograms"),
            self._pickers,
            self.source_label,
            self._run_row,
            heading("Optics"),
            self.optics,
            self.geometry_form,
            self.background,
            row("Project", self.folder, button("Browse…", self._browse_for_folder)),
            self.classes,
            self._rare_settings(),
            row(self.open_button, self.add_button, self.share_button),
            self._merge_row,
        )
        self.set_hint("")
        follow(self._show_settings, self._loading.settings_changed)
        follow(self._show_agreement, self._loading.compared, now=False)
        follow(self._show_project, session.state.opened)
        follow(self._show_source, self._loading.source_changed, session.jobs.busy_changed)

    def _rare_settings(self) -> QWidget:
        self.level = QLineEdit()
        self.level.setPlaceholderText("none")
        self.level.setToolTip("For background-subtracted frames: the grey level taken away")
        self.crop_px = QSpinBox()
        self.crop_px.setRange(*CROP_LIMITS_PX)
        self.crop_px.setSingleStep(16)
        self.crop_px.setValue(DEFAULT_CROP_PX)
        self.crop_px.setToolTip("The side of each object's picture. A project keeps its first size")
        content = QWidget()
        self.relink_button = button(
            "Find moved frames…", self._relink, "Point the project at its raw frames"
        )
        stack(
            content,
            row("Subtracted level", self.level),
            row("Crop (pixels)", self.crop_px),
            self.relink_button,
        )
        section = QCollapsible("More settings")
        section.addWidget(content)
        if layout := section.layout():
            layout.setContentsMargins(0, 0, 0, 0)
        return section

    def _settings(self) -> RunSettings:
        return RunSettings(
            self.optics.optics(),
            self.background.sample,
            self.background.files,
            parse_number(self.level.text(), "The subtracted level"),
            self.geometry_form.value(),
        )

    def _open(self, add: bool = False) -> None:
        with self.session.jobs.reporting():
            self._loading.open(
                self._settings(),
                self.optics.origin,
                self.crop_px.value(),
                add,
                classes=None if add else self.classes.value(),
            )

    def _merge(self) -> None:
        if name := getexistingdirectory(self, "Choose the project to bring in"):
            self._loading.merge(Path(name))

    def _show_agreement(self, agreements: list[Agreement], disputes: int) -> None:
        AgreementWindow(self, self.session, agreements, disputes).show()

    def _share(self) -> None:
        with self.session.jobs.reporting():
            self._loading.share_optics(self._settings())

    def _choose_files(self) -> None:
        names, _ = getopenfilenames(self, "Choose holograms", filters=IMAGE_FILTER)
        if names:
            self._loading.choose_paths([Path(name) for name in names])

    def _choose_folder(self) -> None:
        if name := getexistingdirectory(self, "Choose a folder of holograms"):
            self._loading.choose_paths([Path(name)])

    def _choose_project(self) -> None:
        if name := getexistingdirectory(self, "Choose a project's folder"):
            self._loading.open_project(Path(name))

    def _relink(self) -> None:
        if name := getexistingdirectory(self, "Choose the folder that the frames have moved to"):
            self._loading.relink(Path(name))

    def _choose_run(self) -> None:
        folder = self.session.state.need_project().folder
        self._loading.open_project(folder, self.runs.currentData())

    def _remove_run(self) -> None:
        question = f"Remove the run {self.runs.currentText()}, with its objects and their labels?"
        if confirmed(self, question, "Remove"):
            self._loading.remove_run(self.runs.currentData())

    def _browse_for_folder(self) -> None:
        if name := getexistingdirectory(self, "Choose a folder for the project"):
            self._loading.set_folder(Path(name))

    def _type_folder(self, text: str) -> None:
        self._loading.set_folder(Path(text) if text.strip() else None)

    def _list_layers(self) -> None:
        self.layer_menu.clear()
        for layer in self._viewer.layers:
            if isinstance(layer, Image) and not is_plugin_layer(layer):
                self.layer_menu.addAction(
                    layer.name.replace("&", "&&"),
                    lambda layer=layer: self._loading.choose_layer(layer),
                )
        if self.layer_menu.isEmpty() and (action := self.layer_menu.addAction("No image is open")):
            action.setEnabled(False)

    def _show_source(self) -> None:
        source, folder, busy = self._loading.source, self._loading.folder, self.session.jobs.busy
        self.source_label.setText(str(source or "Drop holograms or a project on this panel."))
        if folder is not None and Path(self.folder.text()) != folder:
            self.folder.setText(str(folder))
        self.folder.setToolTip(plain_tooltip(self.folder.text()))
        project, can_add = self.session.state.project, self._loading.can_add
        self.open_button.setText("Open separately" if can_add else "Open")
        # Under the name of newly chosen holograms, it would seem to remove those.
        self.remove_button.setEnabled(not self._loading.is_waiting)
        self.add_button.setVisible(can_add)
        self.classes.setVisible(folder is None or not is_project(folder))
        self._merge_row.setVisible(project is not None and not self._loading.is_waiting)
        self._merge_row.setEnabled(not busy)
        self.share_button.setVisible(self.runs.count() > 1 and not self._loading.is_waiting)
        self.share_button.setEnabled(not busy)
        self.add_button.setToolTip(plain_tooltip(str(project.folder) if project else ""))
        for widget in (self._pickers, self._run_row, self.open_button, self.add_button):
            widget.setEnabled(not busy)

    def _show_settings(self) -> None:
        if (settings := self._loading.settings) is not None:
            self.optics.show_optics(settings.optics, self._loading.settings_origin)
            self.geometry_form.show_geometry(settings.geometry)
            self.background.show_settings(settings)
            level = settings.background_level
            self.level.setText("" if level is None else repr(level))

    def _show_project(self) -> None:
        project = self.session.state.project
        self.runs.clear()
        if project is not None:
            self.crop_px.setValue(project.crop_px)
            for record in project.runs.all():
                if record.frame_count:
                    self.runs.addItem(record.name, record.run_id)
        self.runs.setCurrentIndex(self.runs.findData(self._loading.run_id))
        self._run_row.setVisible(self.runs.count() > 0)
