from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from egf_batch.grid.errors import InputError, TemporaryError
from egf_batch.grid.tables import Readings
from egf_batch.history.archive import read_history, read_index, write_history
from egf_batch.store import open_store
from tests.support.cli import contents
from tests.support.readings import DE_LU, QUARTER, lively, rows, utc

THREE_MONTHS = lively("2024-01-30", 35, load=100)
INDEX = "history/zone=DE-LU/index.json"


def write(store, table, publisher="entsoe"):
    return write_history(store, DE_LU, Readings(table, publisher))


def read(store, *period):
    return read_history(store, DE_LU, *period)[0]


def month_files(store):
    return sum(key.endswith(".parquet") for key in store.list(""))


class Watched:
    """A store that calls `before(method, key)` ahead of each request."""

    def __init__(self, store, before):
        self._store, self._before = store, before

    def __getattr__(self, method):
        def call(*arguments):
            self._before(method, *arguments[:1])
            return getattr(self._store, method)(*arguments)

        return call


def test_what_was_written_is_read_back_and_writing_it_again_touches_nothing(store):
    assert write(store, THREE_MONTHS)
    before = contents(store)
    assert not write(store, THREE_MONTHS)
    assert read(store).equals(THREE_MONTHS)
    assert contents(store) == before


def test_a_revision_wins_a_hole_does_not_and_no_dead_file_stays(store):
    write(store, rows("2024-01-01", load=[1, 2, 3]))
    write(store, rows("2024-01-01", load=[None, 5, float("nan")]))
    assert read(store)["load"].to_list() == [1, 5, 3]
    assert month_files(store) == 1


def test_gaps_are_rows_without_values(store):
    write(store, rows("2024-01-01", step=2 * QUARTER, load=[1, 2]))
    assert read(store)["load"].to_list() == [1, None, 2]


def test_only_the_months_of_the_period_are_read(store):
    write(store, THREE_MONTHS)
    keys = []
    read(Watched(store, lambda method, key: method == "get" and keys.append(key)), utc("2024-02-01"), utc("2024-03-01"))
    assert [key.rpartition("/")[2][:7] for key in keys] == ["index.j", "2024-02"]


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    store = open_store(str(tmp_path_factory.mktemp("store")))
    write(store, THREE_MONTHS)
    return store


@given(st.integers(-3000, 60_000), st.integers(-100, 60_000))
def test_any_period_gives_the_quarter_hours_that_start_in_it(filled, start_minutes, minutes):
    start = (utc("2024-01-30") + timedelta(minutes=start_minutes)).astimezone(DE_LU.tz)
    end = start + timedelta(minutes=minutes)
    assert read(filled, start, end).rows() == [row for row in THREE_MONTHS.rows() if start <= row[0] < end]


def test_racing_writers_lose_nothing(store):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: write(store, THREE_MONTHS[n::6]), range(6)))
    assert read(store).equals(THREE_MONTHS)
    assert month_files(store) == 3


def test_a_reader_starts_over_when_a_month_is_replaced_under_it(store):
    write(store, rows("2024-01-01", load=[1]))
    read_while = Watched(store, lambda _, key: key != INDEX and write(store, rows("2024-01-01", load=[2])))
    assert read(read_while)["load"].to_list() == [2]


def test_a_put_that_went_through_but_reports_a_lost_race_keeps_its_files(store, monkeypatch):
    write(store, rows("2024-01-01", load=[1]))
    put_if = store.put_if
    monkeypatch.setattr(store, "put_if", lambda *arguments: put_if(*arguments) and False)
    assert write(store, rows("2024-01-01", load=[2]))
    assert read(store)["load"].to_list() == [2]
    assert month_files(store) == 1


@pytest.mark.parametrize("failing", ["2024-01", "2024-03", "index"])
def test_a_failed_write_leaves_the_old_history_whole(store, failing):
    write(store, THREE_MONTHS[::2])
    before = read(store)

    def fail(method, key):
        if method.startswith("put") and failing in key:
            raise TemporaryError("disk full")

    with pytest.raises(TemporaryError):
        write(Watched(store, fail), THREE_MONTHS)
    assert read(store).equals(before)


def test_publishers_are_not_spliced_but_prices_fit_either(store):
    write(store, rows("2024-01-01", price=[1]), None)
    assert read_index(store, DE_LU).publisher is None
    write(store, rows("2024-01-01", load=[1]), "smard")
    with pytest.raises(InputError, match="--switch-source"):
        write(store, rows("2024-01-01", load=[2]), "entsoe")
    with pytest.raises(InputError, match="never mixed"):
        write(store, rows("2024-01-01", load=[2]), "simulated")


@pytest.mark.parametrize("data", [None, b"PAR1"])
def test_a_damaged_month_is_named_with_its_remedy(store, data):
    write(store, rows("2024-01-01", load=[1]))
    key = store.list("")[0]
    store.put(key, data) if data else store.delete(key)
    with pytest.raises(InputError, match=f"{key} is damaged.*fetch --zone DE-LU --from 2024-01-01 --to 2024-02-01"):
        read(store)
