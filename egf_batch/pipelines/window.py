"""`window`: when to run a flexible load."""

from datetime import date, time

import polars as pl

from egf_batch.grid.days import DAY, STEP, at_local, day_start
from egf_batch.grid.errors import InputError
from egf_batch.history.view import MAX_LEAD_DAYS
from egf_batch.publishing.advice import Advice, advice_on, newest_forecast
from egf_batch.settings import Settings
from egf_batch.signals.window import cleanest_window

_MAX_HOURS = 24 * MAX_LEAD_DAYS


def window(
    settings: Settings, hours: float, day: date | None = None, between: tuple[time, time] | None = None
) -> Advice:
    """The cleanest stretch of a local day or of all the time ahead. `between` may run past midnight.

    Only a day that is over is searched whole; otherwise the search begins now.
    """
    zone, now = settings.zone, settings.now()
    if not (0 < hours <= _MAX_HOURS and float(4 * hours).is_integer()):
        raise InputError(f"--hours is {hours:g}. Give whole quarter hours, from 0.25 to {_MAX_HOURS}.")
    opens, closes = between or (time(0), time(0))
    overnight = closes <= opens
    start, end = now, day_start(settings.today() + DAY * (MAX_LEAD_DAYS + 1), zone)
    if day:
        start, end = at_local(day, opens, zone), at_local(day + DAY * overnight, closes, zone)
        if day >= settings.today() or end > now:
            start = max(start, now)
            if start == now and end - now < STEP * 4 * hours:
                over = "Those hours are over" if end <= now else f"No {hours:g} hours are left of that time"
                raise InputError(f"{over} on {day}. Leave --date out to search all the time ahead.")
    clock = pl.col("time").dt.convert_time_zone(zone.timezone).dt.time()
    begun, not_over = clock >= opens, clock < closes
    intensity = newest_forecast(settings.store, zone, "co2_intensity", day or settings.today()).filter(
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
    return advice_on(settings.store, zone, found, intensity, min(day or date.max, settings.today()))
