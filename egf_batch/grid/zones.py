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

    @property
    def tz(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def simulated(self) -> bool:
        """Simulated data lives in zones of its own, so it is labelled everywhere and cannot mix with real data."""
        return self.name.startswith("SIMULATED")


def _read_zones() -> dict[str, Zone]:
    _, *rows = csv.reader(Path(__file__).with_name("zones.csv").read_text().splitlines())
    return {name: Zone(name, eic, tz, country, float(lat), float(lon)) for name, eic, tz, country, lat, lon in rows}


def _bare(name: str) -> str:
    return re.sub(r"[-_/ ]", "", name).upper()


ZONES = _read_zones()
_BY_SPELLING = {_bare(spelling): zone for zone in ZONES.values() for spelling in (zone.name, zone.eic) if spelling}


def find_zone(name: str) -> Zone:
    """The zone with this name or EIC code, in any letter case and with any separator."""
    if _bare(name) not in _BY_SPELLING:
        raise UnknownNameError("zone", name, ZONES)
    return _BY_SPELLING[_bare(name)]
