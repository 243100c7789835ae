"""A forecast's arrays as the long table that users read."""

from collections.abc import Mapping
from datetime import date

import numpy as np
import polars as pl

from egf_batch.forecasting.forecaster import Forecast
from egf_batch.grid.days import DAY
from egf_batch.grid.tables import FORECAST_SCHEMA, LEVEL_COLUMNS, LEVELS, MEDIAN
from egf_batch.history.clock import clock_of
from egf_batch.history.view import TODAY
from egf_batch.models.baselines import tso


def compact_rows(forecast: Forecast, models: tuple[str, ...], first: date) -> pl.DataFrame:
    """The rows of `models` from the day `first` on, in small types: a backtest holds millions of them."""
    view = forecast.inputs.view
    skipped = (first - view.days[TODAY] - DAY).days
    clock = clock_of(view.zone, first, forecast.inputs.leads - skipped)
    lead, slot, place = clock.day + skipped, clock.slot, clock.place
    levels = np.full((len(models), len(forecast.names), len(slot), len(LEVELS)), np.nan, np.float32)
    for row, model in enumerate(models):
        if model == "tso":
            operators = tso(forecast.inputs)[:, lead, place]
            levels[row, : len(operators), :, MEDIAN] = operators
        elif model in forecast.quantiles:
            levels[row] = forecast.quantiles[model][:, lead, slot]
    model_of, name_of, row_of = np.nonzero(~np.isnan(levels[..., MEDIAN]))
    return pl.DataFrame(
        {
            "model": pl.Series(models, dtype=pl.Enum(models)).gather(model_of),
            "series": pl.Series(forecast.names, dtype=pl.Enum(forecast.names)).gather(name_of),
            "issued_at": pl.repeat(view.issued_at, len(row_of), dtype=FORECAST_SCHEMA["issued_at"], eager=True),
            "time": clock.time.gather(row_of),
            "lead_days": (lead[row_of] + 1).astype(np.int8),
            **dict(zip(LEVEL_COLUMNS, levels[model_of, name_of, row_of].T, strict=True)),
        },
        nan_to_null=True,
    )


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
