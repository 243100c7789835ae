"""The areas that can be forecast, each with its clock and its calendar."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

from egf_batch.grid.errors import UnknownNameError


@dataclass(frozen=True)
class Zone:
    name: str
    eic: str  # ENTSO-E's code for the area
    timezone: str
    country: str  # ISO 3166, for the holidays
    latitude: float  # a rough centre, for the height of the sun
    longitude: float
    main_types: tuple[str, ...] = ()  # the series without which its mix is not whole; empty where that is not known

    @property
    def tz(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def simulated(self) -> bool:
        """Simulated data lives in zones of its own, so it is labelled everywhere and cannot mix with real data."""
        return self.name.startswith("SIMULATED")


def _read_zones() -> dict[str, Zone]:
    _, *rows = csv.reader(Path(__file__).with_name("zones.csv").read_text().splitlines())
    return {
        name: Zone(name, eic, timezone, country, float(latitude), float(longitude), tuple(main_types.split()))
        for name, eic, timezone, country, latitude, longitude, main_types in rows
    }


def _bare(name: str) -> str:
    return re.sub(r"[-_/ ]", "", name).upper()


ZONES = _read_zones()
_BY_SPELLING = {_bare(spelling): zone for zone in ZONES.values() for spelling in (zone.name, zone.eic) if spelling}
_ENTSOE_SPELLINGS = {
    "DE50Hertz": "DE-50HZ",
    "DETenneTGER": "DE-TENNET",
    "DETransnetBW": "DE-TRANSNET",
    "IT-North": "IT-NORD",
    "IT-Centre-North": "IT-CNOR",
    "IT-Centre-South": "IT-CSUD",
    "IT-South": "IT-SUD",
    "IT-Calabria": "IT-CALA",
    "IT-Sardinia": "IT-SARD",
    "IT-Sicily": "IT-SICI",
}
_BY_SPELLING |= {_bare(spelling): ZONES[name] for spelling, name in _ENTSOE_SPELLINGS.items()}
_PRICED_IN = {
    **dict.fromkeys(("DE", "LU", "DE-50HZ", "DE-AMPRION", "DE-TENNET", "DE-TRANSNET"), "DE-LU"),
    **dict.fromkeys(("IE", "NIE"), "IE-SEM"),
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
    return ZONES[_PRICED_IN.get(zone.name, zone.name)]
