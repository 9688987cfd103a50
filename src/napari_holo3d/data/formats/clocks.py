"""The time at which a file says that it was recorded."""

import re
from contextlib import suppress
from datetime import datetime

_DATE_AND_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d")
# A clock that was never set starts in 1970, 1980 or 2000.
_FIRST_YEAR = 2001


def clock_reading(text: object) -> str | None:
    """A plausible date and time as ISO 8601. Any zone is dropped, since sample sheets have none."""
    if found := _DATE_AND_TIME.match(str(text)):
        with suppress(ValueError):
            time = datetime.fromisoformat(found[0])
            if time.year >= _FIRST_YEAR and (time - datetime.now()).days < 2:
                return time.isoformat()
    return None
