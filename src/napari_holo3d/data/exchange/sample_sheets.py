"""Samples as a table of text, which people edit in a spreadsheet or in the viewer."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from difflib import get_close_matches
from statistics import fmean
from typing import Any

import pandas as pd

from napari_holo3d.data.exchange.dates import parse_dates
from napari_holo3d.data.exchange.tables import column_key
from napari_holo3d.data.store.classes import name_key
from napari_holo3d.errors import InputError
from napari_holo3d.specs import Sample, checked_number, parse_number

NAMES = ("sample", "folder")
VALUES = (
    *("dilution", "chamber_depth_um", "pumped_ml", "frame_rate_hz"),
    *("time", "latitude", "longitude", "water_depth_m"),
)
_OTHER_HEADINGS = {
    **dict.fromkeys(["sample_name", "sample_id", "samples"], "sample"),
    **dict.fromkeys(["date_time", "datetime", "timestamp"], "time"),
    **dict.fromkeys(["lon", "long"], "longitude"),
    "folders": "folder",
    "dilution_factor": "dilution",
    "lat": "latitude",
    "depth_m": "water_depth_m",
    "pumped_volume_ml": "pumped_ml",
}
NAME_HEADINGS = [*NAMES, *(other for other, name in _OTHER_HEADINGS.items() if name in NAMES)]

_MISSING = ("na", "n/a")
_BETWEEN_FOLDERS = " | "
# A heading that starts so and is taken for a factor would leave a concentration wrong.
_VOLUME_WORDS = ("dilut", "chamber", "pumped")
_RATIO = re.compile(r"(?:0?1 ?(?::|/|in) ?|[x×] ?)([\d.,]+)|([\d.,]+) ?[x×]", re.I)
_THOUSANDS = {
    "dilution": r"[1-9]\d{0,2}[.,]\d{3}",
    "chamber_depth_um": r"[1-9]\d{0,2}[.,]\d{3}",
    **dict.fromkeys(["pumped_ml", "frame_rate_hz", "water_depth_m"], r"[1-9]\d{0,2},\d{3}"),
}


def sample_table(samples: Sequence[Sample]) -> pd.DataFrame:
    """A row a sample, all as text: its name, folders, own values and factors."""
    rows = [
        {"sample": each.name, "folder": _BETWEEN_FOLDERS.join(each.folders)}
        | {name: _text(name, getattr(each, name)) for name in VALUES}
        | dict(each.factors)
        for each in samples
    ]
    columns = dict.fromkeys([*NAMES, *VALUES, *(name for row in rows for name in row)])
    return pd.DataFrame(rows, columns=list(columns), dtype="str").fillna("")


def samples_from(rows: Sequence[Sequence[str]], present: Sequence[Sample]) -> list[Sample]:
    """The samples that a table names, with its cells laid over what they had.

    The first row has the headings. A row is found by its `folder`, or else by its `sample`. Rows of
    one name become one sample, whose pumped volume is their sum.
    """
    columns = _columns(rows, present)
    times = parse_dates(columns.get("time", []))
    by_name = {name_key(each.name): each for each in present}
    by_folder = {name_key(f): replace(each, folders=(f,)) for each in present for f in each.folders}
    parts: dict[str, list[Sample]] = {}
    for at in range(len(rows) - 1):
        cells = {name: column[at] for name, column in columns.items()}
        name, folders = cells.pop("sample", ""), cells.pop("folder", "")
        if not (name or folders):
            raise InputError(f"Row {at + 1} under the headings names no sample: name or delete it.")
        texts = {key: cells.pop(key) for key in VALUES if key in cells}
        old = _found(name, folders, by_name, by_folder)
        try:
            values: dict[str, Any] = {
                key: times[at] if key == "time" else _number(key, text)
                for key, text in texts.items()
            }
            # A volume of one kind replaces an earlier one of the other.
            if values.get("pumped_ml") or values.get("chamber_depth_um"):
                values = {"pumped_ml": None, "chamber_depth_um": None} | values
            factors = {key: text for key, text in {**old.factors, **cells}.items() if text}
            new = replace(old, name=(folders and name) or old.name, factors=factors, **values)
        except InputError as error:
            raise InputError(f"{name or folders}: {error}") from error
        parts.setdefault(name_key(new.name), []).append(new)
    named = {folder for own in parts.values() for each in own for folder in each.folders}
    for key, own in parts.items():
        # A sample that is only added to keeps what it had.
        if key in by_name and named.isdisjoint(by_name[key].folders):
            own.insert(0, by_name[key])
    return list(map(_joined, parts.values()))


def _columns(rows: Sequence[Sequence[str]], present: Sequence[Sample]) -> dict[str, list[str]]:
    """The cells under each heading. A factor keeps the spelling that the project has for it."""
    factors = {name_key(name): name for each in present for name in each.factors}
    columns: dict[str, list[str]] = {}
    for at in range(max(map(len, rows))):
        heading, *cells = (row[at].strip() if at < len(row) else "" for row in rows)
        if not heading:
            if any(cells):
                raise InputError(
                    f"Column {at + 1} has values but no heading: give it one, or look for a comma "
                    "inside a cell."
                )
            continue
        key = _OTHER_HEADINGS.get(column_key(heading), column_key(heading))
        if key not in (*NAMES, *VALUES, "date"):
            if key.startswith(_VOLUME_WORDS) or get_close_matches(key, VALUES[:4], cutoff=0.8):
                (meant,) = get_close_matches(key, VALUES[:4], 1, 0)
                raise InputError(
                    f"The column {heading!r} looks like `{meant}`: call it exactly that, or give "
                    "the factor a name that is less like it."
                )
            key = factors.setdefault(name_key(heading), heading)
        elif key not in NAMES:
            cells = ["" if cell.lower() in _MISSING else cell for cell in cells]
        if columns.setdefault(key, cells) is not cells:
            raise InputError(f"Two columns are `{key}`: keep one of them.")
    if dates := columns.pop("date", None):
        clocks = columns.get("time", [""] * len(dates))
        # A workbook gives a date with midnight after it.
        days = (date.removesuffix(" 00:00:00") for date in dates)
        columns["time"] = [f"{d} {clock}".strip() for d, clock in zip(days, clocks, strict=True)]
    return columns


def _found(
    name: str, folders: str, by_name: Mapping[str, Sample], by_folder: Mapping[str, Sample]
) -> Sample:
    """The folders that a row stands for, with the values of the first one's sample."""
    if not folders and name_key(name) in by_name:
        return by_name[name_key(name)]
    whole = folders or name
    found = []
    for each in [whole] if name_key(whole) in by_folder else whole.split(_BETWEEN_FOLDERS.strip()):
        if name_key(each) not in by_folder:
            close = get_close_matches(name_key(each), by_folder, 1)
            remedy = f"did you mean {by_folder[close[0]].folders[0]!r}?" if close else "detect it."
            raise InputError(f"The project has no sample or folder {each.strip()!r}: {remedy}")
        found.append(by_folder[name_key(each)])
    own = tuple(each.folders[0] for each in found)
    # A sample's pumped volume says nothing of a part of it.
    is_whole = set(own) == set(by_name[name_key(found[0].name)].folders)
    return replace(found[0], folders=own, pumped_ml=found[0].pumped_ml if is_whole else None)


