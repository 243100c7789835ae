"""From a stored history to the job that trains a version."""

from datetime import date, datetime

from egf_batch.forecasting.issuing import FILL_HISTORY
from egf_batch.grid.days import DAY, day_start, local_day
from egf_batch.grid.errors import InputError
from egf_batch.grid.zones import Zone
from egf_batch.history.archive import read_history, read_index
from egf_batch.history.view import period_needed
from egf_batch.store import Store
from egf_batch.training.job import MAX_DAYS, Job, plan_job


def prepare_job(
    store: Store, zone: Zone, until: date, *, seed: int = 0, search: bool = False, effort: float = 1.0
) -> Job:
    """Read the years before `until`, and nothing from that day on."""
    spans = read_index(store, zone).spans
    if not spans:
        raise InputError(f"{store.address()} has no history of {zone.name}. {FILL_HISTORY} first.")
    newest = min(until, local_day(max(last for _, last in spans.values()), zone))
    table, _ = read_history(store, zone, *period_learned(zone, newest, until))
    return plan_job(table, zone, until, seed=seed, search=search, effort=effort)


def period_learned(zone: Zone, newest: date, until: date) -> tuple[datetime, datetime]:
    return period_needed(zone, newest - DAY * (MAX_DAYS + 3), newest)[0], day_start(until, zone)
