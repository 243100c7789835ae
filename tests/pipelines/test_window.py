import json
from datetime import date, time, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import egf_batch
from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY, at_local
from egf_batch.grid.errors import InputError
from egf_batch.pipelines.forecast import forecast
from egf_batch.pipelines.models import rollback
from egf_batch.pipelines.window import window
from egf_batch.publishing.advice import newest_forecast
from egf_batch.signals.window import cleanest_window
from egf_batch.store import open_store
from tests.support.cli import egf
from tests.support.grids import MORNING, ZONE, filled, settings_of
from tests.support.operation import TODAY, add_version, at, fill
from tests.support.readings import QUARTER, rows, utc

DELIVERY = date(2024, 5, 15)


@given(st.lists(st.one_of(st.none(), st.integers(0, 50)), min_size=1, max_size=40), st.integers(1, 6))
def test_the_window_is_the_cleanest_unbroken_one(values, length):
    whole = [
        (sum(part) / length, at)
        for at in range(len(values))
        if len(part := values[at : at + length]) == length and None not in part
    ]
    found = cleanest_window(rows("2024-01-01", value=values).drop_nulls(), length)
    assert bool(found) == bool(whole)
    if found:
        assert found.start == utc("2024-01-01") + QUARTER * min(whole)[1]
        assert found.saving_g_per_kwh == pytest.approx(
            sum(mean for mean, _ in whole) / len(whole) - min(whole)[0], abs=0.02
        )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Yesterday evening's three days, and this morning's tomorrow."""
    path = tmp_path_factory.mktemp("runs")
    settings = filled(path)
    forecast(settings, DELIVERY - DAY, Request(3), offline=True)
    forecast(settings, DELIVERY, Request(1, MORNING), offline=True)
    return path


def test_each_quarter_hour_comes_from_its_newest_forecast(folder):
    newest = newest_forecast(settings_of(folder).store, ZONE, "co2_intensity", DELIVERY)
    assert newest.group_by("lead_days", maintain_order=True).len().rows() == [(1, 192), (3, 96)]
    assert newest["issued_at"].rle().len() == 3


def test_by_default_the_search_begins_now_and_takes_in_tonight(folder):
    now = at_local(DELIVERY - DAY, time(19, 7), ZONE)
    assert window(settings_of(folder, now), 3).searched[0] == now + timedelta(minutes=8)


def test_between_may_run_past_midnight(folder):
    found = window(settings_of(folder), 8, DELIVERY, (time(22), time(6))).window
    assert (found.start, found.end) == (at_local(DELIVERY, time(22), ZONE), at_local(DELIVERY + DAY, time(6), ZONE))
    assert found.saving_percent == 0


def test_the_command_agrees_with_the_published_numbers(folder):
    where = ["--store", folder, "--zone", "simulated", "--date", DELIVERY, "--hours", 2, "--between", "08:00", "20:00"]
    answer = json.loads(egf("window", *where, "--json").stdout)
    published = pl.read_parquet(folder / f"forecasts/zone=SIMULATED/date={DELIVERY}/issue=1100/forecast.parquet")
    inside = pl.col("time").is_between(utc(answer["start"]), utc(answer["end"]), "left")
    assert published.filter(inside, model="ensemble", series="co2_intensity")["value"].mean() == pytest.approx(
        answer["g_per_kwh"], abs=0.01
    )
    assert f"{answer['saving_percent']:.0f} %" in egf("window", *where).stdout


@pytest.mark.parametrize(
    ("hours", "day", "message"),
    [
        (1.1, DELIVERY, "whole quarter hours"),
        (float("nan"), DELIVERY, "whole quarter"),
        (30, DELIVERY, "Lower --hours"),
        (3, date(2024, 1, 1), "No published run"),
    ],
)
def test_what_cannot_be_answered(folder, hours, day, message):
    with pytest.raises(InputError, match=message):
        window(settings_of(folder), hours, day)


@given(st.integers(0, 24 * 60 - 1))
def test_today_begins_now(folder, minute):
    now = at_local(DELIVERY, time(0), ZONE) + timedelta(minutes=minute)
    if minute > 21 * 60:
        with pytest.raises(InputError, match="No 3 hours are left"):
            window(settings_of(folder, now), 3, DELIVERY)
    else:
        advice = window(settings_of(folder, now), 3, DELIVERY)
        assert now <= advice.searched[0] <= min(advice.window.start, now + QUARTER)


def test_hours_of_today_that_are_over_are_refused_but_a_past_day_is_searched_whole(folder):
    morning = (time(6), time(12))
    with pytest.raises(InputError, match="Those hours are over"):
        window(settings_of(folder, at_local(DELIVERY, time(15), ZONE)), 3, DELIVERY, morning)
    assert window(settings_of(folder), 3, DELIVERY, morning).searched[0] == at_local(DELIVERY, time(6), ZONE)


def test_it_says_that_its_run_is_degraded_a_backfill_or_old(folder, caplog):
    where = ["--store", folder, "--zone", "simulated", "--date", DELIVERY + DAY]
    printed, answer = egf("window", *where).stdout, json.loads(egf("window", *where, "--json").stdout)
    assert all(text in printed for text in ("is degraded", "it is not trained", "a backfill", "3 days old"))
    assert [answer[name] for name in ("status", "backfill", "old", "age_days")] == ["degraded", True, True, 3]
    advice = egf_batch.window(3, DELIVERY + DAY, store=folder, zone="simulated")
    assert (list(advice.degraded), "3 days old" in caplog.text) == (answer["degraded"], True)


def test_a_sound_run_has_no_caveat_until_it_ages_or_its_version_is_rolled_back(tmp_path):
    store = open_store(str(tmp_path))
    fill(store)
    add_version(at(store))
    bad, _ = add_version(at(store))
    forecast(at(store), None, Request(3), offline=True)
    assert [len(window(at(store, TODAY + DAY * days), 3).caveats) for days in range(3)] == [0, 0, 1]
    rollback(at(store))
    assert window(at(store), 3).degraded == (f"model version {bad.id} has been rolled back since",)
