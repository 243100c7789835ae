"""SMARD's chart data: its numbers for series and regions, and its JSON."""

import json
from datetime import timedelta
from typing import Any

import polars as pl

from egf_batch.grid.quantities import consumption_of
from egf_batch.grid.tables import TIME, on_quarter_hours
from egf_batch.sources.base import FormatError, check_years
from egf_batch.sources.catalogue import SOURCES

TIMEZONE = "Europe/Berlin"
_SPELLINGS = {"DE-50HZ": "50Hertz", "DE-AMPRION": "Amprion", "DE-TENNET": "TenneT", "DE-TRANSNET": "TransnetBW"}
REGIONS = {zone: _SPELLINGS.get(zone, zone) for zone in SOURCES["smard"].zones or ()}
FILTERS = {
    "load": 410,
    "lignite": 1223,
    "nuclear": 1224,
    "wind_offshore": 1225,
    "hydropower": 1226,
    "other_fossil": 1227,
    "other_renewable": 1228,
    "biomass": 4066,
    "wind_onshore": 4067,
    "solar": 4068,
    "hard_coal": 4069,
    "pumped_storage": 4070,
    "gas": 4071,
    consumption_of("pumped_storage"): 4387,
    "tso_load": 411,
    "tso_wind_onshore": 123,
    "tso_wind_offshore": 3791,
    "tso_solar": 125,
}
PRICE_FILTERS = {"DE-LU": 4169, "AT": 4170, "FR": 254, "NL": 256, "CH": 259}
RESOLUTIONS = {"quarterhour": timedelta(minutes=15), "hour": timedelta(hours=1)}


def zone_name(region: str) -> str:
    """Our name for one of SMARD's regions, in any letter case."""
    return next((zone for zone, known in REGIONS.items() if known.lower() == region.lower()), region)


def _member(data: bytes, name: str) -> list[Any]:
    try:
        member = json.loads(data)[name]
    except (ValueError, KeyError, TypeError, RecursionError):
        member = None
    if not isinstance(member, list):
        raise FormatError(f"it is cut off, or not SMARD's JSON with the list {name!r}. Download it again.")
    return member


def read_weeks(data: bytes) -> set[int]:
    """The starts of the weeks that an index lists, in epoch milliseconds."""
    return {stamp for stamp in _member(data, "timestamps") if isinstance(stamp, int)}


def read_series(data: bytes, column: str, resolution: timedelta) -> pl.DataFrame:
    """One file's values as mean MW, or as they are for a price. SMARD gives MWh per interval."""
    pairs = _member(data, "series")
    try:
        stamps = pl.Series("time", [stamp for stamp, _ in pairs], pl.Int64)
        values = pl.Series(column, [None if value is None else float(value) for _, value in pairs], pl.Float64)
    except (TypeError, ValueError, OverflowError):
        raise FormatError("its series is not a list of [time, value] pairs. Download it again.") from None
    step_ms = resolution // timedelta(milliseconds=1)
    spacing_fits = len(stamps) < 2 or stamps.sort().diff().min() == step_ms
    if stamps.has_nulls() or (stamps % step_ms != 0).any() or not spacing_fits or values.is_infinite().any():
        minutes = resolution // timedelta(minutes=1)
        raise FormatError(f"it does not hold one number every {minutes} minutes. Download it again under its own name.")
    times = (stamps.clip(0, 2**43) * 1000).cast(TIME)
    check_years(times)
    mean = values if column == "price" else values * (timedelta(hours=1) / resolution)
    return on_quarter_hours(pl.DataFrame([times, mean]), resolution)
