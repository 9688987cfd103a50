"""The arguments and options that several commands share."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from inspect import Parameter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from napari_holo3d.cli.option_groups import OPTIONS
from napari_holo3d.cli.terminal import flag, tell
from napari_holo3d.errors import InputError
from napari_holo3d.specs import (
    DetectionLimits,
    Optics,
    RunSettings,
    SampleMotion,
    geometries,
    geometry_class,
    geometry_settings,
)

if TYPE_CHECKING:
    from napari_holo3d.data.frames import Frames
    from napari_holo3d.workflows.recordings.given_settings import GivenSettings

POINT_SOURCE = "point-source"

Inputs = Annotated[list[Path], Argument(metavar="INPUT", help="Hologram files, stacks or folders.")]
ProjectArgument = Annotated[Path, Argument(metavar="PROJECT", help="The project's folder.")]
ProjectOption = Annotated[
    Path, Option("--project", metavar="DIR", help="The project's folder, made if it is new.")
]
ZRange = Annotated[
    tuple[float, float], Option(metavar="NEAR FAR", help="The depths to search, from the sensor.")
]
CropPx = Annotated[
    int | None, Option(metavar="PIXELS", help="The side of a new project's square crops.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace output that exists already.")]


@dataclass(frozen=True)
class OpticsOptions:
    """The options that give the optics. Single options win over a file or an instrument.

    Examples
    --------
    >>> print(OpticsOptions(0.65, 0.5, 1.333).optics())
    0.65 µm light, 0.5 µm pixels, index 1.333
    """

    wavelength_um: Annotated[
        float | None, Option(metavar="W", help="The wavelength in vacuum, such as 0.65.")
    ] = None
    pixel_um: Annotated[
        float | None,
        Option(metavar="P", help="The pixel size in the sample: sensor pitch / magnification."),
    ] = None
    medium_index: Annotated[
        float | None, Option(metavar="N", help="The medium's refractive index: 1.333 for water.")
    ] = None
    numerical_aperture: Annotated[
        float | None, Option(metavar="NA", help="The objective's, if it is known.")
    ] = None
    optics_file: Annotated[
        Path | None,
        Option("--optics", metavar="FILE.toml", help="The same optics, named with underscores."),
    ] = None
    instrument: Annotated[
        str | None, Option(metavar="NAME", help="As saved by `calibrate`, or in the Load panel.")
    ] = None

    @property
    def any_given(self) -> bool:
        """Whether any of these options is on the command line."""
        return self != type(self)()

    def given(self) -> "GivenSettings":
        """The options that were given, to be laid over what is stored.

        Returns
        -------
        GivenSettings

        Raises
        ------
        InputError
            If an option, or the optics that it names, can't be read.
        """
        from napari_holo3d.workflows.recordings.given_settings import GivenSettings

        return GivenSettings(self._given_values())

    def optics(self, stored: Sequence[RunSettings] = ()) -> Optics:
        """The optics given, completed from a project's runs.

        Parameters
        ----------
        stored : sequence of RunSettings, optional
            Those of the project's runs.

        Returns
        -------
        Optics

        Raises
        ------
        InputError
            If the optics are incomplete, or a value is impossible.
        """
        return self.given().completed(others=stored).optics

    def _given_values(self) -> dict[str, Any]:
        names = [each.name for each in fields(Optics)]
        typed = {name: value for name in names if (value := getattr(self, name)) is not None}
        saved = {key: value for key, value in self._saved_values().items() if value is not None}
        return saved | typed

    def _saved_values(self) -> dict[str, Any]:
        from napari_holo3d.data.exchange.instruments import instrument_named, read_optics_values

        if self.optics_file and self.instrument:
            raise InputError("--optics and --instrument both give the optics: leave one out.")
        if self.optics_file:
            return read_optics_values(self.optics_file)
        return asdict(instrument_named(self.instrument).optics) if self.instrument else {}


def _geometry_options() -> list[Parameter]:
    """`--geometry`, and an option for each setting in the table of geometries."""

    def option(name: str, typed_as: Any, text: str, metavar: str | None = None) -> Parameter:
        annotation = Annotated[typed_as, Option(flag(name), metavar=metavar, help=text)]
        default = False if typed_as is bool else None
        return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)

    text = f"How the light was arranged. The default is `{geometry_class().kind}`."
    options = [option("geometry", Literal[tuple(geometries())], text)]
    for name, by_kind in geometry_settings().items():
        first = next(iter(by_kind.values()))
        text = " ".join(f"{kind}: {setting.help}" for kind, setting in by_kind.items())
        options.append(option(name, first.typed_as, text, first.metavar))
    return options


@dataclass(frozen=True)
class RecordingOptions(OpticsOptions):
    """All that turns frames into fields: a field here for each field of `RunSettings`."""

    background: Annotated[
        list[Path] | None,
        Option(metavar="FILE_OR_FOLDER", help="Frames with no sample in them. May be repeated."),
    ] = None
    background_level: Annotated[
        float | None,
        Option(metavar="LEVEL", help="The grey level taken from background-subtracted frames."),
    ] = None
    sample: Annotated[
        SampleMotion | None,
        Option(
            help="With no background, `flowing` (the default) takes the run's median, and "
            "`still` estimates one from each frame alone."
        ),
    ] = None

    geometry: Mapping[str, Any] = field(default_factory=dict, metadata={OPTIONS: _geometry_options})

    def settings(self, frames: "Frames | None" = None) -> RunSettings:
        """The options, completed from the frames' metadata and the defaults.

        Parameters
        ----------
        frames : Frames, optional
            Their metadata may give optics.

        Returns
        -------
        RunSettings

        Raises
        ------
        InputError
            If the optics are incomplete, or a value is impossible.
        """
        return self.given().completed(frames, tell=tell)

    def _given_values(self) -> dict[str, Any]:
        values: dict[str, Any] = {
            "background": tuple(str(path.expanduser().resolve()) for path in self.background or ()),
            "background_level": self.background_level,
            "sample": self.sample,
            "kind": self.geometry.get("geometry"),
        }
        for name, by_kind in geometry_settings().items():
            setting = by_kind.get(self.geometry.get("geometry", ""), next(iter(by_kind.values())))
            typed = self.geometry.get(name)
            values[name] = setting.from_text(typed) if isinstance(typed, str) else typed
        given = {key: value for key, value in values.items() if value not in (None, ())}
        return super()._given_values() | self._saved_source() | given

    def _saved_source(self) -> dict[str, Any]:
        """An instrument's point source, unless another geometry is asked for."""
        from napari_holo3d.data.exchange.instruments import instrument_named

        distance_um = self.instrument and instrument_named(self.instrument).source_distance_um
        if distance_um and self.geometry.get("geometry") in (None, POINT_SOURCE):
            return {"kind": POINT_SOURCE, "source_distance_um": distance_um}
        return {}


@dataclass(frozen=True)
class LimitOptions:
    """Which objects a search keeps: a field here for each field of `DetectionLimits`."""

    sensitivity: Annotated[
        float | None,
        Option(metavar="S", help="From 0.01 to 2. Above the default of 1, fainter objects count."),
    ] = None
    min_diameter_um: Annotated[
        float | None, Option(metavar="D", help="Leave out objects of a smaller diameter.")
    ] = None
    max_diameter_um: Annotated[
        float | None, Option(metavar="D", help="Leave out objects of a larger diameter.")
    ] = None

    def given(self) -> dict[str, float]:
        """The options that were given, to be laid over a run's limits.

        Returns
        -------
        dict

        Raises
        ------
        InputError
            If they are impossible, whatever the run has.
        """
        values = {name: value for name, value in asdict(self).items() if value is not None}
        DetectionLimits(**values)
        return values
