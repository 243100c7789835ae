"""A zone's history in the store: one Parquet file per UTC month, and an index that names them.

A month's file is never changed. A write stores new files and then swaps the index in one conditional put, so it
happens wholly or not at all, and writers that race start over instead of losing each other's values.

The history of a publisher that is not in use lies on a shelf: an index of its own in the same folder.
"""

import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import polars as pl

from egf_batch.grid.days import STEP
from egf_batch.grid.errors import EgfError, InputError
from egf_batch.grid.tables import TIME, Publisher, Readings
from egf_batch.grid.zones import Zone
from egf_batch.history.coverage import Coverage, combined
from egf_batch.history.index import COPY, history_key, index_key, parse_index
from egf_batch.history.index import Index as Index
from egf_batch.history.merge import NO_ROWS, merge
from egf_batch.history.months import (
    UNDO,
    Months,
    by_month,
    delete_files,
    get_months,
    month_of,
    new_names,
    put_files,
    refill,
    uncovered,
)
from egf_batch.history.rebuild import rebuild_index
from egf_batch.history.sums import Spans, spans_of, sum_into_series
from egf_batch.sources.catalogue import PUBLISHERS
from egf_batch.store import Store
from egf_batch.store.base import attempts
from egf_batch.store.documents import DamagedError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Addition:
    """Readings as a write needs them."""

    months: Months
    spans: Spans
    publisher: Publisher | None
    covered: Coverage

    @classmethod
    def of(cls, readings: Readings, covered: Coverage | None) -> "Addition":
        table = merge(NO_ROWS, readings.table.fill_nan(None))
        return cls(by_month(table), spans_of(table), readings.publisher, covered or {})


def read_index(store: Store, zone: Zone, shelf: Publisher | None = None) -> Index:
    """One that is lost or damaged is rebuilt, and the next write stores it. A damaged shelf counts as empty."""
    key = index_key(zone, shelf)
    for _ in attempts(f"the history of {zone.name}"):
        blob = store.get(key)
        tag = blob.tag if blob else None
        if blob and (index := parse_index(blob.data, store.address(key))):
            return replace(index, tag=tag, shelf=shelf)
        index = Index() if shelf else rebuild_index(store, zone)
        if not index.months:
            return Index(tag=tag, shelf=shelf)
        if store.get(key) == blob:  # else the files are those of a writer that has just begun
            fault = "damaged" if blob else "gone"
            log.warning(
                "%s is %s, so it is rebuilt from the %d months there.", store.address(key), fault, len(index.months)
            )
            return replace(index, tag=tag, rebuilt=True)
    raise AssertionError("attempts() raises when it runs out")


def read_months(store: Store, zone: Zone, index: Index, months: Iterable[str]) -> tuple[Months, list[str]] | None:
    """Those of these months that can be read, and those that are damaged or gone. None: the index is out of date."""
    names = {month: index.months[month] for month in months if month in index.months}
    tables = get_months(store, zone, names)
    lost = [month for month in names if month not in tables]
    return None if lost and outdated(store, zone, index) else (tables, lost)


def outdated(store: Store, zone: Zone, index: Index) -> bool:
    """Whether another writer has replaced this index, and so perhaps the files that it names."""
    blob = store.get(index_key(zone, index.shelf))
    return (blob.tag if blob else None) != index.tag


def lost_months(store: Store, zone: Zone, start: datetime | None = None, end: datetime | None = None) -> list[str]:
    """The months of a period whose files are damaged or gone."""
    for _ in attempts(f"the history of {zone.name}"):
        index = read_index(store, zone)
        if read := read_months(store, zone, index, _months_in(index, start, end)):
            return read[1]
    raise AssertionError("attempts() raises when it runs out")


def read_history(
    store: Store, zone: Zone, start: datetime | None = None, end: datetime | None = None
) -> tuple[pl.DataFrame, Index]:
    """Every quarter hour of [start, end) that the history spans: stored columns and the series summed from them.

    Only the months of that period are read.
    """
    for _ in attempts(f"the history of {zone.name}"):
        index = read_index(store, zone)
        if not (read := read_months(store, zone, index, _months_in(index, start, end))):
            continue
        months, lost = read
        if lost:
            others = f", and the same holds for {', '.join(lost[1:])}" if lost[1:] else ""
            address = store.address(history_key(zone, index.months[lost[0]]))
            raise DamagedError(address, f"it is gone or cannot be read{others}", refill(lost, zone))
        if not index.spans:
            return NO_ROWS, index
        first, last = min(span[0] for span in index.spans.values()), max(span[1] for span in index.spans.values())
        if start and start > first:
            first = start.astimezone(UTC) + (first - start) % STEP
        stop = max(first, min(last + STEP, end or last + STEP))
        times = pl.datetime_range(first.astimezone(UTC), stop.astimezone(UTC), STEP, closed="left", eager=True)
        grid = times.to_frame("time").join(as_one(months, index), on="time", how="left", maintain_order="left")
        return sum_into_series(grid, index.spans, zone), index
    raise AssertionError("attempts() raises when it runs out")


def as_one(months: Months, index: Index) -> pl.DataFrame:
    """The months' rows in order, with every column that the history has."""
    columns = pl.DataFrame(schema={"time": TIME, **dict.fromkeys(index.spans, pl.Float64)})
    return pl.concat([columns, *(months[month] for month in sorted(months))], how="diagonal")


