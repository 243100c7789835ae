"""Downloads into the history. The clients load only when there is something to ask for."""

import importlib
import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date, datetime

import polars as pl

from egf_batch.grid.days import DAY, local_day
from egf_batch.grid.errors import EgfError, InputError, TemporaryError
from egf_batch.grid.quantities import DRIVERS, SERIES, series_of
from egf_batch.grid.tables import Publisher, Readings
from egf_batch.grid.zones import Zone
from egf_batch.history.archive import (
    lost_months,
    read_history,
    read_index,
    take_from_shelf,
    write_history,
)
from egf_batch.history.contents import Content, contents
from egf_batch.history.coverage import Coverage, Days, combined, lacking, settled
from egf_batch.history.index import Index
from egf_batch.history.merge import NO_ROWS, merge, merge_all
from egf_batch.history.months import days_of
from egf_batch.progress import progress
from egf_batch.sources.base import Feed, RejectedError, SourceError, defined_by_publisher
from egf_batch.sources.catalogue import SOURCES, Access, Source, covering, default_source
from egf_batch.sources.download import Arrival, download
from egf_batch.store import Store

log = logging.getLogger(__name__)

DEFAULT_DAYS = 70
SAVE_EVERY_S = 5.0
_LOG_EVERY_S = 30
FIRST_PUBLISHED = date(2014, 12, 1)  # no source has older data


@dataclass(frozen=True)
class Update:
    problems: tuple[str, ...] = ()  # what could not be fetched and why
    token_rejected: bool = False
    failed: frozenset[str] = frozenset()  # the series and drivers of which a request failed

    def __add__(self, other: "Update") -> "Update":
        rejected = self.token_rejected or other.token_rejected
        return Update(self.problems + other.problems, rejected, self.failed | other.failed)

    def failure(self, *more: str) -> EgfError:
        """The problems as one error. No retry mends a rejected token."""
        return (InputError if self.token_rejected else TemporaryError)("\n".join([*self.problems, *more]))


@dataclass(frozen=True)
class Fetched:
    source: Publisher
    first: date
    last: date
    requests: int
    changed: bool
    series: tuple[Content, ...]
    problems: tuple[str, ...]
    token_rejected: bool
    failed: tuple[str, ...] = ()

    @property
    def update(self) -> Update:
        return Update(self.problems, self.token_rejected, frozenset(self.failed))


def bring_up_to_date(
    store: Store, zone: Zone, access: Access, need_from: date, need_to: date, *, drivers_only: bool = False
) -> Update:
    """Fetch what the history lacks of these local days, and those of the last weeks again for their revisions.

    A source's faults are returned, not raised.
    """
    if zone.simulated:
        return Update()
    index = read_index(store, zone)
    source = source_of(index, zone, access)
    return fetch_days(
        store, zone, access, source, (need_from, need_to), index.covered, drivers_only=drivers_only
    ).update


def refetch_lost(store: Store, zone: Zone, access: Access, start: datetime, end: datetime) -> Update:
    """Fetch the months of a period whose files are damaged or gone. A source's faults are returned, not raised."""
    update = Update()
    for month in () if zone.simulated else lost_months(store, zone, start, end):
        source = source_of(read_index(store, zone), zone, access)
        update += fetch_days(store, zone, access, source, days_of(month, zone), {}).update
    return update


def source_of(index: Index, zone: Zone, access: Access) -> Source:
    """A history keeps to its source."""
    return SOURCES[index.publisher] if index.publisher else default_source(zone, access)


def switch(store: Store, zone: Zone, access: Access, source: Source, days: Days, refresh: bool) -> Fetched:
    """Build the new history on a shelf, and put it into use only when it is complete."""
    fetched = fetch_days(
        store,
        zone,
        access,
        source,
        days,
        {} if refresh else read_index(store, zone, source.name).covered,
        shelf=source.name,
    )
    if fetched.problems:
        return fetched
    shelved = read_index(store, zone, source.name)
    if not any(series_of(column) in SERIES for column in shelved.spans):
        raise InputError(
            f"{source.publisher} has no measurements of {zone.name} from {days[0]} to {days[1]}, so the "
            "history stays as it is. Choose other days."
        )
    # Prices, flows and weather are the same whoever publishes the rest. Those just fetched stay the latest.
    old, index = read_history(store, zone)
    kept = old.select("time", *(column for column in index.spans if not defined_by_publisher(column)))
    if "price" in kept.columns and "price" in shelved.spans:
        kept = kept.with_columns(pl.when(~pl.col("time").is_between(*shelved.spans["price"])).then("price"))
    write_history(store, zone, Readings(kept, None), shelf=source.name)
    take_from_shelf(store, zone, source.name)
    return fetched


