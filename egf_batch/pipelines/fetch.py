"""`fetch`: downloads into the history. The clients load only when there is something to ask for."""

import importlib
import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date, datetime

import polars as pl

from egf_batch.grid.days import DAY, check_period, day_start, local_day
from egf_batch.grid.errors import EgfError, InputError, TemporaryError, UnknownNameError
from egf_batch.grid.quantities import DRIVERS, SERIES, series_of
from egf_batch.grid.tables import Publisher, Readings
from egf_batch.history.archive import (
    check_publisher,
    keep_rebuilt,
    lost_months,
    read_history,
    read_index,
    take_from_shelf,
    write_history,
)
from egf_batch.history.contents import Content, contents
from egf_batch.history.coverage import Coverage, Days, combined, lacking, settled
from egf_batch.history.index import PUBLISHER_NAMES, Index
from egf_batch.history.merge import NO_ROWS, merge, merge_all
from egf_batch.history.months import days_of, uncovered
from egf_batch.progress import progress
from egf_batch.settings import Settings
from egf_batch.sources.base import Feed, RejectedError, SourceError, defined_by_publisher
from egf_batch.sources.download import Arrival, download
from egf_batch.sources.smard.answers import REGIONS

log = logging.getLogger(__name__)

# Each module has `feeds(settings)`.
SOURCES: dict[Publisher, str] = {"entsoe": "egf_batch.sources.entsoe.client", "smard": "egf_batch.sources.smard.client"}
DEFAULT_DAYS = 70
SAVE_EVERY_S = 5.0
_LOG_EVERY_S = 30
_FIRST_PUBLISHED = date(2014, 12, 1)  # neither service has older data
_TOKEN_HELP = "Set ENTSOE_API_KEY; the token is free on request at transparency.entsoe.eu."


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


def bring_up_to_date(settings: Settings, need_from: date, need_to: date, *, drivers_only: bool = False) -> Update:
    """Fetch what the history lacks of these local days, and those of the last weeks again for their revisions.

    A source's faults are returned, not raised.
    """
    if settings.zone.simulated:
        return Update()
    index = read_index(settings.store, settings.zone)
    source = _default_source(settings, index)
    return _fetch(settings, source, (need_from, need_to), index.covered, drivers_only=drivers_only).update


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
    zone = settings.zone
    if zone.simulated:
        raise InputError("No service has data of a simulated zone. Name a real one with --zone.")
    check_period(first, last)
    tomorrow = settings.today() + DAY
    if (first and first > tomorrow) or (last and last < _FIRST_PUBLISHED):
        raise InputError(f"Data exists from {_FIRST_PUBLISHED} up to tomorrow. Choose days in between.")
    index = read_index(settings.store, zone)
    if switch_source and not source:
        raise InputError("--switch-source needs the new source. Add --source entsoe or --source smard.")
    chosen = _named_source(settings, source) if source else _default_source(settings, index)
    last = min(last or tomorrow, tomorrow)
    keep_rebuilt(settings.store, zone, index)
    if switch_source and index.publisher not in (None, chosen):
        oldest = local_day(min(span[0] for span in index.spans.values()), zone)
        return _switch(settings, chosen, (first or min(oldest, last), last), refresh)
    check_publisher(zone, index.publisher, chosen)
    first = first or last - DAY * DEFAULT_DAYS
    lost = lost_months(settings.store, zone, day_start(first, zone), day_start(last + DAY, zone))
    # A lost month is asked for whole, even if the period holds only a part of it.
    ends = [first, last, *(day for month in lost for day in days_of(month, zone))]
    return _fetch(settings, chosen, (min(ends), max(ends)), uncovered({} if refresh else index.covered, lost, zone))


def refetch_lost(settings: Settings, start: datetime, end: datetime) -> Update:
    """Fetch the months of a period whose files are damaged or gone. A source's faults are returned, not raised."""
    store, zone, update = settings.store, settings.zone, Update()
    for month in () if zone.simulated else lost_months(store, zone, start, end):
        source = _default_source(settings, read_index(store, zone))
        update += _fetch(settings, source, days_of(month, zone), {}).update
    return update


def _default_source(settings: Settings, index: Index) -> Publisher:
    if index.publisher:
        return index.publisher
    if settings.entsoe_api_key:
        return "entsoe"
    if settings.zone.name in REGIONS:
        return "smard"
    raise InputError(f"Only ENTSO-E has data of {settings.zone.name}, and it needs a token. {_TOKEN_HELP}")


