"""`profile`: how hard the history is to forecast, and how whole it is."""

from dataclasses import dataclass
from datetime import date

import polars as pl

from egf_batch.evaluation.difficulty import noise_to_aggregate, present, series_profile
from egf_batch.forecasting.issuing import FILL_HISTORY
from egf_batch.grid.days import SLOTS, local_day
from egf_batch.grid.errors import InputError
from egf_batch.grid.quantities import SERIES
from egf_batch.pipelines.export import load_history
from egf_batch.settings import Settings


@dataclass(frozen=True)
class Profile:
    first: date  # the local days of the first and the last measurement
    last: date
    days: float
    noise_to_aggregate_ratio: float | None  # None without load or without generation
    series: pl.DataFrame  # as `series_profile` gives it


def profile(settings: Settings, first: date | None = None, last: date | None = None) -> Profile:
    """Of the local days `first` to `last` (default: all), as far as they have measurements."""
    table, zone = load_history(settings, first, last, traced=False), settings.zone
    series = present(table, SERIES)
    if not series:
        raise InputError(f"The history of {zone.name} has no measurement of load or generation then. {FILL_HISTORY}.")
    # Drivers reach into tomorrow, which is no gap in the measurements.
    measured = table.filter(pl.any_horizontal(pl.col(series).is_not_null()))["time"]
    table = table.filter(pl.col("time").is_between(measured[0], measured[-1]))
    days = local_day(measured[0], zone), local_day(measured[-1], zone)
    return Profile(*days, len(table) / SLOTS, noise_to_aggregate(table), series_profile(table))
