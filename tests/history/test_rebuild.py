"""A lost index or month costs nothing but itself."""

import json
import tarfile
from contextlib import suppress
from datetime import date

import polars as pl
import pytest

from egf_batch.grid.errors import InputError, TemporaryError
from egf_batch.grid.tables import Readings
from egf_batch.history.archive import read_history, read_index, take_from_shelf, write_history
from egf_batch.history.imports import import_readings, undo_import
from egf_batch.store import open_store
from egf_batch.store.documents import to_parquet
from testbed.watched import Watched
from tests.support.cli import contents
from tests.support.readings import DE_LU, lively, rows, utc

TABLE = lively("2024-01-30", 35, load=100)
REVISED = TABLE.with_columns(pl.col("load") + 1)
FOLDER = "history/zone=DE-LU/"
INDEX, COPY = FOLDER + "index.json", FOLDER + "index.copy.json"
NOW = utc("2025-01-01")
losses = pytest.mark.parametrize("lost", [[INDEX], [INDEX, COPY]], ids=["index", "index and copy"])


def write(store, table, publisher="entsoe", **more):
    return write_history(store, DE_LU, Readings(table, publisher), **more)


def read(store):
    return read_history(store, DE_LU)[0]


def lose(store, keys):
    for key in keys:
        store.delete(key)


def file_of(store, month):
    return FOLDER + read_index(store, DE_LU).months[month]


def killed(store, table, before):
    """A write that ends, with no cleaning up, before the first key that `before` picks."""

    def die(key):
        if before(key):
            raise SystemExit

    with suppress(SystemExit):
        write(Watched(store, before=die), table)


@losses
@pytest.mark.parametrize("garbage", [None, b"", b'{"format_version": 1, "spans": 3}'])
def test_readers_get_all_of_it_and_the_next_write_keeps_all_of_it(store, lost, garbage, caplog):
    write(store, TABLE[:-1], "smard")
    for key in lost:
        store.delete(key) if garbage is None else store.put(key, garbage)
    before = contents(store)
    assert read(store).equals(TABLE[:-1])
    assert (contents(store), "is rebuilt from the 3 months" in caplog.text) == (before, True)
    write(store, TABLE[-1:], None)
    index = read_index(store, DE_LU)
    assert (index.rebuilt, index.publisher, read(store).equals(TABLE)) == (False, "smard", True)


def test_an_index_of_a_newer_release_is_not_taken_for_damage(store):
    write(store, TABLE)
    store.put(INDEX, b'{"format_version": 99}')
    with pytest.raises(InputError, match="Upgrade"):
        write(store, REVISED)


def test_what_a_killed_writer_never_committed_stays_out(store):
    write(store, TABLE)
    killed(store, REVISED, before=lambda key: key == INDEX)
    assert len(store.list("")) == 2 * 3 + 2
    lose(store, [INDEX])
    assert read(store).equals(TABLE)


@losses
def test_what_a_killed_writer_never_deleted_stays_out(store, lost):
    write(store, TABLE)
    old = store.list(FOLDER)[:3]
    killed(store, REVISED, before=old.__contains__)
    assert set(old) < set(store.list(FOLDER))
    lose(store, lost)
    assert read(store).equals(REVISED)


def test_a_first_write_that_was_killed_is_no_history(store):
    killed(store, TABLE, before=lambda key: "2024-03" in key)
    assert any(key.endswith(".parquet") for key in store.list(""))
    assert read(store).is_empty()


def test_a_copy_that_is_out_of_date_hides_nothing(store):
    write(store, TABLE[:500])
    stale = store.get(COPY).data
    write(store, REVISED[400:])
    store.put(COPY, stale)
    lose(store, [INDEX])
    assert read(store).equals(pl.concat([TABLE[:400], REVISED[400:]]))


@losses
@pytest.mark.parametrize("switched", [False, True])
def test_a_shelved_publisher_stays_on_its_shelf(store, lost, switched):
    write(store, TABLE[500:], "smard")
    write(store, REVISED, "entsoe", shelf="entsoe")
    if switched:
        take_from_shelf(store, DE_LU, "entsoe")
    lose(store, lost)
    assert read(store).equals(REVISED if switched else TABLE[500:])
    assert read_index(store, DE_LU).publisher == ("entsoe" if switched else "smard")


@losses
def test_the_way_back_from_an_import_is_not_taken_for_the_history(store, lost):
    write(store, TABLE)
    import_readings(store, DE_LU, Readings(REVISED, "entsoe"), {}, [], NOW)
    lose(store, lost)
    assert read(store).equals(REVISED)
    if COPY not in lost:
        undo_import(store, DE_LU, NOW)
        assert read(store).equals(TABLE)


def test_of_two_files_of_the_first_release_the_fuller_is_the_later(store):
    store.put(FOLDER + "2024-01.ff.parquet", to_parquet(rows("2024-01-01", load=[1])))
    store.put(FOLDER + "2024-01.00.parquet", to_parquet(rows("2024-01-01", load=[2, 3])))
    assert read(store)["load"].to_list() == [2, 3]


@pytest.mark.parametrize("name", ["store", "weather-store"])
def test_a_released_store_comes_back_as_it_was(shared, tmp_path, name):
    with tarfile.open(shared / "released/1cb8016.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    store = open_store(str(tmp_path / name))
    table, index = read_history(store, DE_LU)
    lose(store, [INDEX])
    again, rebuilt = read_history(store, DE_LU)
    assert again.equals(table.select(again.columns))
    assert (rebuilt.publisher, rebuilt.months, rebuilt.spans) == (index.publisher, index.months, index.spans)
    assert rebuilt.covered["load"] == index.covered["load"]


@pytest.mark.parametrize("fault", ["truncated", "gone"])
def test_a_lost_month_starts_again_and_its_days_are_to_be_fetched(store, fault, caplog):
    write(store, TABLE, covered={"load": [(date(2024, 1, 31), date(2024, 3, 3))]})
    key = file_of(store, "2024-02")
    store.delete(key) if fault == "gone" else store.put(key, store.get(key).data[:999])
    write(store, TABLE[500:501])
    assert "had lost 2024-02" in caplog.text
    covered = json.loads(store.get(INDEX).data)["covered"]["load"]
    assert covered == [["2024-01-31", "2024-01-31"], ["2024-03-02", "2024-03-03"]]
    write(store, TABLE)
    assert read(store).equals(TABLE)


@losses
def test_a_rebuild_does_not_drop_a_damaged_month_in_silence(store, lost):
    write(store, TABLE)
    store.put(file_of(store, "2024-02"), b"PAR1")
    lose(store, lost)
    with pytest.raises(InputError, match=r"2024-02\S* is damaged"):
        read(store)


def test_a_store_that_is_down_is_not_taken_for_a_lost_month(store, monkeypatch):
    write(store, TABLE)
    before, get = contents(store), store.get

    def down(key):
        if key.endswith(".parquet"):
            raise TemporaryError("down")
        return get(key)

    with monkeypatch.context() as patch:
        patch.setattr(store, "get", down)
        with pytest.raises(TemporaryError):
            write(store, TABLE[:1])
    assert contents(store) == before