def write_history(
    store: Store, zone: Zone, readings: Readings, covered: Coverage | None = None, shelf: Publisher | None = None
) -> bool:
    """Merge readings into the history, all or none, and note the days they cover. True if any value changed."""
    addition = Addition.of(readings, covered)
    for _ in attempts(f"the history of {zone.name}"):
        index = read_index(store, zone, shelf)
        check_publisher(zone, index.publisher, readings.publisher)
        if not (read := read_months(store, zone, index, addition.months)):
            continue
        new, files = with_addition(index, addition, *read, zone)
        new, more = _also_without_import(store, zone, new, addition, read[1])
        if commit(store, zone, index, new, files | more):
            warn_of_restarted(read[1], zone)
            return bool(files)
    raise AssertionError("attempts() raises when it runs out")


def _also_without_import(
    store: Store, zone: Zone, index: Index, addition: Addition, lost: list[str]
) -> tuple[Index, dict[str, pl.DataFrame]]:
    """Make the same write to the history that `import --undo` would bring back."""
    if not (last := index.last_import):
        return index, {}
    months = [month for month in addition.months if month in last.months]
    names = {month: name for month, name in last.without.months.items() if month in months}
    held = get_months(store, zone, names)
    if len(held) < len(names):  # half a way back would lose values, and it must not hold up this write
        return replace(index, last_import=None), {}
    shared_and_lost = [month for month in lost if month not in last.months]
    without, files = with_addition(last.without, addition, held, shared_and_lost, zone, months, UNDO)
    return replace(index, last_import=replace(last, without=without)), files


def with_addition(
    index: Index,
    addition: Addition,
    held: Months,
    lost: Iterable[str],
    zone: Zone,
    only: Iterable[str] | None = None,
    folder: str = "",
) -> tuple[Index, dict[str, pl.DataFrame]]:
    """The index after a write, and the new files that it names. A lost month starts again from what is added."""
    merged = {m: merge(held.get(m, NO_ROWS), addition.months[m]) for m in (addition.months if only is None else only)}
    names = new_names((month for month, table in merged.items() if not table.equals(held.get(month, NO_ROWS))), folder)
    spans = dict(index.spans)
    for name, span in addition.spans.items():
        ends = (*span, *spans.get(name, ()))
        spans[name] = (min(ends), max(ends))
    new = replace(
        index,
        # A source that had nothing to give does not become the history's publisher.
        publisher=index.publisher or (addition.publisher if addition.months else None),
        months=dict(sorted((index.months | names).items())),
        spans=dict(sorted(spans.items())),
        covered=combined(uncovered(index.covered, lost, zone), addition.covered) if spans else {},
    )
    return new, {name: merged[month] for month, name in names.items()}


def commit(store: Store, zone: Zone, old: Index, new: Index, files: Mapping[str, pl.DataFrame]) -> bool:
    """Store new files and put `new` in the place of `old`. False if another writer came first: start over."""
    new, key = replace(new, rebuilt=False), index_key(zone, old.shelf)
    if new == old:
        return True
    if old.tag is None and files and not old.shelf:
        # The index comes first, so that month files without one always mean a loss, never a first write half done.
        store.put_if(key, old.to_json(), None)
        old, expected = read_index(store, zone), replace(old, rebuilt=False)
        if old != expected:
            return False
    put_files(store, zone, files, new.publisher)
    if not store.put_if(key, new.to_json(), old.tag):
        # A put that reports a lost race may have gone through, so the index itself has to say.
        live = read_index(store, zone, old.shelf)
        if live.rebuilt:  # it may name these files, or it may not
            return False
        if live != new and live.files.isdisjoint(files):
            delete_files(store, zone, files)
            return False
    if not old.shelf:
        _keep_copy(store, zone, new)
    delete_files(store, zone, old.files - new.files)
    return True


def keep_rebuilt(store: Store, zone: Zone, index: Index) -> None:
    """Store an index that had to be rebuilt, so that the next reader need not do it again."""
    if index.rebuilt:
        commit(store, zone, index, index, {})


def warn_of_restarted(months: list[str], zone: Zone) -> None:
    if months:
        log.warning(
            "The history of %s had lost %s, and now has only what was just written of it. "
            "`egf-batch fetch` asks again for days that this left out.",
            zone.name,
            ", ".join(months),
        )


def take_from_shelf(store: Store, zone: Zone, publisher: Publisher) -> None:
    """Put this publisher's shelved history into use in one step, and shelve the one in use."""
    for _ in attempts(f"the history of {zone.name}"):
        shelved, in_use = read_index(store, zone, publisher), read_index(store, zone)
        if in_use.publisher == publisher:
            break
        if in_use.publisher:
            store.put(index_key(zone, in_use.publisher), in_use.to_json())
        if store.put_if(index_key(zone), shelved.to_json(), in_use.tag):
            break
    _keep_copy(store, zone, read_index(store, zone))
    store.delete(index_key(zone, publisher))


def check_publisher(zone: Zone, held: Publisher | None, offered: Publisher | None) -> None:
    if offered and (offered == "simulated") != zone.simulated:
        raise InputError(
            "Simulated and real data are never mixed. Simulated data belongs in --zone SIMULATED, and real data in "
            "its own zone."
        )
    if held and offered and held != offered:
        raise InputError(
            f"The history of {zone.name} comes from {PUBLISHERS[held].publisher}, and this data from "
            f"{PUBLISHERS[offered].publisher}. They define the series differently, so they are not spliced. "
            f"Use another --store, or rebuild the history with `egf-batch fetch --source {offered} --switch-source`."
        )


def _months_in(index: Index, start: datetime | None, end: datetime | None) -> list[str]:
    first, last = month_of(start) if start else "0", month_of(end - end.resolution) if end else "9"
    return [month for month in index.months if first <= month <= last]


def _keep_copy(store: Store, zone: Zone, index: Index) -> None:
    # The write has happened, and an old copy only makes a rebuild slower.
    with suppress(EgfError):
        store.put(history_key(zone, COPY), index.to_json())
