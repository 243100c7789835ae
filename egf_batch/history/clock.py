"""Real quarter hours on the face of the local clock, which is how models see a day."""

from datetime import date

import numpy as np
import polars as pl
from numpy.typing import NDArray

from egf_batch.grid.days import DAY, SLOTS, STEP, day_start
from egf_batch.grid.zones import Zone

# The second pass through autumn's doubled hour is kept in four places after the day's 96 slots.
PLACES = SLOTS + 4


def clock_table(zone: Zone, first: date, days: int) -> pl.DataFrame:
    """One row per real quarter hour: `time`, `date` (local), `day` (from `first`), `slot` (0-95) and `place`."""
    start, end = day_start(first, zone), day_start(first + DAY * days, zone)
    local = pl.col("time").dt.convert_time_zone(zone.timezone)
    first_pass = pl.struct("day", "slot").is_first_distinct()
    return (
        pl.datetime_range(start, end, STEP, closed="left", eager=True)
        .to_frame("time")
        .with_columns(date=local.dt.date(), slot=local.dt.hour().cast(pl.Int64) * 4 + local.dt.minute() // 15)
        .with_columns(day=(pl.col("date") - first).dt.total_days())
        .with_columns(place=pl.when(first_pass).then("slot").otherwise(SLOTS + pl.col("slot") % 4))
    )


def row_of_place(clock: pl.DataFrame, days: int) -> NDArray[np.int64]:
    """[day, place]: the row of the clock table, or -1 where the day has no such quarter hour."""
    rows = np.full((days, PLACES), -1)
    rows[clock["day"].to_numpy(), clock["place"].to_numpy()] = np.arange(len(clock))
    return rows
