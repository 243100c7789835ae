"""A forecast's arrays as the long table that users read."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from egf_batch.forecasting.forecaster import Forecast
from egf_batch.grid.tables import FORECAST_SCHEMA, LEVEL_COLUMNS, LEVELS, MEDIAN
from egf_batch.history.clock import Clock, clock_of
from egf_batch.history.view import TODAY
from egf_batch.models.baselines import tso


def compact_rows(forecast: Forecast, models: tuple[str, ...], first: date) -> pl.DataFrame:
    """The rows of `models` from the day `first` on, in small types: a backtest holds millions of them."""
    return compact_rows_by_day({first: forecast}, models)


def compact_rows_by_day(forecasts: Mapping[date, Forecast], models: tuple[str, ...]) -> pl.DataFrame:
    """The same for many forecasts, each under its first day."""
    start, newest = min(forecasts), forecasts[max(forecasts)]
    clock = clock_of(newest.inputs.view.zone, start, (max(forecasts) - start).days + newest.inputs.leads)
    parts = [_columns(forecast, models, first, clock, start) for first, forecast in forecasts.items()]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    issued_at = pl.Series(
        [each.inputs.view.issued_at for each in forecasts.values()], dtype=FORECAST_SCHEMA["issued_at"]
    )
    return pl.DataFrame(
        {
            "model": pl.Series(models, dtype=pl.Enum(models)).gather(columns["model"]),
            "series": pl.Series(newest.names, dtype=pl.Enum(newest.names)).gather(columns["series"]),
            "issued_at": issued_at.gather(np.repeat(np.arange(len(parts)), [len(part["model"]) for part in parts])),
            "time": clock.time.gather(columns["time"]),
            **{name: columns[name] for name in ("lead_days", *LEVEL_COLUMNS)},
        },
        nan_to_null=True,
    )


def _columns(
    forecast: Forecast, models: tuple[str, ...], first: date, clock: Clock, start: date
) -> dict[str, NDArray[Any]]:
    """Model, series and time as positions in their lists. The clock begins on `start`."""
    tomorrow = (forecast.inputs.view.days[TODAY + 1] - start).days
    times = np.arange(*np.searchsorted(clock.day, [(first - start).days, tomorrow + forecast.inputs.leads]))
    lead, slot, place = clock.day[times] - tomorrow, clock.slot[times], clock.place[times]
    levels = np.full((len(models), len(forecast.names), len(slot), len(LEVELS)), np.nan, np.float32)
    for row, model in enumerate(models):
        if model == "tso":
            operators = tso(forecast.inputs)[:, lead, place]
            levels[row, : len(operators), :, MEDIAN] = operators
        elif model in forecast.quantiles:
            levels[row] = forecast.quantiles[model][:, lead, slot]
    there = ~np.isnan(levels[..., MEDIAN])
    model_of, name_of, row_of = np.nonzero(there)
    return {
        "model": model_of,
        "series": name_of,
        "time": times[row_of],
        "lead_days": (lead[row_of] + 1).astype(np.int8),
        **dict(zip(LEVEL_COLUMNS, levels[there].T, strict=True)),
    }


def forecast_table(rows: pl.LazyFrame, zone_name: str, units: Mapping[str, str], in_sample: bool) -> pl.LazyFrame:
    """Compact rows in the published schema. A series that is not in `units` is in MW."""
    return (
        rows.with_columns(
            pl.col(LEVEL_COLUMNS).cast(pl.Float64).round(2),
            zone=pl.lit(zone_name),
            unit=pl.col("series").cast(pl.String).replace_strict(units, default="MW"),
            in_sample=pl.lit(in_sample),
        )
        .select(FORECAST_SCHEMA.names())
        .cast(FORECAST_SCHEMA)
    )
