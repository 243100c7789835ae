"""`forecast`: the daily job."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

import polars as pl

from egf_batch.evaluation.track_record import track_record
from egf_batch.grid.days import DAY, local_day, stamp
from egf_batch.grid.editions import MARKET_CLOCK, issue_moment
from egf_batch.grid.errors import EgfError, InputError
from egf_batch.grid.zones import Zone
from egf_batch.history.archive import keep_rebuilt
from egf_batch.history.view import MAX_LEAD_DAYS, only_public
from egf_batch.models.catalogue import MEMBERS, trained_among
from egf_batch.pipelines.fetch import DEFAULT_DAYS, Update, refetch_lost
from egf_batch.pipelines.issuing import Request, period_read, read_for, signals_for, timeline_for
from egf_batch.pipelines.refresh import blaming_the_source, refresh
from egf_batch.pipelines.rerun import revision_against, rival_in_slot
from egf_batch.pipelines.run import make_run
from egf_batch.pipelines.schedule import EARLY, already_published, delivery_day, wait_for_drivers
from egf_batch.publishing.folders import REPORT
from egf_batch.publishing.ledger import enter_in_ledger, read_ledger
from egf_batch.publishing.ranking import is_backfill, is_early
from egf_batch.publishing.runs import Run, publish, run_prefix
from egf_batch.registry.choice import in_service, load_models, service_faults
from egf_batch.registry.versions import Registry, Version, read_registry
from egf_batch.report.run import run_page
from egf_batch.settings import Settings
from egf_batch.store.documents import Document, unique_id

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    run: Run
    published: bool  # False without `publishing`, and if another run keeps the slot
    token_rejected: bool  # the run went ahead on what was there, but someone has to mend the token
    skipped: bool = False  # a scheduled run found its edition published, and `run` is that earlier one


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
) -> Outcome:
    """Forecast `request.days` days from `day` (default: tomorrow) on.

    A `scheduled` run makes the edition that was last due, even after midnight, and only if that is missing or
    degraded. A driver that is due is waited for until `wait` after the time of issue. A run that may replace a longer
    one covers that one's days too, so that readers of the slot keep them.
    """
    store, zone, started = settings.store, settings.zone, settings.now()
    if day is None:
        day = delivery_day(started + EARLY, request.issue_time, zone) if scheduled else local_day(started, zone) + DAY
    issued_at = _issue_moment(zone, day, request, started)
    issue_day = local_day(issued_at, zone)
    if scheduled and publishing and (earlier := already_published(settings, day, request, issued_at)):
        return Outcome(earlier, True, False, skipped=True)

    # Models load first, so that a damaged one leaves the store as it was.
    registry = read_registry(store, zone)
    versions = _choose_versions(registry, zone, request, issue_day)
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
        mended = refetch_lost(settings, *period_read(zone, issue_day, issue_day))
        return mended + refresh(settings, issue_day - DAY * DEFAULT_DAYS, issue_day + DAY, issued_at)

    update = fetch()
    if wait and not update.token_rejected and wait_for_drivers(settings, issued_at, issued_at + wait, offline, sleep):
        update = fetch()  # whatever held up the drivers may have held up the measurements too

    with blaming_the_source(update):
        table, index = read_for(settings, issue_day, issue_day)
    inputs, signals = only_public(table, zone, issued_at), signals_for(settings, index)
    takes_slot = publishing and "ensemble" in request.models
    if rival := rival_in_slot(settings, day, request.issue) if takes_slot else None:
        request = replace(request, days=max(request.days, rival["days"]))
    with blaming_the_source(update):
        timeline = timeline_for(inputs, zone, issue_day, issue_day)
        # Of what has been asked for before, the history knows whether the zone has it.
        unfetched = update.failed - index.covered.keys()
        run = make_run(timeline, inputs, index, models, signals, request, day, issued_at, settings.threads, unfetched)
    record = None
    with _dispensable("score the track record"):
        logged = read_ledger(store, zone, run.manifest["issue"])
        record = track_record(logged, timeline.checked.sound_table(), zone, signals, issue_day)
    identity = _identity(zone, run.manifest, settings.now(), run_id)
    notes: Document = {"fetch_problems": list(update.problems), "track_record": record}
    if faults:
        notes |= {"status": "degraded", "degraded": [*faults, *run.manifest["degraded"]]}
    run = replace(run, manifest=identity | run.manifest | notes)
    if not publishing:
        return Outcome(run, False, update.token_rejected)

    keep_rebuilt(store, zone, index)
    run.manifest["revision"] = revision_against(settings, rival, run, index, registry)
    pages = {}
    with _dispensable("draw the report"):
        pages[REPORT] = run_page(run).encode()
    run = publish(store, zone, run, pages, early=is_early(run.manifest) and not scheduled)
    with _dispensable("enter the run in the track record"):
        enter_in_ledger(store, zone, run)
    return Outcome(run, not takes_slot or bool(run.placement and run.placement.in_slot), update.token_rejected)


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


def _choose_versions(registry: Registry, zone: Zone, request: Request, issue_day: date) -> dict[str, Version]:
    """By model, a version in service that has not seen the day of issue, or else one that has."""
    versions = {}
    for name in trained_among(request.models):
        # The ensemble is what people rely on, so none of its members is an experiment that nobody has promoted.
        experiments = "ensemble" not in request.models or name not in MEMBERS
        able = in_service(registry, zone, name, experiments=experiments, issue_day=issue_day)
        if version := able or in_service(registry, zone, name, experiments=experiments):
            versions[name] = version
    return versions


def _identity(zone: Zone, manifest: Document, now: datetime, run_id: str | None) -> Document:
    run_id = run_id or unique_id(now)
    return {
        "zone": zone.name,
        "run_id": run_id,
        "prefix": run_prefix(zone, manifest["date"], manifest["issue"], run_id),
        "created_at": stamp(now),
        "backfill": is_backfill(date.fromisoformat(manifest["date"]), now, zone),
        "revision": 0,
        "issue_timezone": MARKET_CLOCK.key,
    }
