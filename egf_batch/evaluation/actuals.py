"""What forecasts are scored against."""

import numpy as np
import polars as pl

from egf_batch.grid.series import SERIES
from egf_batch.history.view import Floats
from egf_batch.signals.derived import MixSignals


def actuals(history: pl.DataFrame, signals: MixSignals) -> pl.DataFrame:
    """A wide table of the measured series and those that follow from them, as the history has them now."""

    def column(name: str) -> Floats:
        return (
            history[name].cast(pl.Float32).to_numpy()
            if name in history.columns
            else np.full(len(history), np.nan, np.float32)
        )

    mix_mw = np.stack([column(name) for name in SERIES])
    reported = np.asarray(np.isfinite(mix_mw).any(axis=1))
    derived = signals.of_measurements(mix_mw, reported, column)
    return history.select("time", *(name for name, there in zip(SERIES, reported, strict=True) if there)).with_columns(
        pl.Series(name, values, pl.Float64, nan_to_null=True)
        for name, values in zip(signals.names, derived, strict=True)
    )
