"""Running a day again: what replaces a bad run, what never replaces a published one, and what is said about it."""

import json
from dataclasses import replace
from datetime import date, time, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import egf_batch
from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY, day_start
from egf_batch.grid.zones import find_zone
from egf_batch.models import baselines
from egf_batch.pipelines import forecast as daily
from egf_batch.pipelines.forecast import forecast
from egf_batch.pipelines.import_files import import_files, undo
from egf_batch.pipelines.models import rollback
from egf_batch.publishing.forecast_log import read_forecast_log
from egf_batch.publishing.ranking import completed
from egf_batch.publishing.runs import read_pointer
from tests.support.cli import egf
from tests.support.grids import run_published
from tests.support.operation import TODAY, ZONE, add_version, at, fill, grid, published, trained

TOMORROW = TODAY + DAY


def run(store, on=TODAY, clock="18:30", day=None, scheduled=False, **request):
    return forecast(at(store, on, clock), day, Request(**request), offline=True, scheduled=scheduled)


def holders(store):
    return set(published(store).values())


def id_of(outcome):
    return outcome.run.manifest["run_id"]


@pytest.fixture
def clock_at(monkeypatch):
    """Sets the clock of the command line and of the Python functions."""

    def set_to(store, *moment):
        monkeypatch.setattr("egf_batch.settings.utc_now", at(store, *moment).now)
        monkeypatch.setenv("EGF_STORE", store.address())
        monkeypatch.setenv("EGF_ZONE", ZONE.name)

    return set_to


def test_after_a_rollback_a_plain_forecast_replaces_the_bad_week_with_a_week(store, clock_at, tmp_path):
    fill(store)
    good, _ = add_version(at(store))
    add_version(at(store))
    run(store, days=7)
    rollback(at(store))
    clock_at(store, TODAY, "19:00")
    printed = egf("forecast", "--offline", "--output", tmp_path / "day.csv").stdout
    manifest = run_published(at(store)).manifest
    assert (holders(store), manifest["days"]) == ({manifest["run_id"]}, 7)
    assert set(manifest["model_versions"].values()) == {good.id}
    assert all(text in printed for text in ("Published to", "It covers 7 days"))
    assert (
        set(pl.read_csv(tmp_path / "day.csv")["lead_days"]) == set(egf_batch.forecast(offline=True)["lead_days"]) == {1}
    )


@pytest.mark.parametrize("remedy", ["undo", "mend", "rollback", None])
def test_a_degraded_run_replaces_an_ok_one_only_if_what_that_rested_on_is_withdrawn(
    folder, tmp_path, monkeypatch, remedy
):
    fill(folder, grid().with_columns(pl.when(pl.col("time") < day_start(TOMORROW, ZONE)).then("tso_solar")))
    add_version(at(folder))
    add_version(at(folder))
    grid().with_columns(simulated=True).write_parquet(tmp_path / "drivers.parquet")
    import_files(at(folder), [tmp_path / "drivers.parquet"])
    bad = run(folder, days=2)
    assert bad.run.manifest["status"] == "ok"
    if remedy == "undo":
        undo(at(folder, clock="18:40"))
    else:
        monkeypatch.setattr(baselines, "pslp", lambda inputs, profiles: 1 / 0)
    if remedy == "mend":
        fill(folder, grid().with_columns(pl.col("gas") * 1.1))
    if remedy == "rollback":
        rollback(at(folder))
    again = run(folder, clock="19:00")
    assert again.run.manifest["status"] == "degraded"
    assert holders(folder) == {id_of(again if remedy else bad)}
    assert again.published == again.run.placement.in_slot == bool(remedy)
    assert remedy or "is ok, and this one is degraded" in again.run.placement.note


def test_a_run_that_finds_a_fault_in_the_same_data_replaces_the_one_that_missed_it(serving, monkeypatch):
    run(serving)
    compute_run = daily.compute_run

    def stricter(*arguments):
        made = compute_run(*arguments)
        return replace(made, degraded=["a new check"])

    monkeypatch.setattr(daily, "compute_run", stricter)
    assert {id_of(run(serving, clock="19:00"))} == holders(serving)