def _named_source(settings: Settings, name: str) -> Publisher:
    source = next((source for source in SOURCES if source == name.lower()), None)
    if source is None:
        raise UnknownNameError("source", name, SOURCES)
    if source == "smard" and settings.zone.name not in REGIONS:
        raise InputError(f"SMARD covers {', '.join(REGIONS)}, but not {settings.zone.name}. Use --source entsoe.")
    if source == "entsoe" and not settings.entsoe_api_key:
        raise InputError(f"ENTSO-E needs a token. {_TOKEN_HELP}")
    return source


def _switch(settings: Settings, source: Publisher, days: Days, refresh: bool) -> Fetched:
    """Build the new history on a shelf, and put it into use only when it is complete."""
    store, zone = settings.store, settings.zone
    fetched = _fetch(settings, source, days, {} if refresh else read_index(store, zone, source).covered, shelf=source)
    if fetched.problems:
        return fetched
    shelved = read_index(store, zone, source)
    if not any(series_of(column) in SERIES for column in shelved.spans):
        raise InputError(
            f"{PUBLISHER_NAMES[source]} has no measurements of {zone.name} from {days[0]} to {days[1]}, so the "
            "history stays as it is. Choose other days."
        )
    # Prices, flows and weather are the same whoever publishes the rest. Those just fetched stay the latest.
    old, index = read_history(store, zone)
    kept = old.select("time", *(column for column in index.spans if not defined_by_publisher(column)))
    if "price" in kept.columns and "price" in shelved.spans:
        kept = kept.with_columns(pl.when(~pl.col("time").is_between(*shelved.spans["price"])).then("price"))
    write_history(store, zone, Readings(kept, None), shelf=source)
    take_from_shelf(store, zone, source)
    return fetched


@dataclass
class _Saver:
    """Writes what has arrived to the history in batches, so that an interrupted backfill keeps it."""

    settings: Settings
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
        days = settled(combined(*covered), self.settings.today())
        store, zone = self.settings.store, self.settings.zone
        self.changed |= write_history(store, zone, Readings(table, self.source), days, self.shelf)
        self.saved = merge(self.saved, table)


def _fetch(
    settings: Settings,
    source: Publisher,
    days: Days,
    covered: Coverage,
    *,
    drivers_only: bool = False,
    shelf: Publisher | None = None,
) -> Fetched:
    today = settings.today()
    first, last = max(days[0], _FIRST_PUBLISHED), min(days[1], today + DAY)
    covered = settled(covered, today)
    names = [
        name for name in (DRIVERS if drivers_only else (*SERIES, *DRIVERS)) if (name, source) != ("waste", "smard")
    ]
    if not lacking(covered, names, (first, last)):
        return Fetched(source, first, last, 0, False, (), (), False)
    if source == "smard" and settings.zone.name not in REGIONS:
        problem = f"SMARD does not cover {settings.zone.name}. Run `egf-batch fetch --source entsoe --switch-source`."
        return Fetched(source, first, last, 0, False, (), (problem,), False)

    feeds: list[Feed] = importlib.import_module(SOURCES[source]).feeds(settings)
    plan = []
    for feed in feeds:
        if set(feed.covers) <= set(names):
            newest = last if feed.covers[0] in DRIVERS else min(last, today)
            plan.append((feed, _requests(feed, covered, (first, newest))))
    total = sum(len(requests) for _, requests in plan)
    saver = _Saver(settings, source, shelf)
    update = _run(plan, saver, f"Fetching from {PUBLISHER_NAMES[source]}")
    series = contents(saver.saved, settings.zone)
    failed = tuple(sorted(update.failed))
    return Fetched(source, first, last, total, saver.changed, series, update.problems, update.token_rejected, failed)


def fetch_feeds(settings: Settings, feeds: Sequence[Feed], days: Days) -> Update:
    """Fetch what the history lacks of quantities that bind it to no publisher, such as flows and weather."""
    covered = read_index(settings.store, settings.zone).covered
    plan = [(feed, _requests(feed, covered, days)) for feed in feeds]
    return _run(plan, _Saver(settings, None), f"Fetching for {settings.zone.name}")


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
