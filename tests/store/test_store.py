"""One set of tests for a folder and for a real S3 server."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from egf_batch.grid.errors import InputError
from egf_batch.store import open_store
from egf_batch.store.base import side_by_side, update
from egf_batch.store.documents import DamagedError, read_json


def test_what_is_put_comes_back_until_it_is_deleted(store):
    key = "zone=DE-LU/a b+ü%20.bin"
    assert store.get(key) is None
    for data in (b"", os.urandom(3_000_000)):
        store.put(key, data)
        assert store.get(key).data == data
    assert store.list("") == [key]
    store.delete(key)
    store.delete(key)
    assert (store.get(key), store.list("")) == (None, [])


def test_a_conditional_put_needs_the_present_tag(store):
    assert store.put_if("key", b"first", None)
    assert not store.put_if("key", b"again", None)
    first = store.get("key").tag
    assert store.put_if("key", b"second", first)
    assert not store.put_if("key", b"stale", first)
    assert store.get("key").data == b"second"


def test_a_race_has_one_winner(store):
    for round_ in range(10):
        tag = store.get("key").tag if round_ else None
        offers = [f"{round_}-{racer}".encode() for racer in range(8)]
        won = side_by_side(lambda offer, tag=tag: store.put_if("key", offer, tag), offers)
        assert won.count(True) == 1
        assert store.get("key").data == offers[won.index(True)]


def test_updates_at_once_lose_nothing(store):
    side_by_side(lambda number: update(store, "key", lambda old: (old or b"") + bytes([number])), range(40))
    assert sorted(store.get("key").data) == list(range(40))


def test_a_reader_sees_a_whole_object_while_it_is_replaced(store):
    wholes = [bytes([number]) * 500_000 for number in range(12)]
    store.put("key", wholes[0])
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(lambda: [store.put("key", whole) for whole in wholes])
        while not writing.done():
            assert store.get("key").data in wholes
    assert store.get("key").data == wholes[-1]


def test_a_listing_is_sorted_keeps_to_its_prefix_and_goes_past_one_page(store, store_address):
    keys = [f"many/{number // 100}/{number:04}" for number in range(1010)]
    side_by_side(lambda key: store.put(key, b""), [*keys, "many-more/0"])
    open_store(f"{store_address}-neighbour").put("many/0", b"")
    assert store.list("many/") == sorted(keys)
    assert store.list("none/") == []


@pytest.mark.parametrize("data", [b"", b"{", b"[]", b"{}", b"\xff\xfe\xfd", b'{"format_version": "1"}'])
def test_damaged_json_is_named(store, data):
    store.put("a.json", data)
    with pytest.raises(DamagedError, match=r"a\.json is damaged"):
        read_json(store, "a.json")


def test_a_newer_format_asks_for_an_upgrade(store):
    store.put("a.json", b'{"format_version": 99}')
    with pytest.raises(InputError, match="Upgrade"):
        read_json(store, "a.json")


@pytest.mark.parametrize("address", ["gs://key:hunter2@bucket", "s3://", "s3://key:hunter2@bucket/prefix"])
def test_a_wrong_address_is_refused_without_being_quoted(address):
    with pytest.raises(InputError, match="s3://bucket/prefix") as refusal:
        open_store(address)
    assert "hunter2" not in str(refusal.value)


def test_reading_a_folder_that_is_not_there_does_not_make_it(tmp_path):
    store = open_store(str(tmp_path / "typo"))
    assert (store.get("key"), store.list("")) == (None, [])
    assert not (tmp_path / "typo").exists()


def test_a_file_is_no_store(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Point --store at a folder"):
        open_store(str(tmp_path / "file")).put("key", b"")


def test_what_a_killed_writer_left_is_swept_once_it_is_old(tmp_path):
    store = open_store(str(tmp_path))
    store.put("key", b"")
    old, young = tmp_path / ".scratch/old.part", tmp_path / ".scratch/young.part"
    old.touch()
    young.touch()
    os.utime(old, (0, 0))
    update(store, "key", lambda _: b"new")
    assert (old.exists(), young.exists(), store.list("")) == (False, True, ["key"])
