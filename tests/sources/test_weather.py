from dataclasses import replace
from datetime import date, time, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from egf_batch.forecasting.issuing import Request, read_for
from egf_batch.grid.days import DAY, at_local
from egf_batch.grid.errors import InputError
from egf_batch.history.refresh import fetch_weather
from egf_batch.history.view import TODAY
from egf_batch.pipelines.backtest import backtest
from egf_batch.pipelines.forecast import forecast
from egf_batch.pipelines.replay import replay
from egf_batch.pipelines.train import train
from egf_batch.sources import http
from egf_batch.sources.base import FormatError
from egf_batch.sources.weather.open_meteo import read_places
from egf_batch.sources.weather.table import as_intervals, read_perfect_weather
from testbed.servers import CLOSED_URL
from testbed.services import Reply
from testbed.weather import OpenMeteo, weather_of
from tests.support.cli import egf
from tests.support.grids import EVENING, MORNING, UNTIL, filled, grid, inputs_on, trained
from tests.support.readings import DE_LU, rows, utc

DELIVERY = date(2024, 5, 15)
KEY = "weather-key-7731"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(http, "LIMITS", http.Limits(pauses_s=(0, 0)))
    with OpenMeteo(weather_of(grid()), now=at_local(DELIVERY - DAY, MORNING, DE_LU)) as running:
        yield running


@pytest.fixture
def settings(server, tmp_path):
    """The grid's own service is down, but the history already has all that is due."""
    switched_on = filled(
        tmp_path,
        zone=DE_LU,
        weather=True,
        urls={"weather": server.host, "entsoe": CLOSED_URL},
        tokens={"weather": KEY, "entsoe": "token"},
    )
    return replace(switched_on, now=lambda: server.now)


def ages_days(settings, clock):
    """By lead, how many days before its hour each forecast in the view was made; 0 for a live one."""
    table, _ = read_for(settings.store, DE_LU, DELIVERY - DAY, DELIVERY - DAY, weather=settings.weather)
    temperatures = inputs_on(table, DELIVERY, clock, zone=DE_LU).view["temperature"][TODAY + 1 :]
    return [set(np.round(day - 12).tolist()) if np.isfinite(day).all() else None for day in temperatures]


def test_lead_day_k_sees_no_archived_forecast_fresher_than_was_out(server, settings):
    server.now += 10 * DAY
    assert not fetch_weather(settings.store, DE_LU, settings.access, DELIVERY - DAY, DELIVERY + 7 * DAY, None).problems
    assert ages_days(settings, MORNING) == [{2}, {3}, {4}, {5}, {6}, {7}, None]
    assert ages_days(settings, EVENING)[:6] == [{2}, {3}, {4}, {5}, {6}, {7}]


def test_a_live_forecast_counts_only_from_when_it_was_fetched(server, settings):
    fetch_weather(settings.store, DE_LU, settings.access, DELIVERY - DAY, DELIVERY, server.now)
    assert ages_days(settings, MORNING) == [{0}] * 7
    assert ages_days(settings, time(10, 59))[0] == {2}


def test_a_run_that_is_late_does_not_pass_fresh_weather_off_as_old(server, settings):
    fetch_weather(settings.store, DE_LU, settings.access, DELIVERY - DAY, DELIVERY, server.now - timedelta(hours=2))
    assert ages_days(settings, MORNING)[0] == {2}


def test_weather_is_off_until_switched_on(server, settings):
    forecast(replace(settings, weather=False), None, Request(1, MORNING))
    assert not server.requests


def test_the_daily_job_fetches_weather_and_goes_on_without_it(server, settings, caplog):
    run = forecast(settings, None, Request(2, MORNING)).run
    assert "weather forecast" in run.manifest["explanation"]["wind_onshore"]
    assert not any("weather" in reason for reason in run.manifest["degraded"])
    assert {request.params["cell_selection"] for request in server.requests} == {"land", "sea"}
    assert replay(settings).same

    server.fault = lambda _: Reply(400, f'{{"error": true, "reason": "Bad key {KEY}"}}'.encode())
    server.now += 7 * DAY  # until now, the last forecast still covered tomorrow
    manifest = forecast(settings, None, Request(1, MORNING)).run.manifest
    assert "the weather forecast for 2024-05-22 is missing" in manifest["degraded"]
    assert "Bad key ***" in " ".join(manifest["fetch_problems"])
    assert KEY not in str(manifest) + caplog.text


def test_radiation_belongs_to_the_hour_before_its_stamp():
    stamped = rows("2024-06-01T10:00", timedelta(hours=1), radiation=[100, 300], temperature=[10, 12])
    assert as_intervals(stamped).rows() == [(utc(f"2024-06-01T10:{minute:02}"), 300, 11) for minute in (0, 15, 30, 45)]


def test_real_answers(shared):
    def read(name, *keys):
        return read_places((shared / "formats/open-meteo-json" / name).read_bytes(), list(keys))

    (local,) = read("forecast_de_2026-03-02.json", "temperature_2m")
    assert (local["time"][0], len(local)) == (utc("2026-03-01T23:00"), 72)
    (past,) = read(
        "previous_runs_2024-11-01.json", "temperature_2m_previous_day3", "boundary_layer_height_previous_day1"
    )
    assert [column.count() for column in past] == [24, 24, 0]
    for name in ("error_400.json", "forecast_two_locations_daily.json", "previous_runs_two_models.json"):
        with pytest.raises(FormatError):
            read(name, "temperature_2m")


def test_wind_in_another_unit_is_refused():
    body = b'{"hourly_units": {"wind_speed_120m": "km/h"}}'
    with pytest.raises(FormatError, match="not in m/s"):
        read_places(body, ["wind_speed_120m"])


def test_models_learn_from_perfect_weather_that_covers_only_the_last_weeks_and_never_serve(tmp_path):
    settings, request = trained(tmp_path / "store"), Request(1, MORNING, ("ensemble",))

    def tested():
        return backtest(settings, UNTIL + DAY, UNTIL + 20 * DAY, request)

    def wind_error_mw(result):
        return result.scores.filter(series="wind_onshore")["mae"].item()

    def published():
        return forecast(settings, UNTIL + 5 * DAY, request, offline=True).run.forecast

    blind, before = tested(), published()
    weather = weather_of(grid()).rename({"wind_speed_120m": "wind_speed_100m"})
    weather.filter(pl.col("time").dt.date() > UNTIL - 60 * DAY).write_csv(tmp_path / "weather.csv")
    where = ["--store", tmp_path / "store", "--zone", "simulated"]
    egf("import", *where, tmp_path / "weather.csv", exit_code=2)
    egf("import", *where, tmp_path / "weather.csv", "--perfect-weather")
    # A version that is not labelled as a bound never sees it.
    assert_frame_equal(tested().forecasts, blind.forecasts, check_exact=True)

    later = replace(settings, now=lambda: settings.now() + DAY)
    version = train(later, UNTIL, offline=True, effort=0.15).version
    assert version.perfect_weather
    assert wind_error_mw(tested()) < 0.4 * wind_error_mw(blind)
    assert_frame_equal(published(), before)
    assert "weather" in egf("models", "promote", version.id, *where, exit_code=2).stderr


def test_a_table_that_is_no_weather(tmp_path):
    (tmp_path / "a.csv").write_text("time,load\n2024-01-01T00:00Z,1\n")
    with pytest.raises(InputError, match="a table of weather needs"):
        read_perfect_weather(tmp_path / "a.csv")
