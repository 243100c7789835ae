"""Numbers, times and names as a reader wants them."""

import math
from collections.abc import Iterable
from datetime import date, datetime

from egf_batch.grid.zones import Zone

_NAMES = {
    "co2_intensity": "CO₂ intensity",
    "co2_intensity_consumed": "CO₂ intensity of consumption",
    "wind_onshore": "Onshore wind",
    "wind_offshore": "Offshore wind",
    "tso_load": "Load forecast",
    "tso_solar": "Solar forecast",
    "tso_wind_onshore": "Onshore wind forecast",
    "tso_wind_offshore": "Offshore wind forecast",
    "price": "Day-ahead price",
}
UNKNOWN = "\N{EN DASH}"
_TIE = "\N{NO-BREAK SPACE}"


def name_of(series: str) -> str:
    return _NAMES.get(series) or series.replace("_", " ").capitalize()


def digits_for(size: float) -> int:
    """The decimals that show three figures of a number this large."""
    return min(max(2 - math.floor(math.log10(abs(size))), 0), 5) if size and math.isfinite(size) else 0


def number(value: float | None, digits: int = 0, *, signed: bool = False) -> str:
    if value is None or not math.isfinite(value):
        return UNKNOWN
    sign = "+" if signed and round(value, digits) else ""
    return f"{value:{sign}z,.{digits}f}".replace("-", "\N{MINUS SIGN}")


def amount(value: float | None, unit: str, digits: int = 0) -> str:
    """A number that no line break parts from its unit."""
    text = number(value, digits)
    return text if text == UNKNOWN else f"{text}{_TIE}{unit}"


def chance(probability: float | None) -> str:
    """No forecast is certain, so none reads 0 % or 100 %."""
    if probability is None:
        return UNKNOWN
    percent = 100 * probability
    return ("<" if percent < 1 else ">" if percent > 99 else "") + amount(min(max(percent, 1), 99), "%")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def long_day(day: date) -> str:
    return f"{day:%A} {day.day} {day:%B %Y}"


def short_day(day: date) -> str:
    return f"{day:%a}{_TIE}{day.day}{_TIE}{day:%b}"


def dated(day: date) -> str:
    return f"{day.day}{_TIE}{day:%b}{_TIE}{day.year}"


def period(first: date, last: date) -> str:
    return dated(first) if first == last else f"{dated(first)} to {dated(last)}"


def local(moment: datetime | str, zone: Zone) -> datetime:
    """From a time, or from a manifest's text of one."""
    return (datetime.fromisoformat(moment) if isinstance(moment, str) else moment).astimezone(zone.tz)


def when(moment: datetime | str, zone: Zone) -> str:
    there = local(moment, zone)
    return f"{dated(there)}, {there:%H:%M}{_TIE}{there:%Z}"


def hours(start: datetime | str, end: datetime | str, zone: Zone, *, named: bool = True) -> str:
    """A stretch of one day. Across a change of the clocks, each end names its own time."""
    first, last = local(start, zone), local(end, zone)
    closing = f"{last:%H:%M}".replace("00:00", "24:00")
    if first.utcoffset() != last.utcoffset():
        return f"{first:%H:%M}{_TIE}{first:%Z}\N{EN DASH}{closing}{_TIE}{last:%Z}"
    return f"{first:%H:%M}\N{EN DASH}{closing}" + (f"{_TIE}{last:%Z}" if named else "")
