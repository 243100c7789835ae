"""What forecasts are scored against."""

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from egf_batch.grid.arrays import Floats
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.zones import Zone
from egf_batch.history.mix import essential_series
from egf_batch.history.view import PAST_DAYS
from egf_batch.signals.derived import MixSignals
from egf_batch.signals.fleet import Fleet
from egf_batch.signals.merit_order import RANGE_DAYS
from egf_batch.signals.unclassified import FITTED_DAYS, burning_mw


def actuals(history: pl.DataFrame, zone: Zone, signals: MixSignals) -> pl.DataFrame:
    """A wide table of the measured series and those that follow from them. `history` has every quarter hour."""
    names = [name for name in SERIES if name in history.columns and history[name].count()]
    absent = pl.lit(None, pl.Float32)

    def columns(make: dict[str, pl.Expr]) -> Floats:
        return (
            history.select("time", *(make.get(name, absent).cast(pl.Float32).alias(name) for name in SERIES))
            .drop("time")
            .to_numpy()
            .T
        )

    def extra(name: str) -> Floats:
        return history.select("time", name=pl.col(name).cast(pl.Float32) if name in history.columns else absent)[
            "name"
        ].to_numpy()

    # As in a view, a series belongs to the mix while the last weeks have had it: a new type leaves earlier sums whole.
    seen = {name: pl.col(name).forward_fill(96 * PAST_DAYS).backward_fill(96).is_not_null() for name in names}
    mix_mw = columns({name: pl.when(seen[name]).then(name).otherwise(0).clip(0) for name in names})
    floors = columns({name: pl.col(name).rolling_min(96 * RANGE_DAYS, min_samples=1) for name in names})
    ceilings = columns({name: pl.col(name).rolling_max(96 * RANGE_DAYS, min_samples=1) for name in names})
    day = pl.col("time").dt.convert_time_zone(zone.timezone).dt.date()
    essential = history.select(day=day).join(essential_series(history, zone), on="day", maintain_order="left")
    unseen = columns({name: ~seen[name] for name in names}) != 0
    gone = essential.select(SERIES).to_numpy().T & unseen
    burning = _burning_mw(np.where(unseen, np.nan, mix_mw), zone)
    fleet = Fleet(np.isin(SERIES, names), gone, floors, ceilings, burning)
    derived = signals.clip(signals.of_measurements(mix_mw, extra, fleet))
    return history.select("time", *names).with_columns(
        pl.Series(name, values, pl.Float64, nan_to_null=True)
        for name, values in zip(signals.names, derived, strict=True)
    )


def _burning_mw(mix_mw: Floats, zone: Zone) -> Floats:
    """[quarter hour], each day's from the weeks up to its end."""
    rows = [SERIES.index(name) for name in ("other_fossil", "solar", "wind_onshore")]
    hours, count = 24 * FITTED_DAYS, mix_mw.shape[1]
    padded = np.pad(mix_mw[rows, ::4], [(0, 0), (hours - 24, 24)], constant_values=np.nan)
    other_mw, solar_mw, wind_mw = sliding_window_view(padded, hours, axis=1)[:, ::24]
    return np.repeat(burning_mw(other_mw, solar_mw, wind_mw, zone), 96)[:count]
