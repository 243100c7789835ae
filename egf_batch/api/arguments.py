"""What a caller may pass, checked before any work and turned into what the pipelines take."""

import datetime as dt
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from egf_batch.grid.days import DAY, DAY_WORDS, YEARS
from egf_batch.grid.errors import InputError

Address = str | os.PathLike[str]
Day = dt.date | str  # also "today", "tomorrow" or "yesterday"
Clock = dt.time | str
Names = str | Iterable[str]  # a list, or "a,b"
Resolution = Literal["15min", "1h"]
ZoneList = list[str] | tuple[str, ...]


def as_names(names: Names) -> tuple[str, ...]:
    return tuple(names.split(",") if isinstance(names, str) else names)


def as_day(day: Day, today: dt.date) -> dt.date:
    if isinstance(day, str) and day.lower() in DAY_WORDS:
        return today + DAY * DAY_WORDS[day.lower()]
    with suppress(ValueError):
        parsed = dt.date.fromisoformat(day) if isinstance(day, str) else day
        # A datetime is a date to Python, but which local day it falls on depends on the zone.
        if isinstance(parsed, dt.date) and not isinstance(parsed, dt.datetime) and parsed.year in YEARS:
            return parsed
    raise InputError(f"{day!r} is not a day of the years {YEARS[0]} to {YEARS[-1]}. Give a date or 'YYYY-MM-DD'.")


def day_or_none(day: Day | None, today: dt.date) -> dt.date | None:
    return None if day is None else as_day(day, today)


def as_clock(clock: Clock) -> dt.time:
    with suppress(ValueError):
        parsed = dt.time.fromisoformat(clock.zfill(5) if ":" in clock else clock) if isinstance(clock, str) else clock
        if isinstance(parsed, dt.time) and not (parsed.tzinfo or parsed.second or parsed.microsecond):
            return parsed
    raise InputError(f"{clock!r} is not a time of day. Give 'HH:MM' with no time zone, such as '18:30'.")


def as_whole_number(option: str, number: int) -> int:
    if not isinstance(number, int):
        raise InputError(f"{option} is {number!r}. Give a whole number.")
    return number


def as_page(path: Address) -> Path:
    return _output(path, "page", (".html", ".htm"))


def as_table_file(path: Address) -> Path:
    return _output(path, "table", (".parquet", ".csv", ".json"))


def _output(path: Address, kind: str, suffixes: tuple[str, ...]) -> Path:
    file = Path(path).expanduser()
    if file.suffix.lower() not in suffixes or not file.parent.is_dir():
        raise InputError(
            f"Cannot write a {kind} to {file}. Name a {' or '.join(suffixes)} file in a folder that exists."
        )
    return file
