"""A lost index, made again from the month files that are there.

Beside the live files may lie a shelved publisher's, and what killed writers left. The index's copy tells them apart
where it is there and up to date. Otherwise each month goes to the newest file of the publisher in use.
"""

import logging
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import polars as pl

from egf_batch.grid.days import local_day, utc_now
from egf_batch.grid.tables import Publisher
from egf_batch.grid.zones import Zone
from egf_batch.history.coverage import coverage_of, settled
from egf_batch.history.index import COPY, Index, history_key, index_key, parse_index
from egf_batch.history.merge import NO_ROWS
from egf_batch.history.months import parse_month, refill, uncovered
from egf_batch.history.sums import spans_of
from egf_batch.sources.base import defined_by_publisher
from egf_batch.sources.catalogue import PUBLISHERS
from egf_batch.store import Store
from egf_batch.store.base import side_by_side

log = logging.getLogger(__name__)

_MONTH_FILE = re.compile(r"\d{4}-(0[1-9]|1[0-2])\.\w+\.parquet")
# The first release noted no publisher in its files. It knew only these two, so no later source belongs here.
_UNNOTED = ("entsoe", "smard")


@dataclass(frozen=True)
class _File:
    name: str
    table: pl.DataFrame | None = None  # None: damaged
    # The first release noted neither.
    publisher: Publisher | None = None
    written_at: str = ""


def rebuild_index(store: Store, zone: Zone) -> Index:
    """Writes nothing. Empty if there are no month files."""
    folder = history_key(zone, "")
    there = {key.removeprefix(folder) for key in store.list(folder)}
    names = set(filter(_MONTH_FILE.fullmatch, there))
    if not names:
        return Index()
    shelves = {p: shelf.files for p in PUBLISHERS if (shelf := _read(store, index_key(zone, p)))}
    copy = _read(store, history_key(zone, COPY)) or Index()
    if list(shelves) == [copy.publisher]:  # it is from before a switch of publishers
        copy = Index()
    shelved = {name: publisher for publisher, files in shelves.items() for name in files}
    if copy.files <= there and {name[:7] for name in names - shelved.keys()} <= copy.months.keys() and copy.months:
        return copy

    files = side_by_side(lambda name: _open(store, zone, name), sorted(names))
    publisher = copy.publisher if copy.files & names else _in_use(files, shelves, zone)
    own = (f for f in files if (shelved.get(f.name) or f.publisher) in (None, publisher or f.publisher))

    def standing(file: _File) -> tuple[object, ...]:
        if file.table is None:
            return file.name in copy.files, False
        fits = (file.publisher or _publisher_by_columns(file.table.columns, zone)) == publisher
        # Of two files without a time of writing, the fuller is the later: such writers only ever added values.
        return file.name in copy.files, True, fits, file.written_at, sum(file.table.count().row(0))

    chosen = dict(sorted({file.name[:7]: file for file in sorted(own, key=standing)}.items()))
    if gone := copy.months.keys() - chosen.keys():
        log.warning("The history of %s has lost %s. %s", zone.name, ", ".join(sorted(gone)), refill(gone, zone))
    table = pl.concat([NO_ROWS, *(file.table for file in chosen.values() if file.table is not None)], how="diagonal")
    damaged = [month for month, file in chosen.items() if file.table is None]
    covered = uncovered(settled(coverage_of(table, zone), local_day(utc_now(), zone)), damaged, zone)
    publisher = publisher or next((file.publisher for file in chosen.values() if file.publisher), None)
    return Index(publisher, {month: file.name for month, file in chosen.items()}, spans_of(table), covered=covered)


def _read(store: Store, key: str) -> Index | None:
    blob = store.get(key)
    return parse_index(blob.data, store.address(key)) if blob else None


def _open(store: Store, zone: Zone, name: str) -> _File:
    blob = store.get(history_key(zone, name))
    file = _File(name, parse_month(blob.data) if blob else None)
    if blob is None or file.table is None:
        return file
    notes = pl.read_parquet_metadata(blob.data)
    publisher = next((known for known in PUBLISHERS if known == notes.get("publisher")), None)
    return replace(file, publisher=publisher, written_at=notes.get("written_at", ""))


def _in_use(files: list[_File], shelves: Mapping[Publisher, set[str]], zone: Zone) -> Publisher | None:
    if len(shelves) == 1:
        others = Counter(file.publisher for file in files if file.publisher and file.publisher not in shelves)
        return others.most_common(1)[0][0] if others else next(name for name in _UNNOTED if name not in shelves)
    # Only a switch that was killed leaves both on a shelf. The one in use has been written to since, or either will do.
    files = [file for file in files if not any(file.name in names for names in shelves.values())] or files
    if noted := Counter(file.publisher for file in files if file.publisher):
        return noted.most_common(1)[0][0]
    return _publisher_by_columns(
        {name for file in files if file.table is not None for name in file.table.columns}, zone
    )


def _publisher_by_columns(columns: Collection[str], zone: Zone) -> Publisher | None:
    if zone.simulated:
        return "simulated"
    if not any(map(defined_by_publisher, columns)):
        return None
    if {"waste", "run_of_river"} & {*columns}:
        return "entsoe"
    return "smard" if "hydropower" in columns or zone.country == "DE" else "entsoe"
