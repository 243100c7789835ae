"""`window`: when to run a flexible load."""

from dataclasses import dataclass
from datetime import date, datetime, time

import polars as pl

from egf_batch.grid.days import DAY, STEP, at_local, day_start, days_from
from egf_batch.grid.errors import InputError
from egf_batch.grid.tables import FORECAST_SCHEMA
from egf_batch.history.view import MAX_LEAD_DAYS
from egf_batch.publishing.runs import best_runs
from egf_batch.settings import Settings
from egf_batch.signals.window import Window, cleanest_window
from egf_batch.store.base import side_by_side

_MAX_HOURS = 24 * MAX_LEAD_DAYS


@dataclass(frozen=True)
class Advice:
    window: Window
    issued_at: datetime  # of the oldest forecast inside the window
    in_sample: bool
    searched: tuple[datetime, datetime]


def window(
    settings: Settings, hours: float, day: date | None = None, between: tuple[time, time] | None = None
) -> Advice:
    """The cleanest stretch of a local day or of all the time ahead. `between` may run past midnight."""
    zone, now = settings.zone, settings.now()
    if not (0 < hours <= _MAX_HOURS and float(4 * hours).is_integer()):
        raise InputError(f"--hours is {hours:g}. Give whole quarter hours, from 0.25 to {_MAX_HOURS}.")
    opens, closes = between or (time(0), time(0))
    overnight = closes <= opens
    start, end = now, day_start(settings.today() + DAY * (MAX_LEAD_DAYS + 1), zone)
    if day:
        start, end = at_local(day, opens, zone), at_local(day + DAY * overnight, closes, zone)
    clock = pl.col("time").dt.convert_time_zone(zone.timezone).dt.time()
    begun, not_over = clock >= opens, clock < closes
    intensity = newest_forecast(settings, "co2_intensity", day or settings.today()).filter(
        pl.col("time").is_between(start, end - STEP), (begun | not_over) if overnight else (begun & not_over)
    )
    if intensity.is_empty():
        raise InputError(
            f"No published run of {zone.name} covers {day or 'the time ahead'}. "
            f"Run `egf-batch forecast{f' --date {day}' if day else ''}` first."
        )
    found = cleanest_window(intensity, int(4 * hours))
    if found is None:
        raise InputError(f"No {hours:g} hours in a row are forecast in that time. Lower --hours, or widen --between.")
    inside = intensity.filter(pl.col("time").is_between(found.start, found.end, "left"))
    searched = (intensity["time"][0], intensity["time"][-1] + STEP)
    return Advice(found, inside["issued_at"].sort()[0], inside["in_sample"].any(), searched)


def newest_forecast(settings: Settings, series: str, day: date) -> pl.DataFrame:
    """The ensemble's newest word on each quarter hour, from the runs that start within a week of a day."""
    starts = days_from(day - DAY * (MAX_LEAD_DAYS - 1), 2 * MAX_LEAD_DAYS)
    runs = side_by_side(lambda start: best_runs(settings.store, settings.zone, start), starts)
    tables = [table.filter(model="ensemble", series=series) for found in runs for _, table in found]
    if not tables:
        return pl.DataFrame(schema=FORECAST_SCHEMA)
    return pl.concat(tables).sort("time", "issued_at").unique("time", keep="last", maintain_order=True)
