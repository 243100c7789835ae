"""What forecasts are scored against."""

import numpy as np
import polars as pl

from egf_batch.grid.series import SERIES
from egf_batch.history.view import PAST_DAYS, Floats
from egf_batch.signals.derived import MixSignals
from egf_batch.signals.merit_order import RANGE_DAYS


def actuals(history: pl.DataFrame, signals: MixSignals) -> pl.DataFrame:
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
    mix_mw = columns({name: pl.when(seen[name]).then(name).otherwise(0) for name in names})
    floors = columns({name: pl.col(name).rolling_min(96 * RANGE_DAYS, min_samples=1) for name in names})
    ceilings = columns({name: pl.col(name).rolling_max(96 * RANGE_DAYS, min_samples=1) for name in names})
    derived = signals.clip(signals.of_measurements(mix_mw, np.isin(SERIES, names), extra, (floors, ceilings)))
    return history.select("time", *names).with_columns(
        pl.Series(name, values, pl.Float64, nan_to_null=True)
        for name, values in zip(signals.names, derived, strict=True)
    )
