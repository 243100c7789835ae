from datetime import date, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from egf_batch.grid.days import DAY, at_local
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.zones import find_zone
from egf_batch.history.view import TODAY, Shortfall, Timeline, only_public
from tests.support.grids import ZONE, grid, inputs_on, without

DELIVERY = date(2024, 5, 15)


def test_at_half_past_six_measurements_reach_to_five():
    today = inputs_on(grid(), DELIVERY).view["load"][TODAY]
    assert np.isfinite(today[: 17 * 4]).all()
    assert np.isnan(today[17 * 4 :]).all()


@pytest.mark.parametrize(("driver", "out"), [("tso_load", "10:45"), ("price", "13:15"), ("tso_solar", "18:15")])
def test_a_driver_appears_at_its_minute_and_for_tomorrow_only(driver, out):
    moment = datetime.fromisoformat(f"2024-05-14T{out}")
    before, after = (
        inputs_on(grid(), DELIVERY, clock.time()).view[driver] for clock in (moment - timedelta(minutes=1), moment)
    )
    assert np.isnan(before[TODAY + 1 :]).all()
    assert np.isfinite(after[TODAY + 1]).all()
    assert np.isnan(after[TODAY + 2 :]).all()


def test_portugals_last_hour_belongs_to_the_next_auction():
    price = inputs_on(grid(), DELIVERY, zone=find_zone("PT")).view["price"][TODAY + 1]
    assert np.isfinite(price[:92]).all()
    assert np.isnan(price[92:]).all()


def test_an_hourly_measurement_waits_for_the_end_of_its_hour():
    hourly = grid().with_columns(pl.col("load").first().over(pl.col("time").dt.truncate("1h")))
    measured = inputs_on(hourly, DELIVERY, time(11)).view.measured[:, TODAY]
    assert np.isfinite(measured[SERIES.index("load")]).sum() == 9 * 4
    assert np.isfinite(measured[SERIES.index("gas")]).sum() == 9 * 4 + 2


@given(st.dates(date(2024, 3, 28), date(2024, 4, 3)), st.times(), st.sampled_from(["SIMULATED", "PT", "FI"]))
def test_a_view_of_everything_equals_a_view_of_what_was_public(day, clock, name):
    zone = find_zone(name)
    moment = at_local(day, clock.replace(microsecond=0, fold=0), zone)
    full, cut = (Timeline(t, zone, day, day).as_of(moment) for t in (grid(), only_public(grid(), zone, moment)))
    np.testing.assert_array_equal(full.places, cut.places)


def test_a_view_shares_no_memory_with_the_history():
    view = inputs_on(grid(), DELIVERY).view
    assert view.places.base is None


def test_a_spike_does_not_reach_a_model():
    spike = pl.col("time") == at_local(DELIVERY - 3 * DAY, time(12), ZONE)
    table = grid().with_columns(load=pl.when(spike).then(900_000).otherwise("load"))
    assert np.nanmax(inputs_on(table, DELIVERY).view.measured) < 100_000


def test_a_shortfall_names_what_was_due_and_usual():
    table = without(without(grid(), ["price"], DELIVERY), ["gas"], at_local(DELIVERY - DAY, time(12), ZONE))
    assert inputs_on(table, DELIVERY).view.shortfall == Shortfall(frozenset({"price"}), (("gas", 5),))
    assert inputs_on(table, DELIVERY, time(11)).view.shortfall == Shortfall()  # neither is due yet
    assert inputs_on(grid().drop("price", "gas"), DELIVERY).view.shortfall == Shortfall()  # never there


def test_another_day_can_be_made_to_lack_the_same():
    shortfall = Shortfall(frozenset({"tso_solar"}), (("load", 30),))
    assert inputs_on(grid(), DELIVERY).view.lacking(shortfall).shortfall == shortfall


@pytest.mark.parametrize("name", ["FI", "PT", "GE"])
def test_the_evening_holds_the_wind_forecast_in_every_zone(name):
    view = inputs_on(grid(), DELIVERY, zone=find_zone(name)).view
    assert (view.issued_at.hour, view.issued_at.minute) == (16, 30)
    assert np.isfinite(view["tso_wind_onshore"][TODAY + 1]).all()