@dataclass
class _Saver:
    """Writes what has arrived to the history in batches, so that an interrupted backfill keeps it."""

    store: Store
    zone: Zone
    today: date
    source: Publisher | None
    shelf: Publisher | None = None
    changed: bool = False
    saved: pl.DataFrame = field(default_factory=NO_ROWS.clone)
    tables: list[pl.DataFrame] = field(default_factory=list)
    covered: list[Coverage] = field(default_factory=list)

    def save(self) -> None:
        tables, covered, self.tables, self.covered = self.tables, self.covered, [], []
        if not tables:
            return
        alike = defaultdict(list)
        for table in tables:
            alike[tuple(table.columns)].append(table)
        table = merge_all([pl.concat(group) for group in alike.values()])
        days = settled(combined(*covered), self.today)
        self.changed |= write_history(self.store, self.zone, Readings(table, self.source), days, self.shelf)
        self.saved = merge(self.saved, table)


def fetch_days(
    store: Store,
    zone: Zone,
    access: Access,
    source: Source,
    days: Days,
    covered: Coverage,
    *,
    drivers_only: bool = False,
    shelf: Publisher | None = None,
) -> Fetched:
    today = local_day(access.now(), zone)
    first, last = max(days[0], FIRST_PUBLISHED), min(days[1], today + DAY)
    covered = settled(covered, today)
    names = [name for name in (DRIVERS if drivers_only else (*SERIES, *DRIVERS)) if name not in source.lacks]
    if not lacking(covered, names, (first, last)):
        return Fetched(source.name, first, last, 0, False, (), (), False)
    if not source.covers(zone):
        remedy = f"Run `egf-batch fetch --source {covering(zone)} --switch-source`."
        problem = f"{source.publisher} does not cover {zone.name}. {remedy}"
        return Fetched(source.name, first, last, 0, False, (), (problem,), False)

    feeds: list[Feed] = importlib.import_module(f"egf_batch.sources.{source.module}").feeds(zone, access)
    plan = []
    for feed in feeds:
        if set(feed.covers) <= set(names):
            newest = last if feed.covers[0] in DRIVERS else min(last, today)
            plan.append((feed, _requests(feed, covered, (first, newest))))
    total = sum(len(requests) for _, requests in plan)
    saver = _Saver(store, zone, today, source.name, shelf)
    update = _run(plan, saver, f"Fetching from {source.publisher}")
    series = contents(saver.saved, zone)
    failed = tuple(sorted(update.failed))
    return Fetched(
        source.name, first, last, total, saver.changed, series, update.problems, update.token_rejected, failed
    )


def fetch_feeds(store: Store, zone: Zone, today: date, feeds: Sequence[Feed], days: Days) -> Update:
    """Fetch what the history lacks of quantities that bind it to no publisher, such as flows and weather."""
    covered = read_index(store, zone).covered
    plan = [(feed, _requests(feed, covered, days)) for feed in feeds]
    return _run(plan, _Saver(store, zone, today, None), f"Fetching for {zone.name}")


def _requests(feed: Feed, covered: Coverage, days: Days) -> list[Days]:
    return [request for hole in lacking(covered, feed.covers, days) for request in feed.split(*hole)]


def _run(plan: Sequence[tuple[Feed, list[Days]]], saver: _Saver, label: str) -> Update:
    """Download and save."""
    total = sum(len(requests) for _, requests in plan)
    failed = []
    saved_at = logged_at = time.monotonic()
    try:
        with closing(download(plan)) as arrivals:
            for done, arrival in enumerate(progress(arrivals, label, total), 1):
                if isinstance(arrival.result, SourceError):
                    failed.append(arrival)
                    continue
                saver.tables.append(arrival.result)
                saver.covered.append({name: [arrival.days] for name in arrival.feed.covers})
                if time.monotonic() - saved_at >= SAVE_EVERY_S:
                    saver.save()
                    saved_at = time.monotonic()
                if time.monotonic() - logged_at >= _LOG_EVERY_S:  # a log shows no progress bar
                    log.info("%s: %d of %d requests done", label, done, total)
                    logged_at = time.monotonic()
    finally:
        saver.save()
    rejected = any(isinstance(arrival.result, RejectedError) for arrival in failed)
    return Update(_problems(failed), rejected, frozenset(name for arrival in failed for name in arrival.feed.covers))


def _problems(failed: list[Arrival]) -> tuple[str, ...]:
    """One line per cause. ENTSO-E quotes the period when it refuses, so only a feed's first cause is told."""
    cause_of: dict[str, str] = {}
    by_cause = defaultdict(list)
    for arrival in sorted(failed, key=lambda arrival: not isinstance(arrival.result, RejectedError)):
        by_cause[cause_of.setdefault(arrival.feed.label, str(arrival.result))].append(arrival)
    return tuple(
        f"Could not fetch {', '.join(sorted({arrival.feed.label for arrival in arrivals}))} between "
        f"{min(arrival.days[0] for arrival in arrivals)} and {max(arrival.days[1] for arrival in arrivals)}. {cause}"
        for cause, arrivals in sorted(by_cause.items())
    )
