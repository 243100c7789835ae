"""Features against numbers worked out on paper, on a grid that is simple enough for that."""

import json
from datetime import date
from functools import cache

import numpy as np
import pytest

from egf_batch.features.batch import Batch
from egf_batch.features.blocks import Kind
from egf_batch.features.build import BLOCK_OF, build_features, full_signature
from egf_batch.features.fits import Fits
from egf_batch.features.inputs import Inputs
from egf_batch.features.kernels import Kernels
from egf_batch.features.terms import price_rank, standardised
from egf_batch.grid.days import DAY
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.zones import find_zone
from egf_batch.history.view import Shortfall, View
from egf_batch.registry.versions import read_files, starter_version
from tests.support.grids import EVENING, MORNING, ZONE, grid, inputs_on

# Wednesday's evening. Thursday is Ascension Day, and Friday a bridge day.
ISSUE_DAY = date(2024, 5, 8)
DAYS, HOUR = np.arange(50)[:, None] - 42.0, np.arange(96) // 4  # days from today, and the hour of each slot


@cache
def kernels():
    zone = find_zone("DE-LU")
    return Kernels(json.loads(read_files(None, zone, starter_version(zone), "lstm")["lstm.json"])["kernels"])


@cache
def fits():
    """Generation is 9,999 MW on average, so that `generation_mw` is 10,000. Measurements end at 17:00 today."""
    given = {
        "load": 20_000 + 100 * DAYS + HOUR,
        "tso_load": 19_000 + 100 * DAYS + HOUR,
        "gas": 5_999 + 0 * DAYS,
        "wind_onshore": 4_000 + 0 * DAYS,
        "tso_wind_onshore": np.where((DAYS == 1) & (np.arange(96) >= 94), 4_900, 3_600),
        "tso_wind_offshore": 0 * DAYS,
        "tso_solar": 0 * DAYS,
        "price": np.where(DAYS < 1, 45, np.where(HOUR < 6, -10, 100)),
        "temperature": np.where(DAYS < 1, 13, 5),
    }
    like = inputs_on(grid(), ISSUE_DAY + DAY).view
    view = View(ZONE, like.issued_at, like.places * np.nan, like.due, like.exists, frozenset())
    for name, values in given.items():
        public = (DAYS * 24 + HOUR < 17) if name in SERIES else (DAYS <= 1) | (name == "temperature")
        view[name][:] = np.where(public, values, np.nan)
    return Fits(Batch((Inputs(view, leads=2),)), kernels(), full_signature().terms)


def feature(name, series="load", lead=1, hour=12):
    """As its block gives it."""
    values = fits().built(BLOCK_OF[name].build)[name]
    shape = fits().anchor_mw.shape
    if BLOCK_OF[name].kind == Kind.SHARED:
        return np.broadcast_to(values, (1, *shape[2:]))[0, lead - 1, hour]
    return np.broadcast_to(values, shape)[0, SERIES.index(series), lead - 1, hour]


@pytest.mark.parametrize(
    ("name", "hour", "expected_mw"),
    [
        ("measured_last_hour", 12, 20_016),
        ("measured_latest_day", 12, 20_012),
        ("measured_latest_day", 20, 19_920),  # today's is not in yet
        ("measured_latest_day_mean", 12, 20_011.5 - 700 / 24),
        ("measured_yesterday", 12, 19_912),
        ("measured_last_week", 12, 19_412),
        ("measured_last_4_weeks", 12, 18_362),  # 6, 13, 20 and 27 days ago
        ("measured_like_days", 12, 20_012 - 100 * (3 + 7 + 10) / 3),  # two Sundays and the 1st of May
        ("measured_last_8_days", 12, 19_662),
        ("reference", 12, 19_112),
        ("ceiling_by_hour_15_days", 20, 19_920),
        ("floor_2_days", 12, 19_900),
        ("ceiling_8_days", 12, 20_016),
        ("floor_28_days", 12, 17_300),
    ],
)
def test_a_simple_forecast_is_a_distance_from_the_anchor(name, hour, expected_mw):
    anchor_mw = fits().anchor_mw[0, SERIES.index("load"), 0, hour]
    assert feature(name, hour=hour) + anchor_mw == pytest.approx(expected_mw, abs=0.05)


