"""The layout of a published run, and the rules by which slots and pointers move."""

import itertools
import random
from dataclasses import replace
from datetime import date, timedelta

import polars as pl
import pytest

from egf_batch.grid.errors import InputError
from egf_batch.publishing.runs import Run, best_runs, publish, read_run, run_prefix
from egf_batch.store.base import side_by_side
from egf_batch.store.documents import DamagedError, read_json
from testbed.watched import Watched
from tests.support.cli import contents
from tests.support.operation import ZONE, grid, published

LATEST = "latest/zone=SIMULATED/"
_made = itertools.count()


def a_run(day="2024-06-15", issue="1830", **changes):
    """A small run, created after all that were made before it."""
    number, eve = next(_made), date.fromisoformat(day) - timedelta(1)
    run_id = f"run{number:05}"
    manifest = {
        "zone": ZONE.name,
        "run_id": run_id,
        "prefix": run_prefix(ZONE, day, issue, run_id),
        "date": day,
        "days": 1,
        "issue": issue,
        "issued_at": f"{eve}T{issue[:2]}:{issue[2:]}:00Z",
        "created_at": f"{eve}T20:00:00.{number:06}Z",
        "issue_timezone": "Europe/Berlin",
        "backfill": False,
        "revision": 0,
        "status": "ok",
        "in_sample": False,
        "models": ["ensemble"],
    }
    return Run(grid().head(2).select("time", run=pl.lit(run_id)), grid().head(2), manifest | changes)


def put(store, run):
    publish(store, ZONE, run, {"report.html": run.manifest["run_id"].encode()})
    return run.manifest["run_id"]


def slot(day="2024-06-15", issue="1830"):
    return f"forecasts/zone=SIMULATED/date={day}/issue={issue}/forecast.parquet"


def report(store):
    return store.get(LATEST + "report.html").data.decode()


def test_the_files_come_first_then_the_manifest_and_the_pointers_last(store):
    run, watched = a_run(), Watched(store)
    put(watched, run)
    prefix = f"runs/zone=SIMULATED/date=2024-06-15/issue=1830/{run.manifest['run_id']}/"
    assert set(watched.writes[:4]) == {
        prefix + name for name in ("forecast.parquet", "forecast.csv", "inputs.parquet", "report.html")
    }
    pointers = [LATEST + name for name in ("1830.json", "latest.json", "report.html")]
    assert watched.writes[4:] == [prefix + "manifest.json", slot(), *pointers]
    assert store.list("") == sorted(watched.writes)
    stored = read_json(store, f"latest/zone={ZONE.name}/latest.json")
    assert {"format_version", "prefix", "date", "issued_at", "created_at", "status"} <= stored.keys()


def test_a_retry_changes_no_earlier_run_and_takes_the_slot(store):
    put(store, a_run())
    earlier = {key: tag for key, tag in contents(store).items() if key.startswith("runs/")}
    retry = put(store, a_run())
    assert earlier.items() <= contents(store).items()
    assert set(published(store).values()) == {retry} == {report(store)}
    assert store.list("forecasts/") == [slot()]


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        ({}, {"status": "degraded"}),
        ({"status": "degraded"}, {"in_sample": True}),
        ({"days": 7}, {}),
        ({"status": "degraded"}, {"issued_at": "2024-06-14T12:00:00Z"}),
        ({"status": "degraded"}, {"backfill": True, "days": 7, "revision": 1}),
        ({"status": "degraded", "in_sample": True, "revision": 1}, {}),
    ],
)
@pytest.mark.parametrize("better_first", [True, False])
def test_the_slot_keeps_its_best_run_in_either_order(store, better, worse, better_first):
    order = 1 if better_first else -1
    best, _ = [put(store, a_run(**changes)) for changes in (better, worse)[::order]][::order]
    assert set(published(store).values()) == {best} == {report(store)}


def test_no_pointer_moves_back_to_an_older_day_or_edition(store):
    evening = put(store, a_run())
    morning, backfill = put(store, a_run(issue="1100")), put(store, a_run("2024-06-01"))
    assert published(store) == {
        LATEST + "latest.json": evening,
        LATEST + "1830.json": evening,
        LATEST + "1100.json": morning,
        slot(): evening,
        slot(issue="1100"): morning,
        slot("2024-06-01"): backfill,
    }
    assert report(store) == evening
    assert [pointer["run_id"] for pointer, _ in best_runs(store, ZONE, date(2024, 6, 15))] == [morning, evening]


def test_runs_at_once_end_as_they_would_one_after_the_other(store):
    runs = [a_run(f"2024-06-{day}") for day in (11, 12, 13, 14) for _ in range(4)]
    newest = {slot(run.manifest["date"]): run.manifest["run_id"] for run in runs}
    last = runs[-1].manifest["run_id"]
    random.Random(0).shuffle(runs)
    side_by_side(lambda run: put(store, run), runs)
    assert published(store) == newest | {LATEST + "latest.json": last, LATEST + "1830.json": last}
    assert report(store) == last


def test_a_slow_writer_does_not_put_an_older_report_over_a_newer_one(store):
    newer = []

    def overtake(key):
        if key == LATEST + "report.html" and not newer:
            newer.append(put(store, a_run("2024-06-16")))

    put(Watched(store, before=overtake), a_run())
    assert [report(store)] == newer


def test_an_experiment_touches_only_runs(store):
    put(store, a_run(models=["pslp"]))
    assert {key.split("/")[0] for key in store.list("")} == {"runs"}


@pytest.mark.parametrize("garbage", [b"", b"garbage", b'{"format_version": 1}'])
def test_damaged_pointers_give_way_to_the_next_run(store, garbage):
    put(store, a_run())
    for key in published(store):
        store.put(key, garbage)
    run_id = put(store, a_run())
    assert list(published(store).values()) == [run_id] * 3


def test_a_pointer_of_a_newer_release_is_not_overwritten(store):
    store.put(LATEST + "1830.json", b'{"format_version": 99}')
    with pytest.raises(InputError, match="Upgrade"):
        put(store, a_run())
    assert store.get(LATEST + "1830.json").data == b'{"format_version": 99}'


def test_a_changed_file_is_found_by_its_checksum(store):
    run = a_run()
    put(store, run)
    other = replace(a_run(), inputs=grid().head(3))
    put(store, other)
    store.put(run.manifest["prefix"] + "inputs.parquet", store.get(other.manifest["prefix"] + "inputs.parquet").data)
    with pytest.raises(DamagedError, match="does not match its manifest"):
        read_run(store, run.manifest["prefix"])
