"""`status`, and what `--check` finds."""

import json
from datetime import time

import polars as pl

from egf_batch.evaluation import track_record
from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY, day_start
from egf_batch.grid.editions import EVENING
from egf_batch.history.view import only_public
from egf_batch.pipelines.forecast import forecast
from egf_batch.pipelines.status import status
from tests.support.cli import contents, egf
from tests.support.operation import BASELINES, TODAY, ZONE, at, fill, grid


def publish(store, day=TODAY):
    forecast(at(store, day), None, Request(models=BASELINES), offline=True)


def kinds(store, day=TODAY, clock="19:45", editions=None):
    return [problem["kind"] for problem in status(at(store, day, clock), editions)["problems"]]


def test_an_empty_store_is_shown_and_fails_the_check(folder, tmp_path):
    shown = egf("status").stdout
    assert all(text in shown for text in ("no history", "only the baselines", "Last run: none"))
    assert "egf-batch fetch" in egf("status", "--check", exit_code=75).stderr
    assert not (tmp_path / "store").exists()


def test_a_sound_store_passes_until_an_edition_is_an_hour_overdue(filled):
    publish(filled)
    assert kinds(filled) == kinds(filled, TODAY + DAY, "19:29") == []
    assert kinds(filled, TODAY + DAY, "19:30") == ["missed_run"]
    assert kinds(filled, editions=[time(11), EVENING]) == ["missed_run"]


def test_a_first_run_in_the_afternoon_is_not_blamed_for_yesterdays_edition(filled):
    forecast(at(filled, TODAY, "15:00"), None, Request(models=BASELINES), offline=True)
    assert kinds(filled, clock="15:05") == []


def test_gaps_faults_and_a_series_that_has_stopped_are_named(folder):
    moment = day_start(TODAY - DAY * 3, ZONE)
    fill(
        folder,
        only_public(grid(), ZONE, at(folder).now()).with_columns(
            pl.when(pl.col("time") < moment).then("gas"),
            pl.when(pl.col("time") != moment).then("hydro"),
            pl.when(pl.col("time") != moment).then("load").otherwise(500_000),
        ),
    )
    publish(folder)
    state = status(at(folder, clock="19:00"))
    assert (state["data"]["load"]["age_hours"], state["data"]["hydro"]["missing_quarter_hours"]) == (2, 1)
    assert {("spike", "load"), ("gap", "hydro")} <= {
        (found["kind"], found["series"]) for found in state["data_findings"]
    }
    assert "The data of gas is 91 hours old" in state["problems"][-1]["message"]
    assert "gas" in " ".join(state["last_run"]["degraded"])


def test_a_damaged_model_is_found_before_the_evening(serving):
    publish(serving)
    serving.delete(next(key for key in serving.list("models/") if key.endswith(".onnx")))
    assert kinds(serving) == ["damaged_model"]


def test_drift_is_a_problem(filled, monkeypatch):
    monkeypatch.setattr(track_record, "_MIN_DAYS", 1)
    publish(filled)
    publish(filled, TODAY + DAY * 2)
    fill(filled, grid().with_columns(pl.exclude("time") * 1.5))
    assert set(kinds(filled, TODAY + DAY * 2)) == {"drift"}


def test_the_command_shows_the_track_record_and_writes_nothing(serving, monkeypatch):
    publish(serving)
    before = contents(serving)
    monkeypatch.setattr("egf_batch.settings.utc_now", at(serving, TODAY + DAY * 2).now)
    shown = egf("status").stdout
    assert all(text in shown for text in ("In service: lstm", "Track record at 18:30", "2024-06-15 ", "the operators"))
    state = json.loads(egf("status", "--json", "--check", exit_code=75).stdout)
    assert (state["track_record"]["1830"]["total"]["day_count"], state["last_run"]["date"]) == (1, "2024-06-15")
    assert contents(serving) == before
