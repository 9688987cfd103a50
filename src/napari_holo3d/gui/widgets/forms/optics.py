"""The optics: typed, read from a file, picked from the saved instruments, or calibrated."""

from collections.abc import Callable
from pathlib import Path

from qtpy.compat import getopenfilename
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QInputDialog, QMessageBox, QWidget

from napari_holo3d.data.exchange.instruments import (
    Instrument,
    read_optics,
    save_instrument,
    saved_instruments,
)
from napari_holo3d.errors import InputError
from napari_holo3d.gui.session import Session
from napari_holo3d.gui.widgets.common import button, combo_box, follow, row, stack, text_label
from napari_holo3d.gui.widgets.forms.parts import form, text_field
from napari_holo3d.optics.geometries.point_source import PointSource
from napari_holo3d.specs import Optics, RunSettings, parse_number

_FIELDS = {
    "wavelength_um": ("Wavelength (µm)", "In vacuum: 0.65 for a red laser of 650 nm"),
    "pixel_um": ("Pixel size (µm)", "In the sample: the sensor's pitch over the magnification"),
    "medium_index": ("Medium index", "1 for air, 1.333 for water"),
    "numerical_aperture": ("Aperture (NA)", "The objective's numerical aperture, if you know it"),
}
_OPTIONAL = "numerical_aperture"
_TYPED = "what you typed"


class OpticsForm(QWidget):
    """The fields start empty, since a guess gives a plausible, wrong depth.

    Parameters
    ----------
    session : Session
        Gives the optics that files record, and shows errors.
    settings : callable
        Reads all the settings that these optics are among.

    Attributes
    ----------
    fields : dict of str to magicgui.widgets.LineEdit
        By the names of the fields of `Optics`.
    origin : str
        Where the values came from.
    source_picked : Signal
        With the geometry of a picked instrument that has a point source.
    """

    source_picked = Signal(object)

    def __init__(self, session: Session, settings: Callable[[], RunSettings]) -> None:
        super().__init__()
        self._jobs, self._calibrating, self._settings = session.jobs, session.calibrating, settings
        self.origin = ""
        self.origin_label = text_label("Type the optics, or pick a saved instrument.")
        self.instruments = combo_box("Instrument")
        self.instruments.textActivated.connect(self._pick_instrument)
        self.save_button = button("Save…", self._save, "Save these optics as a named instrument")
        self.file_button = button("File…", self._read_file, "Read the optics from a TOML file")
        self.beads_button = button(
            "Beads…",
            self._calibrate,
            "Calibrate from the chosen holograms, of beads of a known size",
        )
        self.fields = {
            name: text_field(label, tooltip, "optional" if name == _OPTIONAL else "")
            for name, (label, tooltip) in _FIELDS.items()
        }
        for field in self.fields.values():
            # magicgui's `changed` also fires when an instrument fills the field in.
            field.native.textEdited.connect(self._mark_typed)
        self._form = form(self.fields.values())
        for field in self.fields.values():
            # napari's style overrides the width by which magicgui lines the labels up.
            line = field.native.parentWidget().layout()
            line.itemAt(0).widget().setSizePolicy(field.native.sizePolicy())
            line.setStretch(0, 1)
            line.setStretch(1, 1)
        picker = row(self.instruments, self.save_button, self.file_button, self.beads_button)
        stack(self, picker, self._form.native, self.origin_label)
        follow(self.show_recorded, session.loading.optics_recorded, now=False)
        with self._jobs.reporting():
            self._list_instruments()

    def optics(self) -> Optics:
        """Read the form.

        Returns
        -------
        Optics

        Raises
        ------
        InputError
            If a value is missing, unreadable or impossible.
        """
        values = {
            name: parse_number(field.value, _FIELDS[name][0]) for name, field in self.fields.items()
        }
        for name, value in values.items():
            if value is None and name != _OPTIONAL:
                raise InputError(
                    f"{_FIELDS[name][0]} is empty, and a guess would give a wrong depth: "
                    "type it, or pick an instrument."
                )
        return Optics(**values)  # type: ignore[arg-type]

    def show_optics(self, optics: Optics, origin: str) -> None:
        """Fill the form in.

        Parameters
        ----------
        optics : Optics
            The values.
        origin : str
            Where they came from, such as "the project".
        """
        for name, field in self.fields.items():
            value = getattr(optics, name)
            field.value = "" if value is None else repr(value)
        if origin != self.origin:
            self.instruments.setCurrentIndex(-1)
        self._set_origin(origin)

    def show_recorded(self, values: dict[str, float]) -> None:
        """Only what a file's metadata gives, so that the rest is not taken for the file's.

        Parameters
        ----------
        values : dict of str to float
            By the names of the fields of `Optics`.
        """
        for name, field in self.fields.items():
            field.value = str(values.get(name, ""))
        self.instruments.setCurrentIndex(-1)
        self._set_origin("the file's own metadata")

    def _set_origin(self, origin: str) -> None:
        self.origin = origin
        self.origin_label.setText(f"These optics are from {origin}.")

    def _mark_typed(self) -> None:
        self.instruments.setCurrentIndex(-1)
        self._set_origin(_TYPED)

    def _list_instruments(self) -> None:
        self.instruments.clear()
        self.instruments.addItems(sorted(saved_instruments()))
        self.instruments.setCurrentIndex(-1)

    def _pick_instrument(self, name: str) -> None:
        with self._jobs.reporting():
            optics, source_distance_um = saved_instruments()[name]
            self.show_optics(optics, f"the instrument “{name}”")
            if source_distance_um:
                self.source_picked.emit(PointSource(source_distance_um))
            self.instruments.setCurrentText(name)

    def _save(self) -> None:
        with self._jobs.reporting():
            settings = self._settings()
            name, accepted = QInputDialog.getText(self, "Save the instrument", "Name")
            replaced = name.strip() in saved_instruments()
            if accepted and (not replaced or self._may_replace()):
                instrument = Instrument(settings.optics, settings.beam.source_distance_um)
                save_instrument(name, instrument, overwrite=replaced)
                self._list_instruments()
                self._pick_instrument(name.strip())
                self._jobs.say(f"{'Replaced' if replaced else 'Saved'} the instrument.")

    def _may_replace(self) -> bool:
        question = "An instrument has that name already. Replace it?"
        answer = QMessageBox.question(self, "Save the instrument", question)
        return answer == QMessageBox.StandardButton.Yes

    def _calibrate(self) -> None:
        with self._jobs.reporting():
            guess = self._settings()
            text, accepted = QInputDialog.getText(self, "Calibrate", "The beads' diameter (µm)")
            if accepted:
                self._calibrating.calibrate(guess, parse_number(text, "The diameter") or 0)

    def _read_file(self) -> None:
        name, _ = getopenfilename(self, "Read optics", filters="Optics (*.toml)")
        if name:
            with self._jobs.reporting():
                self.show_optics(read_optics(Path(name)), f"the file {Path(name).name}")
