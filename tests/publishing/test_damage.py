"""A damaged pointer, slot or run folder is reported, breaks no reader, and is mended by the next job."""

import json

import pytest

from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY
from egf_batch.grid.errors import InputError
from egf_batch.pipelines.forecast import forecast
from egf_batch.pipelines.status import status
from egf_batch.pipelines.window import window
from tests.support.grids import run_published
from tests.support.operation import TODAY, add_version, at, fill, published

LATEST = "latest/zone=SIMULATED/"
SLOT = "forecasts/zone=SIMULATED/date=2024-06-15/issue=1830/forecast.parquet"


def run(store, on=TODAY, clock="18:30", day=None, **options):
    return forecast(at(store, on, clock), day, Request(models=("ensemble",)), offline=True, **options)


def kinds(store):
    return [problem["kind"] for problem in status(at(store, clock="19:45"))["problems"]]


@pytest.mark.parametrize("key", [LATEST + "latest.json", LATEST + "1830.json", SLOT])
def test_a_damaged_pointer_or_slot(store, key):
    fill(store)
    add_version(at(store))
    run(store, TODAY - DAY)
    run_id, pointers = run(store).run.manifest["run_id"], published(store)
    wrong_date = json.dumps(json.loads(store.get(LATEST + "1830.json").data) | {"date": 5}).encode()
    for garbage in (b"", b"[]", b'{"format_version": 1}', wrong_date, store.get(key).data[:99]):
        store.put(key, garbage)
        assert kinds(store) == ["damaged_run"]
        for which in ((), (TODAY + DAY,), (None, Request().issue_time), (TODAY + DAY, Request().issue_time)):
            assert run_published(at(store), *which).manifest["run_id"] == run_id
        assert window(at(store), 3, TODAY + DAY).issued_at == at(store).now()
    assert run(store, clock="20:30", scheduled=True).skipped
    assert (published(store), kinds(store)) == (pointers, [])


@pytest.mark.parametrize(("key", "day"), [(LATEST + "latest.json", TODAY - DAY), (SLOT, TODAY + DAY)])
def test_damage_does_not_hand_a_pointer_or_a_slot_to_a_backfill(filled, key, day):
    run(filled)
    before = published(filled)
    filled.put(key, b"damaged")
    run(filled, TODAY + DAY * 2, day=day)
    assert before.items() <= published(filled).items()


@pytest.mark.parametrize("name", ["manifest.json", "forecast.parquet", "inputs.parquet", "forecast.csv"])
@pytest.mark.parametrize("garbage", [None, b'{"format_version": 1}'])
def test_a_scheduled_run_makes_a_damaged_run_again(serving, name, garbage):
    key = run(serving, scheduled=True).run.manifest["prefix"] + name
    serving.put(key, garbage) if garbage else serving.delete(key)
    assert kinds(serving) == ["damaged_run"]
    assert window(at(serving), 3).status == "ok"
    again = run(serving, clock="20:30", scheduled=True)
    assert (set(published(serving).values()), kinds(serving)) == ({again.run.manifest["run_id"]}, [])


def test_status_reports_a_damaged_history_and_the_job_stores_a_rebuilt_index(filled):
    filled.delete("history/zone=SIMULATED/index.json")
    assert "damaged_history" in kinds(filled)
    run(filled)
    assert kinds(filled) == []
    filled.put(next(key for key in filled.list("history/") if "2024-06" in key), b"PAR1")
    assert kinds(filled) == ["damaged_history"]
    with pytest.raises(InputError, match="Import the days from 2024-06-01 to 2024-07-01 again"):
        run(filled)
