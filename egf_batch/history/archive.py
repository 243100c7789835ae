"""A zone's history in the store: one Parquet file per UTC month, and an index that names them.

A month's file is never changed. A write stores new files and then swaps the index in one conditional put, so it
happens wholly or not at all, and writers that race start over instead of losing each other's values.

The history of a publisher that is not in use lies on a shelf: an index of its own in the same folder.
"""

import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import partial

import polars as pl

from egf_batch.grid.days import STEP
from egf_batch.grid.errors import EgfError, InputError
from egf_batch.grid.tables import TIME, Publisher, Readings
from egf_batch.grid.zones import Zone
from egf_batch.history.coverage import Coverage, combined
from egf_batch.history.merge import NO_ROWS, merge
from egf_batch.history.sums import Spans, spans_of, sum_into_series
from egf_batch.store import Store
from egf_batch.store.base import attempts, side_by_side
from egf_batch.store.documents import DamagedError, from_json, from_parquet, to_json, to_parquet

PUBLISHER_NAMES = {"entsoe": "ENTSO-E", "smard": "SMARD", "simulated": "the simulation"}


@dataclass(frozen=True)
class Index:
    publisher: Publisher | None = None
    months: dict[str, str] = field(default_factory=dict)  # "2024-06": its file's name
    spans: Spans = field(default_factory=dict)
    tag: str | None = None
    covered: Coverage = field(default_factory=dict)
    shelf: Publisher | None = None

    def to_json(self) -> bytes:
        return to_json({name: getattr(self, name) for name in ("publisher", "months", "spans", "covered")})


class _ReplacedError(Exception):
    """Another writer replaced a month's file after the index was read."""


def read_index(store: Store, zone: Zone, shelf: Publisher | None = None) -> Index:
    key = _index_key(zone, shelf)
    blob = store.get(key)
    if blob is None:
        return Index(shelf=shelf)
    document = from_json(blob.data, store.address(key))
    try:
        spans = {
            name: (datetime.fromisoformat(first), datetime.fromisoformat(last))
            for name, (first, last) in document["spans"].items()
        }
        covered = {
            name: [(date.fromisoformat(first), date.fromisoformat(last)) for first, last in periods]
            for name, periods in document.get("covered", {}).items()
        }
        return Index(document["publisher"], dict(document["months"]), spans, blob.tag, covered, shelf)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise DamagedError(store.address(key), "it is not the index of a history") from error


def read_history(
    store: Store, zone: Zone, start: datetime | None = None, end: datetime | None = None
) -> tuple[pl.DataFrame, Index]:
    """Every quarter hour of [start, end) that the history spans: stored columns and the series summed from them.

    Only the months of that period are read.
    """
    for _ in attempts(f"the history of {zone.name}"):
        index = read_index(store, zone)
        if not index.spans:
            return NO_ROWS, index
        first, last = min(span[0] for span in index.spans.values()), max(span[1] for span in index.spans.values())
        if start and start > first:
            first = start.astimezone(UTC) + (first - start) % STEP
        stop = max(first, min(last + STEP, end or last + STEP))
        wanted = [month for month in index.months if _month(first) <= month <= _month(stop - STEP)]
        try:
            months = side_by_side(partial(_read_month, store, zone, index), wanted)
        except _ReplacedError:
            continue
        columns = pl.DataFrame(schema={"time": TIME, **dict.fromkeys(index.spans, pl.Float64)})
        times = pl.datetime_range(first.astimezone(UTC), stop.astimezone(UTC), STEP, closed="left", eager=True)
        stored = pl.concat([columns, *months], how="diagonal")
        grid = times.to_frame("time").join(stored, on="time", how="left", maintain_order="left")
        return sum_into_series(grid, index.spans, zone), index
    raise AssertionError("attempts() raises when it runs out")


