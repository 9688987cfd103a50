"""A column of dates, as people type them and spreadsheets save them."""

import re
from collections.abc import Sequence
from datetime import datetime

import pandas as pd

from napari_holo3d.errors import InputError

_YEAR_LAST = re.compile(r"(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d)")
_YEAR_FIRST_OR_MONTH_NAME = re.compile(r"\d{4}[-/.]?\d{1,2}[-/.]?\d|.*[a-z]{3}.*\d{2}", re.I)


def parse_dates(texts: Sequence[str]) -> list[datetime | None]:
    """Whether the day or the month comes first must show in the column. Empty text gives None."""
    short = [found for text in texts if (found := _YEAR_LAST.match(text))]
    day_first = any(int(each[1]) > 12 or each[2] == "." for each in short)
    month_first = any(int(each[3]) > 12 for each in short)
    if day_first == month_first and (unclear := [m for m in short if int(m[1]) != int(m[3])]):
        raise InputError(
            f"The time {unclear[0].string!r} could have its day or its month first: write dates as "
            "2026-03-25, or give the workbook itself."
        )
    return [_date(text, day_first) if text else None for text in texts]


def _date(text: str, day_first: bool) -> datetime:
    is_year_last = bool(_YEAR_LAST.match(text))
    if is_year_last or _YEAR_FIRST_OR_MONTH_NAME.match(text):
        time = pd.to_datetime(text, "coerce", day_first and is_year_last, format="mixed")
        if pd.notna(time) and time.year > 1900:
            return time.to_pydatetime()
    raise InputError(
        f"The time {text!r} is not a date such as 2026-03-25 14:30. For the time since the start, "
        "call the column `day` or `hour`."
    )
