"""The areas that can be forecast. A zone is a line of zones.csv, and its country a table of countries.toml."""

import csv
import re
import tomllib
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from egf_batch.grid.errors import UnknownNameError


@dataclass(frozen=True)
class CountryFacts:
    """countries.toml explains each."""

    g_per_kwh: dict[str, float] = field(default_factory=dict)
    g_per_kwh_from: dict[str, dict[str, float]] = field(default_factory=dict)
    closures: dict[str, date] = field(default_factory=dict)
    regions: dict[str, float] = field(default_factory=dict)
    other_is_weather: bool = False


@cache
def country_facts(country: str) -> CountryFacts:
    """By its ISO code, or `default`."""
    return CountryFacts(**tomllib.loads(Path(__file__).with_name("countries.toml").read_text()).get(country, {}))


@dataclass(frozen=True)
class Zone:
    name: str
    eic: str  # ENTSO-E's code for the area
    timezone: str
    country: str  # ISO 3166
    latitude: float  # a rough centre, for the height of the sun
    longitude: float
    main_types: tuple[str, ...]  # the series without which its mix is not whole; empty where that is not known
    priced_in: str  # the bidding zone of an area that has no auction of its own
    entsoe_label: str  # where ENTSO-E's tables spell it otherwise

    def __hash__(self) -> int:
        return hash(self.name)  # it is in the key of every cache of days

    @property
    def facts(self) -> CountryFacts:
        return country_facts(self.country)

    @property
    def tz(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def simulated(self) -> bool:
        """Simulated data lives in zones of its own, so it is labelled everywhere and cannot mix with real data."""
        return self.name.startswith("SIMULATED")


def _read_zones() -> dict[str, Zone]:
    zones = {}
    for row in csv.DictReader(Path(__file__).with_name("zones.csv").read_text().splitlines()):
        place = {name: float(row[name]) for name in ("latitude", "longitude")}
        fields: dict[str, Any] = row | place | {"main_types": tuple(row["main_types"].split())}
        zones[row["name"]] = Zone(**fields)
    return zones


def _bare(name: str) -> str:
    return re.sub(r"[-_/ ]", "", name).upper()


ZONES = _read_zones()
_BY_SPELLING = {
    _bare(spelling): zone
    for zone in ZONES.values()
    for spelling in (zone.name, zone.eic, zone.entsoe_label)
    if spelling
}


def find_zone(name: str) -> Zone:
    """The zone with this name or EIC code, in any letter case and with any separator."""
    if _bare(name) not in _BY_SPELLING:
        raise UnknownNameError("zone", name, ZONES)
    return _BY_SPELLING[_bare(name)]


def zone_in(label: str) -> Zone | None:
    """The zone of an EIC code or of one of ENTSO-E's labels, such as `BZN|DE-LU` or `Switzerland (CH)`."""
    name = label.rpartition("|")[2]
    spellings = [_bare(spelling) for spelling in (re.sub(r"[()]", "", name), *re.findall(r" \((.*)\)", name))]
    return next((_BY_SPELLING[spelling] for spelling in spellings if spelling in _BY_SPELLING), None)


def bidding_zone(zone: Zone) -> Zone:
    """The zone whose day-ahead price holds here: countries and control areas have no auction of their own."""
    return ZONES[zone.priced_in or zone.name]
