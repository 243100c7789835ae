"""Real quarter hours on the face of the local clock, which is how models see a day."""

from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from egf_batch.grid.days import DAY, SLOTS, STEP, day_start
from egf_batch.grid.zones import Zone

# The second pass through autumn's doubled hour is kept in four places after the day's 96 slots.
PLACES = SLOTS + 4


class Clock(NamedTuple):
    """Each field has one entry per real quarter hour."""

    time: pl.Series
    day: NDArray[np.int64]  # counted from the first
    slot: NDArray[np.int64]
    place: NDArray[np.int64]


def clock_of(zone: Zone, first: date, days: int) -> Clock:
    start, end = day_start(first, zone), day_start(first + DAY * days, zone)
    time = pl.datetime_range(start, end, STEP, closed="left", eager=True).alias("time")
    face = time.dt.convert_time_zone(zone.timezone).dt.replace_time_zone(None).to_numpy()
    steps = (face - np.datetime64(first)) // np.timedelta64(STEP)
    day, slot = np.divmod(steps, SLOTS)
    first_pass = np.diff(np.maximum.accumulate(steps), prepend=-1) > 0
    return Clock(time, day, slot, np.where(first_pass, slot, SLOTS + slot % 4))


def row_of_place(clock: Clock, days: int) -> NDArray[np.int64]:
    """[day, place]: the entry of the clock, or -1 where the day has no such quarter hour."""
    rows = np.full((days, PLACES), -1)
    rows[clock.day, clock.place] = np.arange(len(clock.time))
    return rows
