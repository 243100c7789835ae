"""Local days on the one grid of UTC quarter hours."""

from datetime import UTC, date, datetime, time, timedelta

from egf_batch.grid.errors import InputError
from egf_batch.grid.zones import Zone

STEP = timedelta(minutes=15)
DAY = timedelta(days=1)
SLOTS = 96  # quarter hours on a clock face; a real local day has 92, 96 or 100
DAY_WORDS = {"yesterday": -1, "today": 0, "tomorrow": 1}  # days after today
YEARS = range(1950, 2200)  # of any day that a user names


def at_local(day: date, clock: time, zone: Zone) -> datetime:
    """The UTC moment of a local clock time. A doubled time is its first occurrence; a skipped one, an hour later."""
    return datetime.combine(day, clock, zone.tz).astimezone(UTC)


def day_start(day: date, zone: Zone) -> datetime:
    return at_local(day, time(0), zone)


def local_day(moment: datetime, zone: Zone) -> date:
    if moment.tzinfo is None:
        raise ValueError(f"{moment} has no time zone")
    return moment.astimezone(zone.tz).date()


def days_from(first: date, count: int) -> list[date]:
    return [first + DAY * offset for offset in range(count)]


def check_period(first: date | None, last: date | None) -> None:
    if first and last and first > last:
        raise InputError(f"The first day, {first}, is after the last, {last}. Swap them.")


def utc_now() -> datetime:
    return datetime.now(UTC)


def stamp(moment: datetime) -> str:
    """A time as text of fixed length, which sorts as the times do."""
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
