"""`fetch`: download into the history."""

from datetime import date

from egf_batch.grid.days import DAY, check_period, day_start, local_day
from egf_batch.grid.errors import InputError
from egf_batch.history.archive import (
    check_publisher,
    keep_rebuilt,
    lost_months,
    read_index,
)
from egf_batch.history.fetching import DEFAULT_DAYS, FIRST_PUBLISHED, Fetched, fetch_days, source_of, switch
from egf_batch.history.months import days_of, uncovered
from egf_batch.settings import Settings
from egf_batch.sources.catalogue import SOURCES, named_source


def fetch(
    settings: Settings,
    first: date | None = None,
    last: date | None = None,
    source: str | None = None,
    *,
    switch_source: bool = False,
    refresh: bool = False,
) -> Fetched:
    """Fetch the local days `first` to `last` (default: ten weeks up to tomorrow), and keep whatever arrives.

    Days that the history covers are skipped, unless `refresh` is set or their month's file is lost.
    """
    store, zone, access = settings.store, settings.zone, settings.access
    if zone.simulated:
        raise InputError("No service has data of a simulated zone. Name a real one with --zone.")
    check_period(first, last)
    tomorrow = settings.today() + DAY
    if (first and first > tomorrow) or (last and last < FIRST_PUBLISHED):
        raise InputError(f"Data exists from {FIRST_PUBLISHED} up to tomorrow. Choose days in between.")
    index = read_index(store, zone)
    if switch_source and not source:
        raise InputError(
            f"--switch-source needs the new source. Add {' or '.join(f'--source {name}' for name in SOURCES)}."
        )
    chosen = named_source(source, zone, access) if source else source_of(index, zone, access)
    last = min(last or tomorrow, tomorrow)
    keep_rebuilt(store, zone, index)
    if switch_source and index.publisher not in (None, chosen.name):
        oldest = local_day(min(span[0] for span in index.spans.values()), zone)
        return switch(store, zone, access, chosen, (first or min(oldest, last), last), refresh)
    check_publisher(zone, index.publisher, chosen.name)
    first = first or last - DAY * DEFAULT_DAYS
    lost = lost_months(store, zone, day_start(first, zone), day_start(last + DAY, zone))
    # A lost month is asked for whole, even if the period holds only a part of it.
    ends = [first, last, *(day for month in lost for day in days_of(month, zone))]
    return fetch_days(
        store, zone, access, chosen, (min(ends), max(ends)), uncovered({} if refresh else index.covered, lost, zone)
    )
