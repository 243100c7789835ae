from datetime import date

import numpy as np
import polars as pl
import pytest

from egf_batch.features.batch import Batch
from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY
from egf_batch.models.base import finite_forecast
from egf_batch.models.baselines import persistence, pslp
from egf_batch.pipelines.forecast import forecast
from egf_batch.sources.simulated import simulate
from tests.support.grids import ZONE, filled, inputs_on, local

YEAR = simulate(ZONE, date(2024, 1, 1), date(2024, 12, 31))
CLOCK = local().dt.hour().cast(pl.Int64) * 4 + local().dt.minute() // 15
# The load says on which day of the year and at which slot it was measured.
STAMPED = YEAR.select("time", load=40_000.0 + local().dt.ordinal_day().cast(pl.Int64) + 100 * (CLOCK - 48).abs())
SHAPE = 40_000 + 100 * np.abs(np.arange(96) - 48)


def days_behind(predicted):
    return predicted[0, ..., 0] - SHAPE


def ordinal(*days):
    return np.mean([day.timetuple().tm_yday for day in days])


def test_persistence_takes_today_up_to_five_and_yesterday_after():
    days = days_behind(finite_forecast(persistence, inputs_on(STAMPED, date(2024, 6, 15), leads=2)))
    assert (days[:, :68] == ordinal(date(2024, 6, 14))).all()
    assert (days[:, 68:] == ordinal(date(2024, 6, 13))).all()


@pytest.mark.parametrize(
    ("day", "sources"),
    [
        ((6, 14), [(6, 10), (6, 11), (6, 12)]),  # the 13th is not complete yet
        ((6, 15), [(5, 25), (6, 1), (6, 8)]),
        ((10, 3), [(9, 15), (9, 22), (9, 29)]),  # a holiday is a Sunday
        ((10, 6), [(9, 22), (9, 29), (10, 3)]),
        ((12, 31), [(12, 21), (12, 24), (12, 28)]),
    ],
)
def test_pslp_averages_the_last_three_complete_days_of_the_type(day, sources):
    expected = ordinal(*(date(2024, *source) for source in sources))
    np.testing.assert_allclose(
        days_behind(pslp(Batch((inputs_on(STAMPED, date(2024, *day)),)), 3)[0]), expected, atol=0.02
    )


def test_pslp_passes_over_a_day_with_a_hole():
    holed = STAMPED.filter((local().dt.date() != date(2024, 6, 12)) | (CLOCK != 50))
    assert (days_behind(pslp(Batch((inputs_on(holed, date(2024, 6, 14)),)), 1)[0]) == ordinal(date(2024, 6, 11))).all()


@pytest.mark.parametrize("change", [date(2024, 3, 31), date(2024, 10, 27)])
@pytest.mark.parametrize("days_after", [0, 1, 7])
@pytest.mark.parametrize("profiles", [1, 3])
def test_baselines_follow_the_local_clock_on_and_after_a_change(tmp_path, change, days_after, profiles):
    by_clock = 40_000.0 + 100 * (CLOCK - 48).abs()
    day = change + DAY * days_after
    request = Request(models=("persistence", "pslp"), pslp_profiles=profiles)
    settings = filled(tmp_path, YEAR.select("time", load=by_clock))
    rows = forecast(settings, day, request, offline=True).run.forecast.filter(series="load")
    assert len(rows) == 2 * (96 if days_after else 92 if change.month == 3 else 100)
    assert rows.select((pl.col("value") - by_clock).abs().max()).item() < 0.02


@pytest.mark.parametrize("day", [date(2024, 6, 15), date(2024, 10, 27)])
def test_tso_is_the_operators_own_number_for_tomorrow_only(tmp_path, day):
    rows = forecast(filled(tmp_path, YEAR), day, Request(2, models=("tso",)), offline=True).run.forecast
    published = YEAR.filter(local().dt.date() == day)
    assert rows["q10"].is_null().all()
    for (series,), part in rows.group_by("series"):
        np.testing.assert_allclose(part["value"], published[f"tso_{series}"], atol=0.011)
