from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import egf_batch as egf
from egf_batch.grid.tables import FORECAST_SCHEMA, LEVEL_COLUMNS
from egf_batch.publishing.text import as_text
from tests.support.pages import AUTUMN, BASELINES, SPRING, SUMMER, ZONE


def quarters(**columns):
    times = pl.datetime_range(datetime(2024, 1, 1, tzinfo=UTC), datetime(2024, 1, 2, tzinfo=UTC), "15m", eager=True)
    table = pl.DataFrame(columns)
    return table.with_columns(time=times[: len(table)])


@pytest.mark.parametrize(
    ("day", "night"),
    [
        (SUMMER, ["01:00:00+02:00", "02:00:00+02:00", "03:00:00+02:00"]),
        (SPRING, ["01:00:00+01:00", "03:00:00+02:00"]),
        (AUTUMN, ["01:00:00+02:00", "02:00:00+02:00", "02:00:00+01:00", "03:00:00+01:00"]),
    ],
)
def test_every_hour_of_a_local_day_is_the_mean_of_its_four_quarters(where, day, night):
    table = egf.forecast(day, models=BASELINES, offline=True, **where)
    hours = egf.hourly(table)
    assert hours.schema == FORECAST_SCHEMA
    assert 4 * len(hours) == len(table)
    load, hourly_load = (rows.filter(model="ensemble", series="load") for rows in (table, hours))
    for column in LEVEL_COLUMNS:
        expected = load[column].to_numpy().reshape(-1, 4).mean(axis=1)
        assert hourly_load[column].to_numpy() == pytest.approx(expected, abs=0.006)
    local = as_text(hourly_load.lazy(), ZONE).collect()["time_local"].to_list()
    assert [moment[11:] for moment in local[1 : 1 + len(night)]] == night
    assert (np.diff(hours.filter(pl.col("model") != "tso").select(LEVEL_COLUMNS).to_numpy()) >= 0).all()
    assert hours.filter(model="tso")["q10"].count() == 0
    assert_frame_equal(egf.hourly(table.lazy()).collect(), hours)


def test_an_hour_that_lacks_a_quarter_is_missing_and_not_a_mean_of_three():
    table = quarters(load=[1.0, 2, 3, 4, 1, None, 3, 4, 9], gas=[1.0] * 9)
    assert egf.hourly(table).select("load", "gas").rows() == [(2.5, 1), (None, 1), (None, None)]


def test_an_hours_rank_is_one_that_it_had():
    long = quarters(unit=["rank"] * 4, value=[0.0, 0, 4, 4])
    wide = quarters(marginal_rank=[2.0, 4, 0, 1], marginal_technology=["lignite", "gas", "renewables", "nuclear"])
    assert egf.hourly(long)["value"].to_list() == [4]
    assert egf.hourly(wide).drop("time").rows() == [(2, "lignite")]


def test_the_runs_of_a_backtest_stay_apart(where):
    forecasts = egf.backtest(SUMMER, "2024-06-16", days=2, models="pslp", **where).forecasts.filter(series="load")
    assert egf.hourly(forecasts).collect().group_by("issued_at", "lead_days").len()["len"].to_list() == [24] * 4