def _number(column: str, text: str) -> float | None:
    if column == "dilution" and (ratio := _RATIO.fullmatch(text)):
        text = ratio[1] or ratio[2]
    if column in _THOUSANDS and re.fullmatch(_THOUSANDS[column], text):
        raise InputError(
            f"`{column}` {text!r} could hold thousands or decimals: write it with no separator, or "
            "with a point and not three decimals."
        )
    value = parse_number(text.replace("−", "-"), f"`{column}`")
    return None if value is None else checked_number(f"`{column}`", value)


def _text(column: str, value: float | datetime | None) -> str:
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")
    text = "" if value is None else f"{value:.10g}"
    return text + "0" * bool(re.fullmatch(_THOUSANDS.get(column, "(?!)"), text))


def _joined(parts: list[Sample]) -> Sample:
    """One sample from several rows. Its time is the first, and its place the mean."""
    first, name = parts[0], parts[0].name

    def given(column: str) -> list[Any]:
        return [value for each in parts if (value := getattr(each, column)) is not None]

    def shared(column: str, values: list[Any]) -> Any:
        if len(set(values)) > 1:
            raise InputError(
                f"The rows of the sample {name!r} differ in `{column}`: make them agree, or give "
                "them different names."
            )
        return values[0] if values else None

    if 0 < len(pumped := given("pumped_ml")) < len(parts):
        raise InputError(
            f"Only some rows of the sample {name!r} have `pumped_ml`: give each its own."
        )
    factors = {key: text for each in parts for key, text in each.factors.items()}
    for key in factors:
        shared(key, [each.factors[key] for each in parts if key in each.factors])
    place: dict[str, Any] = {key: fmean(own) for key in VALUES[-3:] if (own := given(key))}
    return replace(
        first,
        folders=tuple(folder for each in parts for folder in each.folders),
        pumped_ml=sum(pumped) or None,
        time=min(given("time"), default=None, key=datetime.isoformat),
        factors=factors,
        **{
            key: shared(key, given(key))
            for key in ("dilution", "chamber_depth_um", "frame_rate_hz")
        },
        **place,
    )
