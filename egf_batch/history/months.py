"""The files of a history: one for each UTC month, written once under a name of its own."""

import secrets
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime

import polars as pl

from egf_batch.grid.days import DAY, STEP, local_day, utc_now
from egf_batch.grid.errors import EgfError
from egf_batch.grid.tables import TIME, Publisher
from egf_batch.grid.zones import Zone
from egf_batch.history.coverage import Coverage, Days, lacking
from egf_batch.history.index import history_key
from egf_batch.store import Store
from egf_batch.store.base import side_by_side
from egf_batch.store.documents import DamagedError, from_parquet, to_parquet

Months = dict[str, pl.DataFrame]  # by "2024-06"
UNDO = "undo/"  # the folder of the months as they would be without the last import


def month_of(moment: datetime) -> str:
    utc = moment.astimezone(UTC)
    return f"{utc.year:04}-{utc.month:02}"


def by_month(table: pl.DataFrame) -> Months:
    parts = table.with_columns(month=pl.col("time").dt.truncate("1mo")).partition_by("month")
    return {month_of(part["month"][0]): part.drop("month") for part in parts}


def days_of(month: str, zone: Zone) -> Days:
    """The local days that have a quarter hour in it."""
    start = datetime.fromisoformat(f"{month}-01T00:00Z")
    return local_day(start, zone), local_day((start + DAY * 31).replace(day=1) - STEP, zone)


def uncovered(covered: Coverage, months: Iterable[str], zone: Zone) -> Coverage:
    """Without the days of these months, so that they are fetched again."""
    lost = {"lost": sorted(days_of(month, zone) for month in months)}
    if not lost["lost"]:
        return covered
    left = {name: [d for days in periods for d in lacking(lost, lost, days)] for name, periods in covered.items()}
    return {name: periods for name, periods in left.items() if periods}


def parse_month(data: bytes) -> pl.DataFrame | None:
    """None if it is damaged."""
    with suppress(DamagedError):
        table = from_parquet(data, "")
        return table if table.schema.get("time") == TIME else None
    return None


def get_months(store: Store, zone: Zone, names: Mapping[str, str]) -> Months:
    """Those of these files, by month, that are there and can be read."""

    def get(name: str) -> pl.DataFrame | None:
        blob = store.get(history_key(zone, name))
        return parse_month(blob.data) if blob else None

    tables = zip(names, side_by_side(get, names.values()), strict=True)
    return {month: table for month, table in tables if table is not None}


def new_names(months: Iterable[str], folder: str = "") -> dict[str, str]:
    return {month: f"{folder}{month}.{secrets.token_hex(6)}.parquet" for month in months}


def put_files(store: Store, zone: Zone, tables: Mapping[str, pl.DataFrame], publisher: Publisher | None) -> None:
    """Store tables by file name. Each notes what is needed to rebuild a lost index."""
    notes = {"publisher": publisher or "", "written_at": utc_now().isoformat(timespec="microseconds")}
    stored: list[str] = []

    def put(name: str) -> None:
        store.put(history_key(zone, name), to_parquet(tables[name], **notes))
        stored.append(name)

    try:
        side_by_side(put, tables)
    except EgfError:
        delete_files(store, zone, stored)
        raise


def delete_files(store: Store, zone: Zone, names: Iterable[str]) -> None:
    # A file that no index names harms nothing, so failing to delete it does not fail the write.
    with suppress(EgfError):
        side_by_side(store.delete, [history_key(zone, name) for name in names])


def refill(months: Iterable[str], zone: Zone) -> str:
    """The remedy for months that are lost."""
    ends: list[date] = sorted(day for month in months for day in days_of(month, zone))
    return (
        f"Import the days from {ends[0]} to {ends[-1]} again, or run "
        f"`egf-batch fetch --zone {zone.name} --from {ends[0]} --to {ends[-1]}`."
    )
