"""Small made-up tables for tests of the history and its sources."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from egf_batch.grid.zones import find_zone

DE_LU = find_zone("DE-LU")
QUARTER = timedelta(minutes=15)
LEVELS_MW = {
    "load": 55_000, "lignite": 9_000, "hard_coal": 4_000, "gas": 6_000, "other_fossil": 1_200, "biomass": 4_400,
    "other_renewable": 150, "hydro": 2_800, "solar": 6_000, "wind_onshore": 12_000, "wind_offshore": 3_000,
    "tso_load": 54_000, "tso_solar": 6_000, "tso_wind_onshore": 12_000, "tso_wind_offshore": 3_000, "price": 90,
}  # fmt: skip


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def rows(start, step=QUARTER, **columns):
    """A table from a first UTC time and one list of values per column."""
    count = len(next(iter(columns.values())))
    times = [utc(start) + step * row for row in range(count)]
    return pl.DataFrame({"time": times, **{name: pl.Series(v, dtype=pl.Float64) for name, v in columns.items()}})


def lively(start, days, seed=0, **levels_mw):
    """Series with a daily swing and a little noise, in quarters of a megawatt, which survive any unit exactly."""
    rng, hours = np.random.default_rng(seed), np.arange(days * 96) / 4
    columns = {
        name: np.round(4 * level * (1 + 0.2 * np.sin(hours / 24 * 2 * np.pi + at) + rng.normal(0, 0.004, len(hours))))
        / 4
        for at, (name, level) in enumerate((levels_mw or LEVELS_MW).items())
    }
    return rows(start, **columns)


def values(table, column):
    """A column's values by UTC time, written like 06-15 10:00."""
    return {f"{time:%m-%d %H:%M}": value for time, value in table.select("time", column).drop_nulls().rows()}