def write_history(
    store: Store, zone: Zone, readings: Readings, covered: Coverage | None = None, shelf: Publisher | None = None
) -> bool:
    """Merge readings into the history, all or none, and note the days they cover. True if any value changed."""
    table = merge(NO_ROWS, readings.table.fill_nan(None))
    by_month = table.with_columns(month=pl.col("time").dt.truncate("1mo")).partition_by("month")
    new = {_month(part["month"][0]): part.drop("month") for part in by_month}
    changed = False
    for _ in attempts(f"the history of {zone.name}"):
        index = read_index(store, zone, shelf)
        check_publisher(zone, index.publisher, readings.publisher)
        try:
            old = dict(zip(new, side_by_side(partial(_read_month, store, zone, index), new), strict=True))
        except _ReplacedError:
            continue
        merged = {month: merge(old[month], part) for month, part in new.items()}
        written = _put_months(store, zone, {month: t for month, t in merged.items() if not t.equals(old[month])})
        # A source that had nothing to give does not become the history's publisher.
        publisher = index.publisher or (readings.publisher if new else None)
        now_covered = combined(index.covered, covered or {}) if index.months or new else {}
        if not written and (publisher, now_covered) == (index.publisher, index.covered):
            return changed
        months = dict(sorted((index.months | written).items()))
        document = Index(publisher, months, _widened(index.spans, table), covered=now_covered).to_json()
        if not store.put_if(_index_key(zone, shelf), document, index.tag):
            # A put that reports a lost race may have gone through, so the index itself says which files are dead.
            live = read_index(store, zone, shelf).months
            won = [month for month, name in written.items() if live.get(month) == name]
            dead = [index.months.get(month) if month in won else name for month, name in written.items()]
            _delete(store, zone, dead)
            changed |= bool(won)
            continue
        _delete(store, zone, map(index.months.get, written))
        return changed or bool(written)
    raise AssertionError("attempts() raises when it runs out")


def take_from_shelf(store: Store, zone: Zone, publisher: Publisher) -> None:
    """Put this publisher's shelved history into use in one step, and shelve the one in use."""
    for _ in attempts(f"the history of {zone.name}"):
        shelved, in_use = read_index(store, zone, publisher), read_index(store, zone)
        if in_use.publisher == publisher:
            break
        if in_use.publisher:
            store.put(_index_key(zone, in_use.publisher), in_use.to_json())
        if store.put_if(_index_key(zone, None), shelved.to_json(), in_use.tag):
            break
    store.delete(_index_key(zone, publisher))


def check_publisher(zone: Zone, held: Publisher | None, offered: Publisher | None) -> None:
    if offered and (offered == "simulated") != zone.simulated:
        raise InputError(
            "Simulated and real data are never mixed. Simulated data belongs in --zone SIMULATED, and real data in "
            "its own zone."
        )
    if held and offered and held != offered:
        raise InputError(
            f"The history of {zone.name} comes from {PUBLISHER_NAMES[held]}, and this data from "
            f"{PUBLISHER_NAMES[offered]}. They define the series differently, so they are not spliced. Use another "
            f"--store, or rebuild the history with `egf-batch fetch --source {offered} --switch-source`."
        )


def _key(zone: Zone, name: str) -> str:
    return f"history/zone={zone.name}/{name}"


def _index_key(zone: Zone, shelf: Publisher | None) -> str:
    return _key(zone, f"shelved-{shelf}.json" if shelf else "index.json")


def _month(moment: datetime) -> str:
    utc = moment.astimezone(UTC)
    return f"{utc.year:04}-{utc.month:02}"


def _read_month(store: Store, zone: Zone, index: Index, month: str) -> pl.DataFrame:
    if month not in index.months:
        return NO_ROWS
    key = _key(zone, index.months[month])
    if blob := store.get(key):
        return from_parquet(blob.data, store.address(key))
    if read_index(store, zone, index.shelf).tag != index.tag:
        raise _ReplacedError
    raise DamagedError(store.address(key), "the history's index names it, but it is gone")


def _put_months(store: Store, zone: Zone, tables: dict[str, pl.DataFrame]) -> dict[str, str]:
    names = {month: f"{month}.{secrets.token_hex(6)}.parquet" for month in tables}
    stored: list[str] = []

    def put(month: str) -> None:
        store.put(_key(zone, names[month]), to_parquet(tables[month]))
        stored.append(names[month])

    try:
        side_by_side(put, tables)
    except EgfError:
        _delete(store, zone, stored)
        raise
    return names


def _delete(store: Store, zone: Zone, names: Iterable[str | None]) -> None:
    # A file that no index names harms nothing, so failing to delete it does not fail the write.
    with suppress(EgfError):
        side_by_side(store.delete, [_key(zone, name) for name in names if name])


def _widened(spans: Spans, table: pl.DataFrame) -> Spans:
    widened = dict(spans)
    for name, span in spans_of(table).items():
        ends = (*span, *spans.get(name, ()))
        widened[name] = (min(ends), max(ends))
    return dict(sorted(widened.items()))
