"""What a scheduled run does differently: it knows its day, skips work that is done, and waits for late drivers."""

import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY, local_day, stamp
from egf_batch.grid.editions import MARKET_CLOCK
from egf_batch.grid.quantities import DRIVERS
from egf_batch.history.archive import read_history
from egf_batch.history.fetching import bring_up_to_date
from egf_batch.history.view import Timeline, period_needed
from egf_batch.publishing.folders import folder_damage
from egf_batch.publishing.published import run_of_edition
from egf_batch.publishing.ranking import is_backfill
from egf_batch.publishing.runs import Run, place, read_run
from egf_batch.settings import Settings

log = logging.getLogger(__name__)

# A scheduler's clock may be a little ahead of ours, or in a time zone east of the market's.
EARLY = timedelta(hours=3)
POLL = timedelta(minutes=2)


def already_published(settings: Settings, day: date, request: Request, issued_at: datetime) -> Run | None:
    """The run in this seat, unless a new one could better it."""
    store, zone = settings.store, settings.zone
    held = run_of_edition(store, zone, settings.now(), request.issue_time, day)
    if held is None:
        return None
    final = is_backfill(day, settings.now(), zone) and not held["backfill"]
    if not final and (held["status"] != "ok" or held["issued_at"] < stamp(issued_at) or held["days"] < request.days):
        return None
    if damage := folder_damage(store, held["prefix"]):
        log.warning("Making the run again. %s", damage)
        return None
    run = read_run(store, held["prefix"])
    # Its job may have been killed between the seat and the pointers.
    return replace(run, placement=place(store, zone, run.manifest, None))


def wait_for_drivers(
    settings: Settings, issued_at: datetime, deadline: datetime, offline: bool, sleep: Callable[[float], None]
) -> bool:
    """Poll until every driver that is due has come, or the deadline. True if there was anything to wait for."""
    day, waited = local_day(issued_at, settings.zone) + DAY, False
    while settings.now() < deadline and (late := _late_drivers(settings, issued_at)):
        if not waited:
            until = deadline.astimezone(settings.zone.tz)
            log.warning("Waiting until %s for %s of %s", f"{until:%H:%M}", ", ".join(sorted(late)), day)
        waited = True
        sleep(max(min(POLL, deadline - settings.now()).total_seconds(), 0))
        if offline:
            continue
        if bring_up_to_date(settings.store, settings.zone, settings.access, day, day, drivers_only=True).token_rejected:
            break
    return waited


def _late_drivers(settings: Settings, issued_at: datetime) -> frozenset[str]:
    zone, day = settings.zone, local_day(issued_at, settings.zone)
    table, _ = read_history(settings.store, zone, *period_needed(zone, day, day))
    if set(DRIVERS).isdisjoint(table.columns):
        return frozenset()
    return Timeline(table, zone, day, day).as_of(issued_at).shortfall.drivers & set(DRIVERS)


def on_market_clock(clock: time, timezone: ZoneInfo, issue_day: date) -> time:
    """A time of issue that was given on another clock."""
    return datetime.combine(issue_day, clock, timezone).astimezone(MARKET_CLOCK).time()
