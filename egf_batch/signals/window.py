"""The cleanest stretch of time."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

from egf_batch.grid.days import STEP


@dataclass(frozen=True)
class Window:
    start: datetime
    end: datetime
    g_per_kwh: float
    average_g_per_kwh: float  # of all the stretches to choose from, as when running at a time picked blindly

    @property
    def saving_g_per_kwh(self) -> float:
        return self.average_g_per_kwh - self.g_per_kwh

    @property
    def saving_percent(self) -> float:
        return 100 * self.saving_g_per_kwh / self.average_g_per_kwh if self.average_g_per_kwh else 0.0


def stretches(intensity: pl.DataFrame, quarter_hours: int) -> pl.DataFrame:
    """From `time` and `value`: the start and the mean of each unbroken stretch of that length."""
    start = pl.col("time").shift(quarter_hours - 1)
    return (
        intensity.sort("time")
        .select(pl.col("value").rolling_mean(quarter_hours), start=start, span=pl.col("time") - start)
        .filter(pl.col("span") == STEP * (quarter_hours - 1))
        .drop_nulls()
        .drop("span")
    )


def cleanest_window(intensity: pl.DataFrame, quarter_hours: int) -> Window | None:
    """The earliest of the cleanest stretches, or None if none of that length fits."""
    choices = stretches(intensity, quarter_hours).with_columns(pl.col("value").round(2), average=pl.col("value").mean())
    if choices.is_empty():
        return None
    value, start, average = choices.sort("value", "start").row(0)
    return Window(start, start + STEP * quarter_hours, value, round(average, 2))
