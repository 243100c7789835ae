"""`forecast`: the daily job."""

from dataclasses import dataclass, replace
from datetime import date, datetime

from egf_batch.grid.days import DAY, at_local, local_day
from egf_batch.grid.errors import InputError
from egf_batch.grid.zones import Zone
from egf_batch.history.view import MAX_LEAD_DAYS, only_public
from egf_batch.models.catalogue import trained_among
from egf_batch.models.lineup import in_service, load_models, newest_able
from egf_batch.models.versions import Version, read_registry
from egf_batch.pipelines.fetch import Update
from egf_batch.pipelines.issuing import Request, read_for, signals_for
from egf_batch.pipelines.refresh import refresh
from egf_batch.pipelines.run import make_run
from egf_batch.publishing.manifest import stamp
from egf_batch.publishing.runs import Run, publish, run_prefix
from egf_batch.settings import Settings
from egf_batch.store.documents import Document, unique_id

FETCHED_DAYS = 70


@dataclass(frozen=True)
class Outcome:
    run: Run
    published: bool
    token_rejected: bool  # the run went ahead on what was there, but someone has to mend the token


def forecast(
    settings: Settings, day: date | None, request: Request, *, offline: bool = False, publishing: bool = True
) -> Outcome:
    """Forecast `request.days` days from `day` (default: tomorrow) on."""
    store, zone, started = settings.store, settings.zone, settings.now()
    day = day or local_day(started, zone) + DAY
    issued_at = _issue_moment(zone, day, request, started)
    issue_day = local_day(issued_at, zone)

    # Models load first, so that a damaged one leaves the store as it was.
    versions = _choose_versions(settings, request, issue_day)
    models = load_models(store, zone, request.models, versions, issue_day, request.pslp_profiles)
    if not models and "tso" not in request.models:
        raise InputError(
            f"{zone.name} has no trained {' or '.join(request.models)}. "
            f"Run `egf-batch train --models {','.join(request.models)}` first."
        )
    update = Update((), False)
    if not offline:
        update = refresh(settings, issue_day - DAY * FETCHED_DAYS, issue_day + DAY)

    table, index = read_for(settings, issue_day, issue_day)
    inputs = only_public(table, zone, issued_at)
    run = make_run(zone, inputs, index, models, signals_for(settings, index), request, day, issued_at)
    run = replace(
        run,
        manifest=_identity(zone, run.manifest, settings.now())
        | run.manifest
        | {"fetch_problems": list(update.problems)},
    )
    if publishing:
        run = replace(run, manifest=publish(store, zone, run, {}))
    return Outcome(run, publishing, update.token_rejected)


def _issue_moment(zone: Zone, day: date, request: Request, now: datetime) -> datetime:
    issued_at = min(at_local(day - DAY, request.issue_time, zone), now.replace(microsecond=0))
    last = day + DAY * (request.days - 1)
    limit = local_day(issued_at, zone) + DAY * MAX_LEAD_DAYS
    if last > limit:
        raise InputError(
            f"The last day, {last}, is more than {MAX_LEAD_DAYS} days ahead. "
            f"Choose --date and --days to end by {limit}."
        )
    return issued_at


def _choose_versions(settings: Settings, request: Request, issue_day: date) -> dict[str, Version]:
    zone = settings.zone
    registry = read_registry(settings.store, zone)
    versions = {}
    for name in trained_among(request.models):
        serving = in_service(registry, zone, name)
        able = newest_able(registry, zone, name, issue_day) if issue_day < settings.today() else None
        if version := able or serving:
            versions[name] = version
    return versions


def _identity(zone: Zone, manifest: Document, now: datetime) -> Document:
    run_id = unique_id(now)
    prefix = run_prefix(zone, manifest["date"], manifest["issue"], run_id)
    return {"zone": zone.name, "run_id": run_id, "prefix": prefix, "created_at": stamp(now)}
