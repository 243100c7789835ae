"""The freshest weather forecast that was out at a moment."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from egf_batch.grid.quantities import WEATHER
from egf_batch.grid.weather import PERFECT, vintages, weather_column


class Vintages:
    def __init__(self, wide: pl.DataFrame, rows: NDArray[np.int64]) -> None:
        """`rows` [day, place] picks the rows of the wide table."""
        held = vintages(wide.columns)
        held = [PERFECT] if PERFECT in held else held

        def laid_out(vintage: str, name: str) -> NDArray[np.float64]:
            column = weather_column(vintage, name)
            return np.asarray(wide[column].to_numpy()[rows]) if column in wide.columns else np.full(rows.shape, np.nan)

        self._out_s = np.array([laid_out(vintage, "out") for vintage in held]).reshape(-1, *rows.shape)
        self._values = np.array([[laid_out(vintage, name) for name in WEATHER] for vintage in held], np.float32)

    def freshest(self, days: slice, now_s: int) -> NDArray[np.float32] | float:
        """[variable, day, place], NaN where no forecast was out."""
        if not len(self._out_s):
            return np.nan
        out_s, values = self._out_s[:, None, days], self._values[:, :, days]
        known_since_s = np.where((out_s <= now_s) & ~np.isnan(values), out_s, -np.inf)
        newest = np.take_along_axis(values, known_since_s.argmax(axis=0)[None], axis=0)[0]
        return np.where(np.isfinite(known_since_s).any(axis=0), newest, np.float32(np.nan))
