"""Each run scores the earlier ones."""

import polars as pl
import pytest

from egf_batch.evaluation.track_record import DAYS, logged_rows, track_record
from egf_batch.forecasting.issuing import Request, signals_for
from egf_batch.grid.days import DAY, day_start, days_from
from egf_batch.grid.quantities import GENERATION, SERIES
from egf_batch.history.archive import read_index
from egf_batch.history.quality import check_table
from egf_batch.pipelines import forecast as daily
from egf_batch.publishing.forecast_log import read_forecast_log
from egf_batch.publishing.runs import read_pointer
from testbed.watched import Watched
from tests.support.operation import BASELINES, TODAY, ZONE, add_version, at, grid

FORECAST_LOG = "track/zone=SIMULATED/1830.parquet"


def run(store, on=TODAY, clock="18:30", day=None, **request):
    return daily.forecast(at(store, on, clock), day, Request(**{"models": BASELINES} | request), offline=True).run


def test_the_figures_are_those_of_the_published_forecast(filled):
    first = run(filled, days=2)
    assert first.manifest["track_record"]["days"] == []
    assert run(filled, TODAY + DAY).manifest["track_record"]["days"] == []  # that day is not over
    (day,) = run(filled, TODAY + DAY * 2).manifest["track_record"]["days"]

    truth = grid().unpivot(index="time", variable_name="series", value_name="actual")
    rows = first.forecast.filter(lead_days=1).join(truth, on=["time", "series"])
    rows = rows.with_columns(miss=(pl.col("value") - pl.col("actual")).abs())
    mix, load = rows.filter(pl.col("series").is_in(GENERATION), model="ensemble"), rows.filter(series="load")
    assert day["date"] == "2024-06-15"
    assert day["mix_error_%"] == pytest.approx(100 * mix["miss"].sum() / mix["actual"].sum(), abs=0.02)
    assert day["beside_operators"]["load"] == pytest.approx(
        {
            "mae_mw": load.filter(model="ensemble")["miss"].mean(),
            "operators_mae_mw": load.filter(model="tso")["miss"].mean(),
        },
        abs=0.02,
    )
    assert day["co2_mae_g_per_kwh"] > 0


def test_a_run_made_after_its_day_began_never_counts(filled):
    run(filled)
    in_time = filled.get(FORECAST_LOG)
    late = run(filled, TODAY + DAY, "00:00", TODAY + DAY, days=3)
    run(filled, TODAY + DAY, day=TODAY - DAY * 3)
    assert late.manifest["backfill"]
    assert filled.get(FORECAST_LOG) == in_time


def test_in_sample_runs_and_experiments_never_count(filled):
    run(filled, models=("pslp",))
    add_version(at(filled))
    assert run(filled, TODAY - DAY * 3).manifest["in_sample"]
    assert filled.get(FORECAST_LOG) is None


def test_a_catch_up_replaces_its_day_and_old_days_drop_out(filled):
    run(filled, clock="15:00")
    better = run(filled, clock="20:30")
    assert read_forecast_log(filled, ZONE, "1830").equals(logged_rows(better.forecast, TODAY + DAY))
    watched = Watched(filled)
    run(watched, TODAY + DAY * (DAYS + 2))
    assert read_forecast_log(filled, ZONE, "1830")["date"].unique().to_list() == [TODAY + DAY * (DAYS + 3)]
    assert [key for key in watched.reads if key.startswith(("track/", "runs/")) and "report" not in key] == [
        FORECAST_LOG
    ] * 2


def test_neither_damage_nor_a_bug_in_it_stops_a_forecast(filled, monkeypatch):
    filled.put(FORECAST_LOG, b"damaged")
    run(filled)
    assert not read_forecast_log(filled, ZONE, "1830").is_empty()
    for name in ("track_record", "enter_in_forecast_log"):
        monkeypatch.setattr(daily, name, lambda *arguments: 1 / 0)
    assert run(filled, TODAY + DAY).manifest["track_record"] is None
    assert read_pointer(filled, ZONE)["date"] == "2024-06-16"


def record(store, error, inside=0.8, persistence_error=0.5, days=21, history=None):
    """The record of forecasts that are off by the share `error(age in days)`, and whose band holds `inside`."""
    parts = []
    for day in days_from(TODAY - DAY * days, days):
        truth = grid().filter(pl.col("time").is_between(day_start(day, ZONE), day_start(day + DAY, ZONE), "left"))
        rows = truth.unpivot([name for name in SERIES if name in truth.columns], index="time", variable_name="series")
        value, holds = pl.col("value"), pl.int_range(pl.len()) % 10 < 10 * inside
        for model, share in (("ensemble", error((TODAY - day).days)), ("persistence", persistence_error)):
            bands = {"q10": value - 1, "q90": pl.when(holds).then(value + 1).otherwise(value - 1)}
            table = rows.with_columns(model=pl.lit(model), lead_days=1, value=value * (1 + share), **bands)
            parts.append(logged_rows(table, day))
    history = (grid() if history is None else history).filter(pl.col("time") < day_start(TODAY, ZONE))
    return track_record(
        pl.concat(parts),
        check_table(history, ZONE).sound_table(),
        ZONE,
        signals_for(ZONE, read_index(store, ZONE), at(store).choices),
        TODAY,
    )


@pytest.mark.parametrize(
    ("error", "more", "finding"),
    [
        (lambda age: 0.1, {}, None),
        (lambda age: 0.2 if age <= 7 else 0.1, {}, "last week is 20.0 %, after 10.0 %"),
        (lambda age: 0.1, {"persistence_error": 0.08}, "worse than persistence"),
        (lambda age: 0.1, {"inside": 0.5}, "band held 50 %"),
        (lambda age: 0.1, {"inside": 1.0}, "band held 100 %"),
        (lambda age: 0.1, {"inside": 0.5, "days": 13}, None),
    ],
)
def test_drift(filled, error, more, finding):
    assert [finding in found for found in record(filled, error, **more)["drift"]] == ([True] if finding else [])


def test_a_spike_in_the_measurements_is_not_the_forecasts_error(filled):
    spike = pl.col("time") == day_start(TODAY - DAY * 2, ZONE)
    history = grid().with_columns(pl.when(spike).then(900_000).otherwise("gas").alias("gas"))
    assert record(filled, lambda age: 0.1, days=3, history=history)["total"]["mix_error_%"] == pytest.approx(
        10, abs=0.05
    )
