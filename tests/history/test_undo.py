"""Taking an import back gives the history that there would have been without it."""

import itertools
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from egf_batch.grid.errors import InputError
from egf_batch.grid.tables import Readings
from egf_batch.history.archive import read_history, read_index, write_history
from egf_batch.history.imports import import_readings, undo_import
from egf_batch.history.merge import NO_ROWS, Changes, count_changes, merge
from egf_batch.store import open_store
from testbed.watched import Watched
from tests.support.readings import DE_LU, lively, rows, utc

TABLE = lively("2024-01-30", 35, load=100)
WRONG = lively("2024-02-20", 45, load=0.1, gas=1)
NOW = utc("2025-01-01")


def fetch(store, table, covered=None):
    write_history(store, DE_LU, Readings(table, "entsoe"), covered)


def bring_in(store, table, covered=None):
    return import_readings(store, DE_LU, Readings(table, "entsoe"), covered or {}, ["a.csv"], NOW)


def undo(store):
    return undo_import(store, DE_LU, NOW)[1]


def state(store):
    table, index = read_history(store, DE_LU)
    return table.to_dict(as_series=False), index.publisher, index.spans, index.covered, list(index.months)


def dead_files(store):
    return {key.partition("DE-LU/")[2] for key in store.list("") if "parquet" in key} - read_index(store, DE_LU).files


cells = st.lists(st.sampled_from([None, 1.0, 2.0, 3.0]), min_size=5, max_size=5)
tables = st.dictionaries(st.sampled_from(["load", "hydro", "reservoir", "pumped_storage"]), cells, min_size=1).map(
    lambda columns: rows("2024-01-10", step=timedelta(days=13), **columns)
)
days = st.integers(1, 9).map(lambda day: {"load": [(date(2024, 1, day), date(2024, 1, day + 1))]})
writes = st.tuples(tables, days)


@given(st.lists(writes, max_size=2), writes, st.lists(writes, max_size=2))
def test_it_is_as_if_the_import_had_never_happened(earlier, imported, later):
    with tempfile.TemporaryDirectory() as folder:
        store, twin = (open_store(f"{folder}/{name}") for name in "ab")
        for write in earlier:
            fetch(store, *write)
        if bring_in(store, *imported) == Changes():
            return
        for write in later:
            fetch(store, *write)
        for write in (*earlier, *later):
            fetch(twin, *write)
        undo(store)
        assert state(store) == state(twin)
        assert not dead_files(store)


@given(tables, tables)
def test_the_counts_are_those_of_the_values(old, new):
    old = merge(NO_ROWS, old)
    new = merge(old, new)
    a, b = (
        {(row["time"], k): v for row in t.to_dicts() for k, v in row.items() if v and k != "time"} for t in (old, new)
    )
    changed = sum(a[cell] != b[cell] for cell in a.keys() & b.keys())
    assert count_changes(old, new) == Changes(len(b.keys() - a.keys()), changed, len(a.keys() - b.keys()))


def test_a_fetch_that_only_confirmed_a_value_keeps_it(store):
    bring_in(store, rows("2024-01-01", load=[1, 2]))
    fetch(store, rows("2024-01-01", load=[1]))
    assert undo(store) == Changes(removed=1)
    assert read_history(store, DE_LU)[0]["load"].to_list() == [1]


def test_only_the_last_import_that_changed_something_goes_and_only_once(store):
    bring_in(store, TABLE)
    before = state(store)
    bring_in(store, WRONG)
    assert (state(store) != before, bring_in(store, WRONG)) == (True, Changes())
    undo(store)
    with pytest.raises(InputError, match="no import to take back"):
        undo(store)
    assert (state(store), dead_files(store)) == (before, set())


@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("step", ["import", "undo"])
def test_a_kill_at_any_write_leaves_one_state_or_the_other_and_the_way_back(store, moment, step):
    fetch(store, TABLE)
    clean, seen = state(store), []
    bring_in(store, WRONG)
    spoilt = state(store)
    undo(store)
    for fatal in range(9):
        numbers = itertools.count()

        def die(key, numbers=numbers, fatal=fatal):
            if next(numbers) >= fatal:
                raise SystemExit

        dying = Watched(store, **{moment: die})
        with suppress(SystemExit):
            bring_in(dying if step == "import" else store, WRONG)
            if step == "undo":
                undo(dying)
        seen.append(state(store))
        if seen[-1] == spoilt:
            undo(store)
        assert state(store) == clean
    assert {[clean, spoilt].index(each) for each in seen} == {0, 1}


def test_fetches_that_race_with_it_lose_nothing(store):
    bring_in(store, TABLE.with_columns(pl.col("load") / 1000))
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda n: undo(store) if n == 4 else fetch(store, TABLE[n::5]), range(5)))
    assert read_history(store, DE_LU)[0].drop_nulls().equals(TABLE.filter(pl.int_range(pl.len()) % 5 != 4))


def test_an_import_that_overtakes_it_is_not_taken_back_in_its_place(store):
    bring_in(store, WRONG)

    def overtake(key):
        import_readings(store, DE_LU, Readings(TABLE, "entsoe"), {}, ["b.csv"], NOW)

    with pytest.raises(InputError, match="Another import"):
        undo(Watched(store, before=overtake))
    assert read_index(store, DE_LU).last_import.files == ("b.csv",)


def test_a_put_that_went_through_but_reports_a_lost_race_counts_once(store, monkeypatch):
    put_if = store.put_if
    monkeypatch.setattr(store, "put_if", lambda *arguments: put_if(*arguments) and False)
    assert (bring_in(store, TABLE), undo(store)) == (Changes(added=len(TABLE)), Changes(removed=len(TABLE)))


def test_a_damaged_way_back_is_refused_and_holds_up_no_fetch(store):
    fetch(store, TABLE)
    bring_in(store, WRONG)
    store.put(store.list("history/zone=DE-LU/undo/")[0], b"PAR1")
    with pytest.raises(InputError, match="cannot be taken back"):
        undo(store)
    fetch(store, TABLE)
    assert read_history(store, DE_LU)[0]["load"].head(len(TABLE)).equals(TABLE["load"])
    assert read_index(store, DE_LU).last_import is None
