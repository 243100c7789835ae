"""A zone's history in the store: one Parquet file per UTC month, and an index that names them.

A month's file is never changed. A write stores new files and then swaps the index in one conditional put, so it
happens wholly or not at all, and writers that race start over instead of losing each other's values.
"""

import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime

import polars as pl

from egf_batch.grid.days import STEP
from egf_batch.grid.errors import InputError
from egf_batch.grid.tables import TIME, Publisher, Readings
from egf_batch.grid.zones import Zone
from egf_batch.history.merge import merge
from egf_batch.history.sums import Spans, sum_into_series
from egf_batch.store import Store
from egf_batch.store.base import attempts, side_by_side
from egf_batch.store.documents import DamagedError, from_json, from_parquet, to_json, to_parquet

_NO_ROWS = pl.DataFrame(schema={"time": TIME})


@dataclass(frozen=True)
class Index:
    publisher: Publisher | None = None
    months: dict[str, str] = field(default_factory=dict)  # "2024-06": its file's name
    spans: Spans = field(default_factory=dict)
    tag: str | None = None


class _ReplacedError(Exception):
    """Another writer replaced a month's file after the index was read."""


def read_index(store: Store, zone: Zone) -> Index:
    key = _key(zone, "index.json")
    blob = store.get(key)
    if blob is None:
        return Index()
    document = from_json(blob.data, store.address(key))
    spans = {
        name: (datetime.fromisoformat(first), datetime.fromisoformat(last))
        for name, (first, last) in document["spans"].items()
    }
    return Index(document["publisher"], document["months"], spans, blob.tag)


def read_history(
    store: Store, zone: Zone, start: datetime | None = None, end: datetime | None = None
) -> tuple[pl.DataFrame, Index]:
    """Every quarter hour of [start, end) that the history spans: stored columns and the series summed from them.

    Only the months of that period are read.
    """
    for _ in attempts(f"the history of {zone.name}"):
        index = read_index(store, zone)
        if not index.spans:
            return _NO_ROWS, index
        first, last = min(span[0] for span in index.spans.values()), max(span[1] for span in index.spans.values())
        first, stop = max(first, start or first), min(last + STEP, end or last + STEP)
        wanted = [month for month in index.months if _month(first) <= month <= _month(stop - STEP)]
        try:
            months = side_by_side(lambda month, index=index: _read_month(store, zone, index, month), wanted)  # type: ignore[misc]
        except _ReplacedError:
            continue
        columns = pl.DataFrame(schema={"time": TIME, **dict.fromkeys(index.spans, pl.Float64)})
        times = pl.datetime_range(first.astimezone(UTC), stop.astimezone(UTC), STEP, closed="left", eager=True)
        stored = pl.concat([columns, *months], how="diagonal")
        grid = times.to_frame("time").join(stored, on="time", how="left", maintain_order="left")
        return sum_into_series(grid, index.spans, zone), index
    raise AssertionError("attempts() raises when it runs out")


def write_history(store: Store, zone: Zone, readings: Readings) -> bool:
    """Merge readings into the history, all or none. True if anything changed."""
    table = merge(_NO_ROWS, readings.table.fill_nan(None))
    by_month = table.with_columns(month=pl.col("time").dt.truncate("1mo")).partition_by("month")
    new = {_month(part["month"][0]): part.drop("month") for part in by_month}
    for _ in attempts(f"the history of {zone.name}"):
        index = read_index(store, zone)
        _check_publisher(zone, index.publisher, readings.publisher)
        try:
            names = side_by_side(lambda item, index=index: _write_month(store, zone, index, *item), new.items())  # type: ignore[misc]
        except _ReplacedError:
            continue
        written = {month: name for month, name in zip(new, names, strict=True) if name}
        if not written:
            return False
        document = {
            "publisher": index.publisher or readings.publisher,
            "months": dict(sorted((index.months | written).items())),
            "spans": _widened(index.spans, table),
        }
        swapped = store.put_if(_key(zone, "index.json"), to_json(document), index.tag)
        # The index itself says which files are dead: a put that reports a lost race may have gone through.
        touched = {*written.values(), *(index.months[month] for month in written if month in index.months)}
        dead = touched - set(read_index(store, zone).months.values())
        side_by_side(store.delete, [_key(zone, name) for name in dead])
        if swapped:
            return True
    raise AssertionError("attempts() raises when it runs out")


def _key(zone: Zone, name: str) -> str:
    return f"history/zone={zone.name}/{name}"


def _month(moment: datetime) -> str:
    utc = moment.astimezone(UTC)
    return f"{utc.year:04}-{utc.month:02}"


def _read_month(store: Store, zone: Zone, index: Index, month: str) -> pl.DataFrame:
    if month not in index.months:
        return _NO_ROWS
    key = _key(zone, index.months[month])
    if blob := store.get(key):
        return from_parquet(blob.data, store.address(key))
    if read_index(store, zone).tag != index.tag:
        raise _ReplacedError
    raise DamagedError(store.address(key), "the history's index names it, but it is gone")


def _write_month(store: Store, zone: Zone, index: Index, month: str, new: pl.DataFrame) -> str | None:
    old = _read_month(store, zone, index, month)
    merged = merge(old, new)
    if merged.equals(old):
        return None
    name = f"{month}.{secrets.token_hex(6)}.parquet"
    store.put(_key(zone, name), to_parquet(merged))
    return name


def _widened(spans: Spans, table: pl.DataFrame) -> Spans:
    widened = dict(spans)
    for name in table.drop("time").columns:
        times = table["time"].filter(table[name].is_not_null())
        ends = (times[0], times[-1], *spans.get(name, ()))
        widened[name] = (min(ends), max(ends))
    return dict(sorted(widened.items()))


def _check_publisher(zone: Zone, held: Publisher | None, offered: Publisher | None) -> None:
    if offered and (offered == "simulated") != zone.simulated:
        raise InputError("Simulated and real data are never mixed. Simulated data belongs in --zone SIMULATED.")
    if held and offered and held != offered:
        raise InputError(
            f"The history of {zone.name} comes from {held}, and this data from {offered}. They define the series "
            f"differently, so they are not spliced. Use another --store, or rebuild the history with "
            f"`egf-batch fetch --source {offered} --switch-source`."
        )
