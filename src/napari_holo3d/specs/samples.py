"""A sample of water, and what turns its counts into concentrations."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime

from napari_holo3d.errors import InputError
from napari_holo3d.specs.lengths import checked_number

_LIMITS = {"latitude": (-90, 90), "longitude": (-180, 180), "water_depth_m": (-10, 11_000)}


@dataclass(frozen=True)
class Sampling:
    """The water looked at: a chamber's depth in each frame, or the volume pumped in all.

    Parameters
    ----------
    chamber_depth_um : float, optional
        The depth of water in each frame, in µm.
    pumped_ml : float, optional
        The volume that passed during the recording, in mL.
    dilution : float, default 1
        How many times the sample was diluted.
    frame_rate_hz : float, optional
        The frames taken each second, for speeds. Without it, a video's own clock serves.

    Raises
    ------
    InputError
        If both a depth and a volume are given, or a value is not above 0.

    Examples
    --------
    >>> Sampling(chamber_depth_um=300, dilution=10)
    Sampling(chamber_depth_um=300, pumped_ml=None, dilution=10, frame_rate_hz=None)
    """

    chamber_depth_um: float | None = None
    pumped_ml: float | None = None
    dilution: float = 1.0
    frame_rate_hz: float | None = None

    def __post_init__(self) -> None:
        if self.chamber_depth_um is not None and self.pumped_ml is not None:
            raise InputError(
                "Give the chamber's depth or the pumped volume: they count differently."
            )
        for name, value in asdict(self).items():
            if value is not None and not checked_number(name, value) > 0:
                raise InputError(
                    f"A depth, volume, dilution or frame rate must be above 0, not {value:g}."
                )


@dataclass(frozen=True)
class Sample:
    """Recordings that are counted together, and what is known of their water.

    Parameters
    ----------
    name : str
        At first, that of its folder.
    folders : tuple of str, optional
        The names of its runs.
    chamber_depth_um, pumped_ml, dilution, frame_rate_hz : float, optional
        As in `Sampling`. Where it has none of its own, the project's apply.
    time : datetime, optional
        When it was taken.
    latitude, longitude : float, optional
        Where, in degrees north and east.
    water_depth_m : float, optional
        How far below the surface.
    factors : mapping of str to str, optional
        The user's own columns, such as `treatment` and `replicate`.

    Raises
    ------
    InputError
        If it has no name, or a value is impossible.

    Examples
    --------
    >>> sample = Sample("day_3", dilution=10, factors={"treatment": "dim"})
    >>> sample.sampling(Sampling(chamber_depth_um=300, dilution=2))
    Sampling(chamber_depth_um=300, pumped_ml=None, dilution=10, frame_rate_hz=None)
    """

    name: str
    folders: tuple[str, ...] = ()
    chamber_depth_um: float | None = None
    pumped_ml: float | None = None
    dilution: float | None = None
    frame_rate_hz: float | None = None
    time: datetime | None = None
    latitude: float | None = None
    longitude: float | None = None
    water_depth_m: float | None = None
    factors: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise InputError("A sample needs a name.")
        self.sampling(Sampling())
        for name, (least, most) in _LIMITS.items():
            value = getattr(self, name)
            if value is not None and not least <= checked_number(name, value) <= most:
                raise InputError(f"A `{name}` is from {least} to {most}, not {value:g}.")

    def sampling(self, usual: Sampling) -> Sampling:
        """Its own volume, dilution and frame rate, or else the usual ones.

        Parameters
        ----------
        usual : Sampling
            The project's.

        Returns
        -------
        Sampling
        """
        volume = usual if self.chamber_depth_um is None and self.pumped_ml is None else self
        return Sampling(
            volume.chamber_depth_um,
            volume.pumped_ml,
            usual.dilution if self.dilution is None else self.dilution,
            usual.frame_rate_hz if self.frame_rate_hz is None else self.frame_rate_hz,
        )
