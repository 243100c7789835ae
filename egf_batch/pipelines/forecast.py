"""`forecast`: the daily job."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

import polars as pl

from egf_batch.evaluation.flows import with_traced
from egf_batch.evaluation.track_record import track_record
from egf_batch.forecasting.issuing import Request, period_read, read_for, signals_for, timeline_for
from egf_batch.forecasting.run import compute_run
from egf_batch.grid.days import DAY, local_day
from egf_batch.grid.editions import delivery_day, issue_moment
from egf_batch.grid.errors import EgfError, InputError
from egf_batch.grid.zones import Zone
from egf_batch.history.archive import keep_rebuilt
from egf_batch.history.fetching import DEFAULT_DAYS, Update, refetch_lost
from egf_batch.history.refresh import blaming_the_source, refresh
from egf_batch.history.view import MAX_LEAD_DAYS, only_public
from egf_batch.models.catalogue import trained_among
from egf_batch.publishing.folders import REPORT
from egf_batch.publishing.forecast_log import enter_in_forecast_log, read_forecast_log
from egf_batch.publishing.manifest import build_manifest
from egf_batch.publishing.ranking import is_early
from egf_batch.publishing.rerun import revision_against, rival_in_seat
from egf_batch.publishing.runs import Run, publish
from egf_batch.registry.choice import choose_versions, load_models, service_faults
from egf_batch.registry.versions import read_registry
from egf_batch.report.run import run_page
from egf_batch.runner.schedule import EARLY, already_published, wait_for_drivers
from egf_batch.settings import Settings
from egf_batch.store import Store
from egf_batch.store.documents import unique_id

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Issued:
    run: Run
    published: bool  # False without `publishing`, and if another run keeps the seat
    token_rejected: bool  # the run went ahead on what was there, but someone has to mend the token
    skipped: bool = False  # a scheduled run found its edition published, and `run` is that earlier one

    def whereabouts(self, store: Store, separator: str = " ") -> str:
        placement = self.run.placement
        if placement is None:
            return "Not published."
        address = store.address(self.run.manifest["prefix"])
        done = "Already published in" if self.skipped else "Published to" if placement.in_slot else "Only stored, in"
        return f"{done} {address}" + (separator + placement.note if placement.note else "")


def forecast(
    settings: Settings,
    day: date | None,
    request: Request,
    *,
    offline: bool = False,
    publishing: bool = True,
    scheduled: bool = False,
    wait: timedelta = timedelta(0),
    sleep: Callable[[float], None] = time.sleep,
    run_id: str | None = None,
) -> Issued:
    """Forecast `request.days` days from `day` (default: tomorrow) on.

    A `scheduled` run makes the edition that was last due, even after midnight, and only if that is missing or
    degraded. A driver that is due is waited for until `wait` after the time of issue. A run that may replace a longer
    one covers that one's days too, so that readers of the seat keep them.
    """
    store, zone, started = settings.store, settings.zone, settings.now()
    if day is None:
        day = delivery_day(started + EARLY, request.issue_time, zone) if scheduled else local_day(started, zone) + DAY
    issued_at = _issue_moment(zone, day, request, started)
    issue_day = local_day(issued_at, zone)
    if scheduled and publishing and (earlier := already_published(settings, day, request, issued_at)):
        return Issued(earlier, True, False, skipped=True)

    # Models load first, so that a damaged one leaves the store as it was.
    registry = read_registry(store, zone)
    versions = choose_versions(registry, zone, request.models, issue_day)
    faults = service_faults(registry, map(versions.get, trained_among(request.models)))
    models = load_models(store, zone, request.models, versions, issue_day, request.pslp_profiles)
    if not models and "tso" not in request.models:
        raise InputError(
            f"{zone.name} has no trained {' or '.join(request.models)}. "
            + (
                f"Mind that {faults[0]}."
                if faults
                else f"Run `egf-batch train --models {','.join(request.models)}` first."
            )
        )

    def fetch() -> Update:
        if offline:
            return Update()
        mended = refetch_lost(store, zone, settings.access, *period_read(zone, issue_day, issue_day))
        days = issue_day - DAY * DEFAULT_DAYS, issue_day + DAY
        return mended + refresh(
            store,
            zone,
            settings.access,
            days,
            weather=settings.weather,
            flows=settings.flow_tracing,
            issued_at=issued_at,
        )

    update = fetch()
    if wait and not update.token_rejected and wait_for_drivers(settings, issued_at, issued_at + wait, offline, sleep):
        update = fetch()  # whatever held up the drivers may have held up the measurements too

    with blaming_the_source(update):
        table, index = read_for(store, zone, issue_day, issue_day, weather=settings.weather)
    if settings.flow_tracing:
        table = with_traced(table, store, zone, settings.choices)
    inputs, signals = only_public(table, zone, issued_at), signals_for(zone, index, settings.choices)
    takes_seat = publishing and "ensemble" in request.models
    if rival := rival_in_seat(store, zone, settings.now(), day, request.issue) if takes_seat else None:
        request = replace(request, days=max(request.days, rival["days"]))
    with blaming_the_source(update):
        timeline = timeline_for(inputs, zone, issue_day, issue_day)
        # Of what has been asked for before, the history knows whether the zone has it.
        unfetched = update.failed - index.covered.keys()
        computed = compute_run(timeline, index, models, signals, request, day, issued_at, settings.threads, unfetched)
    record = None
    with _dispensable("score the track record"):
        logged = read_forecast_log(store, zone, request.issue)
        record = track_record(logged, timeline.checked.sound_table(), zone, signals, issue_day)
    now = settings.now()
    manifest = build_manifest(
        computed,
        inputs,
        zone=zone,
        day=day,
        request=request,
        signals=signals,
        publisher=index.publisher,
        run_id=run_id or unique_id(now),
        issued_at=issued_at,
        created_at=now,
        faults=faults,
        fetch_problems=update.problems,
        track_record=record,
    )
    run = Run(computed.table, inputs, manifest)
    if not publishing:
        return Issued(run, False, update.token_rejected)

    keep_rebuilt(store, zone, index)
    run.manifest["revision"] = revision_against(store, rival, run, index, registry)
    pages = {}
    with _dispensable("draw the report"):
        pages[REPORT] = run_page(run).encode()
    run = publish(store, zone, run, pages, early=is_early(run.manifest) and not scheduled)
    with _dispensable("enter the run in the track record"):
        enter_in_forecast_log(store, zone, run)
    return Issued(run, not takes_seat or bool(run.placement and run.placement.in_slot), update.token_rejected)


def first_days(run: Run, days: int) -> pl.DataFrame:
    """The rows of the days that were asked for, of a run that may have more."""
    return run.forecast.filter(pl.col("lead_days") < pl.col("lead_days").min() + days)


@contextmanager
def _dispensable(what: str) -> Iterator[None]:
    """No fault in here, not even a bug, may cost the day's forecast."""
    try:
        yield
    except Exception as error:
        log.warning("Could not %s: %s", what, error, exc_info=not isinstance(error, EgfError))


def _issue_moment(zone: Zone, day: date, request: Request, now: datetime) -> datetime:
    issued_at = min(issue_moment(day - DAY, request.issue_time, zone), now.replace(microsecond=0))
    last = day + DAY * (request.days - 1)
    limit = local_day(issued_at, zone) + DAY * MAX_LEAD_DAYS
    if last > limit:
        raise InputError(
            f"The last day, {last}, is more than {MAX_LEAD_DAYS} days ahead. "
            f"Choose --date and --days to end by {limit}."
        )
    return issued_at
