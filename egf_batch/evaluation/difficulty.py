"""How hard a data set is, so that results on different zones and years can be compared.

After Klemenjak et al. (2020), "Towards Comparability in Non-Intrusive Load Monitoring", arXiv:2001.07708.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from egf_batch.grid.arrays import Flags, Floats
from egf_batch.grid.quantities import DRIVERS, GENERATION, SERIES
from egf_batch.grid.zones import Zone

STATES = 3  # low, middle and high
MEDIAN_HOURS = 3  # so a swing of one hour is no event


@dataclass(frozen=True)
class ShareTested:
    """The part of a history that a backtest was scored on, from 0 to 1."""

    test_set_ratio: float
    event_ratio: float | None  # None if the history has no event


def present(table: pl.DataFrame, names: Collection[str]) -> list[str]:
    return [name for name in names if name in table.columns and table[name].count()]


def noise_to_aggregate(table: pl.DataFrame) -> float | None:
    """The sum of |load - generation| over the sum of load, where load and every type of generation are known.

    In a grid, this "noise" is trade, pumping, losses, and plants that nobody reports.
    """
    types = present(table, GENERATION)
    if not types or not present(table, ["load"]):
        return None
    known = table.select("load", generation=pl.sum_horizontal(types, ignore_nulls=False)).drop_nulls()
    load = float(known["load"].sum())
    return float((known["load"] - known["generation"]).abs().sum()) / load if load > 0 else None


def state_borders(values: Floats, states: int = STATES) -> Floats:
    """The borders between the clusters of k-means in one dimension, from centres spread over the usual range."""
    ordered = np.sort(values)
    sums = np.concatenate([[0], ordered.cumsum()])
    low, high = np.quantile(ordered, [0.01, 0.99])
    centres = np.linspace(low, high, states)
    for _ in range(200):
        borders: Floats = (centres[1:] + centres[:-1]) / 2
        cuts = np.concatenate([[0], np.searchsorted(ordered, borders), [len(ordered)]])
        centres, before = np.where(np.diff(cuts), np.diff(sums[cuts]) / np.maximum(np.diff(cuts), 1), centres), centres
        if np.array_equal(centres, before):
            break
    return borders


def events(hourly: pl.Series) -> Flags:
    """[hour]: whether the series, after a median filter, is in another state than an hour before. A hole is none."""
    smooth = hourly.rolling_median(MEDIAN_HOURS, center=True).to_numpy()
    known: Flags = ~np.isnan(smooth)
    if not known.any():
        return known
    state = np.searchsorted(state_borders(smooth[known]), smooth)
    return np.concatenate([[False], (state[1:] != state[:-1]) & known[1:] & known[:-1]])


def hourly_series(table: pl.DataFrame) -> pl.DataFrame:
    """Events are counted on hourly means, or a zone that reports quarter hours would seem the livelier for it."""
    return table.group_by_dynamic("time", every="1h").agg(pl.col(present(table, SERIES)).mean())


def series_profile(table: pl.DataFrame) -> pl.DataFrame:
    """For each series and driver of a wide table with a row per quarter hour: its size, its holes and its events."""
    hourly, rows = hourly_series(table), []
    for name in present(table, (*SERIES, *DRIVERS)):
        runs = table[name].is_null().rle().struct.unnest()
        gaps = runs.filter("value")["len"].to_numpy()
        count = int(events(hourly[name]).sum()) if name in SERIES else None
        rows.append(
            {
                "series": name,
                "unit": "EUR/MWh" if name == "price" else "MW",
                "mean": table[name].mean(),
                "coverage_%": 100 * table[name].count() / len(table),
                "gaps": len(gaps),
                "longest_gap_hours": gaps.max(initial=0) / 4,
                "events": count,
                "events_per_day": None if count is None else 24 * count / hourly[name].count(),
            }
        )
    return pl.DataFrame(rows)


def share_tested(hourly: pl.DataFrame, zone: Zone, days: Collection[date]) -> ShareTested:
    """These local days against the `hourly_series` of a whole history: by measured time, and by all events."""
    names = hourly.columns[1:]
    tested = hourly["time"].dt.convert_time_zone(zone.timezone).dt.date().is_in(list(days)).to_numpy()
    measured = hourly.select(pl.any_horizontal(pl.col(names).is_not_null())).to_series().to_numpy()
    counts = np.sum([events(hourly[name]) for name in names], axis=0)
    return ShareTested(
        float(tested[measured].mean()), float(counts[tested].sum() / counts.sum()) if counts.any() else None
    )
