"""Where the background comes from."""

from pathlib import Path

from qtpy.compat import getopenfilenames
from qtpy.QtWidgets import QWidget

from napari_holo3d.data.formats import SUFFIXES
from napari_holo3d.gui.widgets.common import plain_tooltip, stack
from napari_holo3d.gui.widgets.forms.parts import choice_list, form
from napari_holo3d.specs import RunSettings, SampleMotion

IMAGE_FILTER = f"Holograms ({' '.join('*' + suffix for suffix in SUFFIXES)})"

_FLOWING, _STILL, _FILES = range(3)
_CHOICES = (
    ("Run's median (flowing)", "Removes dust and all else that stays put"),
    ("Each frame's own (still)", "Evens out the light, and keeps objects that stay put"),
    ("From files…", "Frames recorded with no sample"),
)


class BackgroundForm(QWidget):
    """One list: the two ways to estimate a background, and files that hold one.

    Attributes
    ----------
    files : tuple of str
        The chosen frames with no sample, if any.
    sample : {'flowing', 'still'}
        As in `RunSettings`.
    """

    def __init__(self) -> None:
        super().__init__()
        self.files: tuple[str, ...] = ()
        self.sample: SampleMotion = "flowing"
        self.choice = choice_list("Background", self._choices)
        # Unlike magicgui's `changed`, this fires when files are chosen for a second time.
        self.choice.native.activated.connect(self._choose)
        self._form = form([self.choice])
        stack(self, self._form.native)
        self._show()

    def show_settings(self, settings: RunSettings) -> None:
        """Fill the form in.

        Parameters
        ----------
        settings : RunSettings
            Its background and sample are shown.
        """
        self.files, self.sample = settings.background, settings.sample
        self._show()

    def _choose(self, index: int) -> None:
        if index == _FILES:
            names, _ = getopenfilenames(self, "Choose frames with no sample", filters=IMAGE_FILTER)
            self.files = tuple(names) or self.files
        else:
            self.files, self.sample = (), "still" if index == _STILL else "flowing"
        self._show()

    def _choices(self, _: object) -> list[tuple[str, int]]:
        texts = [text for text, _ in _CHOICES]
        texts[_FILES] = ", ".join(Path(file).name for file in self.files) or texts[_FILES]
        return [(text, index) for index, text in enumerate(texts)]

    def _show(self) -> None:
        index = _FILES if self.files else _STILL if self.sample == "still" else _FLOWING
        self.choice.reset_choices()
        self.choice.value = index
        self.choice.tooltip = plain_tooltip(", ".join(self.files) or _CHOICES[index][1])
