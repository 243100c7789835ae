"""What a trainer gets: the history before `until`, and which days are for what."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from egf_batch.grid.days import DAY, day_start, days_from, local_day
from egf_batch.grid.errors import InputError
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.weather import PERFECT, vintages
from egf_batch.grid.zones import Zone
from egf_batch.history.view import MAX_LEAD_DAYS, Timeline

MIN_DAYS = 49
MAX_DAYS = 6 * 366  # older years teach little about today's grid, and leaving them out bounds the time
_WARM_UP_DAYS = 14  # the first views are too thin to learn from
_HELD_OUT_DAYS = 35
_STOPPING_DAYS = 21


@dataclass(frozen=True)
class Job:
    """Delivery days from `first` on are fitted, from `stopping_from` on they say when to stop, and from `unseen_from`
    to `until` they are held out: for calibration in the weeks after, and to judge the version."""

    timeline: Timeline
    first: date
    stopping_from: date
    unseen_from: date
    until: date
    seed: int = 0
    search: bool = False
    effort: float = 1.0  # scales the epochs
    perfect_weather: bool = False  # its weather is how it turned out, not a forecast

    @property
    def issue_days(self) -> list[date]:
        """The days of issue whose next day may be fitted or stopped on."""
        return days_from(self.first - DAY, (self.unseen_from - self.first).days)


def plan_job(table: pl.DataFrame, zone: Zone, until: date, *, seed: int, search: bool, effort: float) -> Job:
    """Cut a wide table at `until`, or at the end of its last whole day if that is earlier, and divide the rest."""
    series = [name for name in SERIES if name in table.columns]
    table = table.filter(pl.col("time") < day_start(until, zone))
    times = table.filter(pl.any_horizontal(pl.lit(False), *(pl.col(name).is_not_null() for name in series)))["time"]
    days = len(times) // 96
    if days < MIN_DAYS:
        raise InputError(
            f"The history of {zone.name} is too short: it has {days} days of measurements before {until}, and training "
            f"needs {MIN_DAYS}. Run `egf-batch fetch --from DATE` or `egf-batch import FILE` for more."
        )
    until = local_day(times.dt.offset_by("15m")[-1], zone)
    first = max(local_day(times[0], zone) + DAY * _WARM_UP_DAYS, until - DAY * MAX_DAYS)
    usable = (until - first).days
    unseen_from = until - DAY * min(_HELD_OUT_DAYS, usable // 4)
    stopping_from = unseen_from - DAY * min(_STOPPING_DAYS, usable // 6)
    known = table.filter(pl.col("time") < day_start(until, zone))
    timeline = Timeline(known, zone, first - DAY, until + DAY * MAX_LEAD_DAYS)
    if not np.isfinite(timeline.outcome(stopping_from, (unseen_from - stopping_from).days)).any():
        raise InputError(
            f"The history of {zone.name} has no measurement from {stopping_from} to {unseen_from}, the days on which "
            f"training checks itself. Run `egf-batch fetch --from {stopping_from}`, or choose another --until."
        )
    perfect_weather = PERFECT in vintages(table.columns)
    return Job(timeline, first, stopping_from, unseen_from, until, seed, search, effort, perfect_weather)
