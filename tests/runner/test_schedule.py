"""Scheduled runs: the right day, catch-ups, and the wait for late drivers."""

from datetime import date, time, timedelta

import polars as pl
import pytest

from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY, at_local, day_start
from egf_batch.grid.editions import EVENING, delivery_day
from egf_batch.grid.errors import InputError, TemporaryError
from egf_batch.grid.zones import find_zone
from egf_batch.pipelines.forecast import forecast
from egf_batch.publishing.runs import read_pointer
from egf_batch.runner.schedule import EARLY
from egf_batch.sources import http
from egf_batch.store.base import side_by_side
from testbed.services import TOKEN, Entsoe, Reply
from tests.support.cli import contents, egf
from tests.support.operation import TODAY, ZONE, at, fill, grid, published

WAIT = timedelta(minutes=30)


def scheduled(store, day=TODAY, clock="18:30", **request):
    return forecast(at(store, day, clock), None, Request(**request), offline=True, scheduled=True)


@pytest.mark.parametrize("today", [TODAY, date(2024, 3, 30), date(2024, 10, 26), date(2024, 12, 31)])
@pytest.mark.parametrize("zone", ["DE-LU", "PT", "FI"])
@pytest.mark.parametrize("edition", [time(11), EVENING])
@pytest.mark.parametrize("delay", [timedelta(seconds=-5), timedelta(0), timedelta(hours=6), timedelta(hours=18)])
def test_a_job_that_fires_on_german_time_knows_its_day_however_late(today, zone, edition, delay):
    started = at_local(today, edition, ZONE) + delay
    assert delivery_day(started + EARLY, edition, find_zone(zone)) == today + DAY


def test_a_retry_after_midnight_makes_the_missed_edition(filled):
    manifest = scheduled(filled, TODAY + DAY, "00:20").run.manifest
    assert (manifest["date"], manifest["issued_at"][:16]) == ("2024-06-15", "2024-06-14T16:30")


def test_a_catch_up_leaves_a_whole_run_alone_but_finishes_its_pointers(serving):
    run_id = scheduled(serving).run.manifest["run_id"]
    before = contents(serving)
    assert scheduled(serving, clock="20:30").skipped
    assert "Already published" in egf("forecast", "--scheduled", "--date", "2024-06-15").stdout
    assert contents(serving) == before
    serving.delete("latest/zone=SIMULATED/latest.json")
    assert scheduled(serving, clock="22:30").skipped
    assert list(published(serving).values()) == [run_id] * 3


def test_an_earlier_or_shorter_run_by_hand_does_not_stand_in_for_the_edition(serving):
    assert forecast(at(serving, clock="17:00"), None, Request(), offline=True).run.manifest["status"] == "ok"
    assert not scheduled(serving).skipped
    assert not scheduled(serving, days=2).skipped


def test_a_catch_up_replaces_a_degraded_run(serving):
    side_by_side(serving.delete, serving.list("history/"))
    fill(serving, grid().with_columns(pl.when(pl.col("time") < day_start(TODAY + DAY, ZONE)).then("tso_solar")))
    assert scheduled(serving).run.manifest["status"] == "degraded"
    fill(serving)
    assert not scheduled(serving, clock="20:30").skipped
    assert read_pointer(serving, ZONE)["status"] == "ok"


@pytest.mark.parametrize(
    ("start", "late_minutes", "waited_minutes", "ending"),
    [("18:30", 0, 0, "ok"), ("18:30", 9, 10, "ok"), ("18:30", 45, 30, "degraded"), ("20:30", 300, 0, "degraded")],
)
def test_a_run_waits_up_to_30_minutes_for_the_wind_forecast(
    folder, monkeypatch, start, late_minutes, waited_minutes, ending
):
    monkeypatch.setattr(http, "LIMITS", http.Limits(pauses_s=(0, 0)))
    started, out = at(folder, clock=start).now(), at(folder).now() + timedelta(minutes=late_minutes)
    whole = grid().filter(pl.col("time") > started - DAY * 20).gather_every(4, 3)
    early = whole.with_columns(pl.when(pl.col("time") < day_start(TODAY + DAY, ZONE)).then("tso_wind_onshore"))
    with Entsoe(whole if started >= out else early, "NL", started) as server:

        def sleep(seconds):
            server.now += timedelta(seconds=seconds)
            server.table = whole if server.now >= out else early

        outcome = forecast(server.settings(folder), None, Request(models=("pslp",)), wait=WAIT, sleep=sleep)
    assert (server.now - started, outcome.run.manifest["status"]) == (timedelta(minutes=waited_minutes), ending)
    assert outcome.run.manifest["issued_at"].startswith("2024-06-14T16:30")


@pytest.mark.parametrize(
    ("token", "error", "cause"), [(TOKEN, TemporaryError, "HTTP 503"), ("expired", InputError, "token")]
)
def test_a_first_run_that_gets_no_data_names_the_sources_fault(folder, monkeypatch, token, error, cause):
    monkeypatch.setattr(http, "LIMITS", http.Limits(pauses_s=(0, 0)))
    with Entsoe(grid(), "NL", at(folder).now()) as server:
        server.fault = lambda request: Reply(503, b"down") if token == TOKEN else None
        with pytest.raises(error, match=cause):
            forecast(server.settings(folder, tokens={"entsoe": token}), None, Request(), scheduled=True, wait=WAIT)