def test_a_rollback_to_a_version_that_has_seen_the_day_replaces_the_run_too(filled):
    add_version(at(filled), {"lstm": trained("lstm")})
    add_version(at(filled), {"lstm": trained("lstm")}, until=TODAY - DAY * 7, experiment=True)
    egf("models", "promote", "latest")
    assert not run(filled, day=TODAY - DAY * 3).run.manifest["in_sample"]
    rollback(at(filled))
    again = run(filled, clock="19:00", day=TODAY - DAY * 3)
    assert (again.run.manifest["in_sample"], holders(filled)) == (True, {id_of(again)})


def test_a_run_that_overruled_another_gives_way_to_a_better_one(serving):
    first = run(serving)
    serving.delete(first.run.manifest["prefix"] + "inputs.parquet")
    assert run(serving, clock="17:00").run.manifest["revision"] == 1
    better = run(serving, clock="20:30", scheduled=True)
    assert holders(serving) == {id_of(better)}
    assert read_forecast_log(serving, ZONE, "1830").height


def test_a_backfill_is_marked_and_leaves_what_was_published_in_time(store, clock_at, caplog):
    fill(store)
    in_time = run(store)
    add_version(at(store))
    clock_at(store, TODAY + DAY * 3)
    arguments = ("forecast", "--offline", "--date", TOMORROW, "--days", 2)
    printed = egf(*arguments).stdout
    assert all(text in printed for text in ("This is a backfill", "Only stored", "was published in time"))
    assert "Published" not in printed
    summary = json.loads(egf(*arguments, "--json").stdout)
    assert [summary[name] for name in ("status", "backfill", "published", "in_slot", "is_latest")] == [
        "ok",
        True,
        *[False] * 3,
    ]
    assert not egf_batch.forecast_run(TOMORROW, offline=True).placement.in_slot
    assert "takes neither its slot" in caplog.text
    assert (holders(store), read_pointer(store, ZONE)["backfill"]) == ({id_of(in_time)}, False)


def test_a_backfill_of_an_older_day_takes_its_slot_and_says_that_the_pointer_stays(filled):
    run(filled)
    placement = run(filled, day=TODAY - DAY).run.placement
    assert (placement.in_slot, placement.is_latest, f"is for {TOMORROW}" in placement.note) == (True, False, True)


def test_after_midnight_a_catch_up_leaves_even_a_degraded_edition(filled):
    degraded = run(filled, scheduled=True)
    add_version(at(filled))
    assert run(filled, TOMORROW, "00:20", scheduled=True).skipped
    assert holders(filled) == {id_of(degraded)}


@pytest.mark.parametrize(("clock", "followed"), [("00:20", "1830"), ("09:00", "1100")])
def test_a_missed_evening_moves_readers_on_from_the_morning_only_if_it_comes_in_the_night(filled, clock, followed):
    run(filled, clock="11:00", issue_time=time(11))
    late = run(filled, TOMORROW, clock, scheduled=True).run
    assert (late.manifest["backfill"], late.placement.in_slot) == (True, True)
    assert [run_published(at(filled), day).manifest["issue"] for day in (None, TOMORROW)] == [followed] * 2


@given(st.dates(date(2024, 1, 1), date(2024, 12, 31)), st.sampled_from(["PT", "DE-LU", "FI"]), st.integers(-9000, 9000))
def test_a_run_of_the_first_release_is_a_backfill_from_its_days_local_midnight_on(day, zone, seconds):
    created = (day_start(day, find_zone(zone)) + timedelta(seconds=seconds)).isoformat()
    stored = {"zone": zone, "date": str(day), "created_at": created, "issued_at": created, "issue": "1830", "days": 1}
    stored |= {"prefix": "runs/", "run_id": "a", "status": "ok", "in_sample": False}
    assert completed(stored, "")["backfill"] == (seconds >= 0)
