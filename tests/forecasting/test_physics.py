"""What is published could happen: the sun keeps its time, days join, and bands stay within reach."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from egf_batch.features import inputs as inputs_module
from egf_batch.forecasting.bounds import within_range
from egf_batch.forecasting.issuing import Request
from egf_batch.forecasting.seams import joined
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.tables import MEDIAN
from egf_batch.pipelines.forecast import forecast
from tests.support.grids import grid, inputs_on, local, trained

MIDNIGHT = (local().dt.hour() == 0) & (local().dt.minute() == 0)
MINUTE = pl.col("time").dt.hour().cast(pl.Int32) * 60 + pl.col("time").dt.minute()


def week(folder, first):
    return forecast(trained(folder), first, Request(7), offline=True, publishing=False).run.forecast


def minutes_off_the_sun(table):
    """By model, the worst day's distance between the forecast's and the measurement's centre of mass."""
    solar = table.filter(pl.col("model") != "tso", series="solar").join(grid().select("time", "solar"), on="time")
    forecast_noon, true_noon = ((MINUTE * pl.col(name)).sum() / pl.sum(name) for name in ("value", "solar"))
    by_day = solar.group_by("model", "lead_days").agg(off=(forecast_noon - true_noon).abs())
    return dict(by_day.group_by("model").agg(pl.max("off")).rows())


@pytest.mark.parametrize("first", [date(2024, 3, 28), date(2024, 4, 2)], ids=["before", "after"])
def test_solar_keeps_to_the_sun_across_a_clock_change(tmp_path, monkeypatch, first):
    assert max(minutes_off_the_sun(week(tmp_path / "a", first)).values()) < 28
    monkeypatch.setattr(inputs_module, "hours_off", lambda days, zone: np.zeros(len(days), int))
    assert minutes_off_the_sun(week(tmp_path / "b", first))["ensemble"] > 40


def test_neither_medians_nor_bands_jump_at_midnight(tmp_path):
    table = week(tmp_path, date(2024, 5, 15)).filter(model="ensemble")
    for series in ("load", "wind_onshore", "gas"):
        steps = table.filter(series=series).select("time", pl.col("value", "q05", "q95").diff().abs())
        at_midnight = steps.filter(MIDNIGHT).drop("time").max()
        real = grid().select("time", pl.col(series).diff().abs()).filter(MIDNIGHT)[series]
        assert max(at_midnight.row(0)) < real.max(), series
    assert table.filter(pl.col("series").is_in(["wind_onshore", "wind_offshore", "co2_intensity"]))["q05"].min() > 0
    assert table.filter(series="solar")["q95"].max() < 1.3 * grid()["solar"].max()


def test_a_later_day_gives_way_and_fades_back_to_itself():
    days = joined(np.repeat([[100.0], [200.0]], 96, axis=1), steps=-5.0)
    assert (days[0] == 100).all()
    assert days[1, [0, 16, 95]] == pytest.approx([95, 200 - 105 * 0.3679 * 79 / 95, 200], abs=0.05)


@given(st.floats(0, 3), st.floats(0.01, 50))
def test_bands_keep_their_order_and_median_and_stay_within_reach(level, width):
    inputs = inputs_on(grid(), date(2024, 5, 15))
    measured, row = inputs.measured, SERIES.index("wind_onshore")
    highest = np.nanmax(measured[row])
    levels = np.broadcast_to(highest * (level + width * np.linspace(-1, 1, 7)), (len(SERIES), 1, 96, 7))
    bent = within_range(levels, measured, inputs)[row]
    assert (np.diff(bent, axis=-1) >= 0).all()
    np.testing.assert_allclose(bent[..., MEDIAN], level * highest, rtol=1e-6, atol=1e-6)
    assert bent.min() > -0.01
    assert bent.max() <= max(1.1, level + 0.15) * highest