@pytest.mark.parametrize(
    ("name", "where", "expected"),
    [
        ("error_last_hour", {}, 1000),
        ("error_last_4_weeks", {"series": "wind_onshore"}, 400),
        ("miss_latest_day", {"series": "gas"}, 0),
        ("quick_miss_last_hour", {"series": "gas"}, 0),
        ("kernel_thermal", {"series": "gas"}, 0),
        ("regression_slow", {"series": "gas"}, 0),
        ("anchor_over_spread", {"series": "gas"}, np.log(1 + 5999 / 60.99)),
        ("unit_over_spread", {"series": "gas"}, np.log(0.1) + 1),
        ("unit_over_spread", {"series": "gas", "lead": 2}, np.log(0.4) + 1),  # without a wind forecast
        ("spread_over_generation", {"series": "gas"}, np.log(60.99 / 10_000) / 2 + 1.5),
        ("freshness", {"hour": 5}, np.exp(-1)),  # 7 hours of today, and 5 of tomorrow
        ("log_age_days", {"hour": 17}, np.log(2)),
        ("load_share", {}, 2 * 1.9112),
        ("residual_share", {}, 2 * 1.5512),
        ("onshore_ahead", {"hour": 23}, 650),  # a flat past has the least spread, of 1 MW
        ("price_rank_ahead", {}, 1.7),
        ("price_rank_since_today", {"hour": 3}, -1.7),
        ("price_over_usual", {}, np.arcsinh(2)),
        ("price_day_min", {}, np.arcsinh(-0.2)),
        ("price_day_mean", {}, np.arcsinh(72.5 / 50)),
        ("price_sign", {"hour": 3}, np.tanh(-2 / 3)),
        ("price_below_zero", {"hour": 3}, np.arcsinh(-1)),
        ("price_published", {}, 1),
        ("price_published", {"lead": 2}, 0),
        ("negative_price_spell", {"hour": 2}, 2 * 6 / 9),
        ("load_forecast_corrected", {}, 0),
        ("sunday", {}, 1),
        ("holiday_share", {}, 1),
        ("bridge_day", {"lead": 2}, 1),
        ("after_holiday_share", {"lead": 2}, 1),
        ("today_sunday", {}, 0),
        ("lead", {"lead": 2}, 0.5),
        ("hour_sin_1", {"hour": 6}, 1),
        ("sun", {"hour": 0}, -0.2),
        ("temperature_unusual", {}, -2),
        ("cold", {}, 1),
        ("has_weather", {}, 0),
        # The root rises from 60 to 70 in two quarter hours, and is carried on for two more, times exp(-(0.5/16)^2).
        ("onshore_trend_30min", {"lead": 2, "hour": 0}, 15 * ((70 + 10 * 0.99902) ** 2 - 4900) / 10_000),
        ("onshore_trend_30min", {}, 0),
    ],
)
def test_a_feature_on_paper(name, where, expected):
    assert feature(name, **where) == pytest.approx(expected, abs=0.01)


def test_implied_trade_on_paper():
    load_mw, gas_mw, wind_mw = (
        fits().anchor_mw[0, SERIES.index(name), 0, 12] for name in ("load", "gas", "wind_onshore")
    )
    assert feature("trade_over_latest_day") == pytest.approx((load_mw - gas_mw - wind_mw - 10_013) / 1000, abs=0.001)


def test_terms_on_paper():
    hours = np.tile(np.array([10, 30], np.float32), 25 * 24)
    np.testing.assert_allclose(standardised(hours)[:2], [-10 / 11, 10 / 11], rtol=1e-6)
    np.testing.assert_allclose(price_rank(np.append(hours, [5, 20, 99]))[-4:], [0.5, -1, 0, 1])


def test_each_block_gives_exactly_the_names_that_it_lists():
    for block in set(BLOCK_OF.values()):
        assert sorted(fits().built(block.build)) == sorted(block.names)


def test_an_origins_features_do_not_depend_on_the_rest_of_its_batch():
    days = date(2024, 3, 30), date(2024, 4, 2), date(2024, 6, 1)  # before, after and far from a clock change
    each = [inputs_on(grid(), day, clock, leads=3) for day in days for clock in (MORNING, EVENING)]
    each.append(Inputs(each[-1].view.lacking(Shortfall(frozenset({"price"}), (("gas", 30),))), 3))
    together = build_features(Batch(tuple(each)), full_signature(), kernels())
    for origin, inputs in enumerate(each):
        alone = build_features(Batch((inputs,)), full_signature(), kernels())
        for name, values in vars(alone).items():
            np.testing.assert_array_equal(values[0], vars(together)[name][origin])
