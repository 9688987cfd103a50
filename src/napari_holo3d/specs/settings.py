"""All that turns a run's frames into fields."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Self, get_args

from napari_holo3d.errors import InputError
from napari_holo3d.specs.beam import Beam
from napari_holo3d.specs.geometry import Geometry
from napari_holo3d.specs.geometry_table import make_geometry
from napari_holo3d.specs.lengths import Optics, checked_number

SampleMotion = Literal["flowing", "still"]

MIN_MEDIAN_FRAMES = 8
"""A flowing run with fewer has no median background, since its objects would vanish into it."""


def short_hash(value: object) -> str:
    """A key for some settings, which is the same in every run of the program."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class RunSettings:
    """How a run's frames become complex fields.

    Parameters
    ----------
    optics : Optics
        The instrument's.
    sample : {'flowing', 'still'}, default 'flowing'
        With no background given, a flowing sample takes the run's median as its background,
        and a still one estimates it from each frame alone.
    background : tuple of str, optional
        Files or folders of frames with no sample in them.
    background_level : float, optional
        The grey level that was taken away, for background-subtracted frames.
    geometry : Geometry, optional
        How the light was arranged, from `make_geometry`. By default, in line.

    Raises
    ------
    InputError
        If the sample is neither kind, or the level is not above 0.

    Examples
    --------
    >>> settings = RunSettings(Optics(0.65, 0.5, 1.333), geometry=make_geometry("off-axis"))
    >>> RunSettings.from_json(settings.to_json()) == settings
    True
    """

    optics: Optics
    sample: SampleMotion = "flowing"
    background: tuple[str, ...] = ()
    background_level: float | None = None
    geometry: Geometry = field(default_factory=make_geometry)

    def __post_init__(self) -> None:
        if self.sample not in get_args(SampleMotion):
            raise InputError(f"The sample is 'flowing' or 'still', not {self.sample!r}.")
        object.__setattr__(self, "background", tuple(map(str, self.background)))
        level = self.background_level
        if level is not None and checked_number("The background level", level) <= 0:
            raise InputError(f"The background level is a grey level above 0, not {level:g}.")

    def to_dict(self) -> dict[str, Any]:
        """The settings as plain values.

        Returns
        -------
        dict
            By field. The optics and the geometry are dicts too.
        """
        return asdict(self) | {"geometry": self.geometry.to_dict()}

    def to_json(self) -> str:
        """The text that a project stores, and finds these settings by.

        Returns
        -------
        str
        """
        return json.dumps(self.to_dict(), sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read stored settings.

        Parameters
        ----------
        text : str
            From `to_json`.

        Returns
        -------
        RunSettings

        Raises
        ------
        InputError
            If a value is impossible, or the geometry is unknown.
        """
        fields = json.loads(text)
        optics, geometry = Optics(**fields.pop("optics")), make_geometry(**fields.pop("geometry"))
        return cls(optics, geometry=geometry, **fields)

    @property
    def beam(self) -> Beam:
        """The light that falls on the sample."""
        return self.geometry.beam

    def optics_at(self, z_um: float) -> Optics:
        """The optics of a reconstruction at this depth. A point source shrinks its pixels.

        Parameters
        ----------
        z_um : float
            A depth from the sensor, in µm.

        Returns
        -------
        Optics
            With the pixel size at that depth.

        Raises
        ------
        InputError
            If it is at or beyond the source.
        """
        return replace(self.optics, pixel_um=self.optics.pixel_um / self.beam.magnification(z_um))
