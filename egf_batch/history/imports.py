"""Writes that a person makes: checked against the history, counted, and possible to take back."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime

import polars as pl

from egf_batch.grid.errors import InputError
from egf_batch.grid.tables import Readings
from egf_batch.grid.zones import Zone
from egf_batch.history.archive import (
    Addition,
    as_one,
    check_publisher,
    commit,
    outdated,
    read_index,
    read_months,
    warn_of_restarted,
    with_addition,
)
from egf_batch.history.coverage import Coverage
from egf_batch.history.index import Index, LastImport, history_key
from egf_batch.history.merge import NO_ROWS, Changes, count_changes
from egf_batch.history.months import UNDO, get_months, new_names, uncovered
from egf_batch.store import Store
from egf_batch.store.base import attempts
from egf_batch.store.documents import DamagedError

_NEAR_MONTHS = 3  # stored months on either side that a check gets to see


def import_readings(
    store: Store,
    zone: Zone,
    readings: Readings,
    covered: Coverage,
    file_names: Sequence[str],
    now: datetime,
    check: Callable[[pl.DataFrame, Index], None] | None = None,
) -> Changes:
    """As `write_history`. `check` gets the stored months at and near the readings, and raises to refuse them.

    An import that changes no value leaves the one before it to be taken back.
    """
    addition, sources = Addition.of(readings, covered), tuple(file_names)
    for _ in attempts(f"the history of {zone.name}"):
        index = read_index(store, zone)
        if not (read := read_months(store, zone, index, _near(index, addition.months) if check else addition.months)):
            continue
        held, lost = read[0], [month for month in read[1] if month in addition.months]
        if check:
            check(as_one(held, index), index)
        # Second, since another country's table often looks like another publisher's, and no switch mends that.
        check_publisher(zone, index.publisher, readings.publisher)
        new, files = with_addition(index, addition, held, lost, zone)
        after = {month: files[name] for month, name in new.months.items() if name in files}
        before = {month: held[month] for month in after if month in held}
        if after:
            names = new_names(before, UNDO)
            without = Index(index.publisher, names, index.spans, covered=uncovered(index.covered, lost, zone))
            new = replace(new, last_import=LastImport(sources, now, tuple(after), without))
            files |= {names[month]: table for month, table in before.items()}
        if commit(store, zone, index, new, files):
            warn_of_restarted(lost, zone)
            return sum((count_changes(before.get(month, NO_ROWS), table) for month, table in after.items()), Changes())
    raise AssertionError("attempts() raises when it runs out")


def undo_import(store: Store, zone: Zone, now: datetime) -> tuple[LastImport, Changes, Index]:
    """Make the history what it would be had the last import never happened. Gives the new index too."""
    meant = None
    for _ in attempts(f"the history of {zone.name}"):
        index = read_index(store, zone)
        last = index.last_import
        if last is None:
            raise InputError(
                f"The history of {zone.name} in {store.address()} has no import to take back. Only the last one can "
                "be, and only once. To replace values, import the right ones with --force."
            )
        if (meant := meant or (last.files, last.at)) != (last.files, last.at):
            raise InputError("Another import has just come in, so nothing was taken back. Check it, then run again.")
        before = get_months(store, zone, last.without.months)
        read = read_months(store, zone, index, last.months)
        gone = [name for month, name in last.without.months.items() if month not in before]
        if not read or (gone and outdated(store, zone, index)):
            continue
        if gone:
            remedy = "The import cannot be taken back. Import the right values with --force."
            raise DamagedError(store.address(history_key(zone, gone[0])), "it is gone or cannot be read", remedy)
        names = new_names(before)
        months = {month: name for month, name in index.months.items() if month not in last.months} | names
        new = replace(last.without, months=dict(sorted(months.items())), undone_at=now)
        if commit(store, zone, index, new, {names[month]: table for month, table in before.items()}):
            changes = (count_changes(table, before.get(month, NO_ROWS)) for month, table in read[0].items())
            return last, sum(changes, Changes()), new
    raise AssertionError("attempts() raises when it runs out")


def _near(index: Index, months: Iterable[str]) -> set[str]:
    stored = sorted(index.months)
    places = (bisect_left(stored, month) for month in months)
    return {near for place in places for near in stored[max(place - _NEAR_MONTHS, 0) : place + _NEAR_MONTHS + 1]}
