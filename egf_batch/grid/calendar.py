"""Day types and holidays."""

from collections import Counter
from datetime import date
from enum import IntEnum
from functools import cache, lru_cache

import holidays

from egf_batch.grid.zones import Zone, country_facts


class DayType(IntEnum):
    WEEKDAY = 0
    SATURDAY = 1
    SUNDAY = 2  # and national holidays


@cache
def _holidays(country: str, year: int, region: str | None = None) -> frozenset[date]:
    return frozenset(holidays.country_holidays(country, subdiv=region, years=year))


@cache
def _regional_shares(country: str, year: int) -> Counter[date]:
    regions = country_facts(country).regions
    shares: Counter[date] = Counter()
    for region, people in regions.items():
        shares.update(dict.fromkeys(_holidays(country, year, region), people / sum(regions.values())))
    return shares


@lru_cache(maxsize=4096)
def day_type(day: date, zone: Zone) -> DayType:
    if day.weekday() == 6:
        return DayType.SUNDAY
    if (day.month, day.day) in {(12, 24), (12, 31)}:
        return DayType.SATURDAY
    if day in _holidays(zone.country, day.year):
        return DayType.SUNDAY
    return DayType.SATURDAY if day.weekday() == 5 else DayType.WEEKDAY


def holiday_share(day: date, zone: Zone) -> float:
    """The share of the zone's people for whom this day is a public holiday."""
    return 1.0 if day in _holidays(zone.country, day.year) else _regional_shares(zone.country, day.year)[day]
