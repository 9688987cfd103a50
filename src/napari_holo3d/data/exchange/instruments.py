"""Optics files, and the named instruments that a user has saved."""

import dataclasses
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs
import tomli_w

from napari_holo3d.data.files import writing
from napari_holo3d.errors import InputError
from napari_holo3d.specs import Optics

OPTICS_KEYS = tuple(field.name for field in dataclasses.fields(Optics))
_REQUIRED_KEYS = OPTICS_KEYS[:3]


class Instrument(NamedTuple):
    """Optics, and the distance from the sensor to a point source if it has one, in µm."""

    optics: Optics
    source_distance_um: float | None = None


def optics_from(values: Mapping[str, Any]) -> Optics:
    """Optics from named values, with a message for each one that is missing."""
    if missing := [key for key in _REQUIRED_KEYS if values.get(key) is None]:
        raise InputError(
            f"The optics lack {', '.join(missing)}, and a guess would give a wrong depth: "
            "give what is missing, or an optics file.",
            *missing,
            "optics",
        )
    return Optics(**{key: values.get(key) for key in OPTICS_KEYS})  # type: ignore[arg-type]


def read_optics_values(path: Path) -> dict[str, Any]:
    """What an optics file says. It may leave values out, for options to fill."""
    values = {key.lower().replace("-", "_"): value for key, value in _read_toml(path).items()}
    if unknown := [key for key in values if key not in OPTICS_KEYS]:
        raise InputError(
            f"{unknown[0]!r} is not a name in the optics: use {', '.join(OPTICS_KEYS)}."
        )
    return values


def read_optics(path: Path) -> Optics:
    """The optics in a TOML file."""
    return optics_from(read_optics_values(path))


def write_optics(path: Path, optics: Optics, overwrite: bool = False) -> None:
    """Write an optics file."""
    _write_toml(path, _values(optics), overwrite)


def saved_instruments() -> dict[str, Instrument]:
    """This user's instruments, by name."""
    path = _instruments_path()
    return {
        name: Instrument(optics_from(values), values.get("source_distance_um"))
        for name, values in (_read_toml(path) if path.exists() else {}).items()
    }


def instrument_named(name: str) -> Instrument:
    """The instrument that this user saved under a name."""
    instruments = saved_instruments()
    if name not in instruments:
        remedy = f"use one of {', '.join(instruments)}, or save it" if instruments else "save it"
        raise InputError(f"No instrument is named {name!r}: {remedy} in the Load panel.")
    return instruments[name]


def check_instrument_name(name: str, overwrite: bool) -> None:
    """Refuse a name that is empty, or is taken and may not be."""
    if not name.strip():
        raise InputError("The instrument needs a name: type one.")
    if name.strip() in saved_instruments() and not overwrite:
        raise InputError(
            f"An instrument is named {name.strip()!r} already: choose another name, or replace it.",
            "overwrite",
        )


def save_instrument(name: str, instrument: Instrument, overwrite: bool = False) -> None:
    """Save an instrument under a name."""
    check_instrument_name(name, overwrite)
    instruments = saved_instruments() | {name.strip(): instrument}
    _write_toml(
        _instruments_path(), {key: _values(*each) for key, each in instruments.items()}, True
    )


def _instruments_path() -> Path:
    folder = os.environ.get("HOLO3D_CONFIG_DIR") or platformdirs.user_config_dir("napari-holo3d")
    return Path(folder) / "instruments.toml"


def _values(optics: Optics, source_distance_um: float | None = None) -> dict[str, float]:
    values = dataclasses.asdict(optics) | {"source_distance_um": source_distance_um}
    return {key: value for key, value in values.items() if value is not None}


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig", errors="replace"))
    except FileNotFoundError as error:
        raise InputError(f"The optics file {path} does not exist: check the path.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML ({error}): save it as UTF-8, with lines like "
            "`wavelength_um = 0.65`, a decimal point and no unit."
        ) from error


def _write_toml(path: Path, content: Mapping[str, Any], overwrite: bool) -> None:
    with writing(path, overwrite) as partial:
        partial.write_text(tomli_w.dumps(content), "utf-8")
