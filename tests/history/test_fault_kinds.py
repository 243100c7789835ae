"""Each kind of fault is noticed, in a simulated grid and in real German data, and real changes are told from them."""

from datetime import date, time

import numpy as np
import polars as pl
import pytest

from benchmarks.faults import FAULTS, Injection, gone, lasting, times, tomorrow
from benchmarks.quality import degraded, noticed, problems
from egf_batch.forecasting.health import input_problems
from egf_batch.forecasting.issuing import timeline_for
from egf_batch.grid.days import DAY, day_start, days_from
from egf_batch.grid.quantities import SERIES
from egf_batch.history.view import TODAY
from tests.support.grids import EVENING, MORNING, ZONE, grid
from tests.support.readings import DE_LU

DELIVERY = date(2024, 6, 12)
# On some days these are within what a grid does, so only most of them can be noticed.
HARD = ("solar forecast a quarter", "offshore forecast times 4", "lignite halved for 6 days")


def timeline_with(*faults, day=DELIVERY):
    table = grid()
    for fault in faults:
        table = fault.into(table, DELIVERY, ZONE)
    return timeline_for(table, ZONE, day - DAY, day - DAY)


def reasons(*faults, day=DELIVERY, clock=EVENING):
    timeline = timeline_with(*faults, day=day)
    view = timeline.on(day - DAY, clock)
    return input_problems(view, timeline.checked.findings(day_start(view.days[0], ZONE)))


def test_a_clean_grid_is_never_degraded():
    assert degraded(grid(), ZONE, days_from(date(2024, 1, 20), 160), EVENING) == []


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("solar forecast ends at noon", "tso_solar for 2024-06-12 is not used: a part of the day is missing"),
        ("solar forecast zero", "tso_solar for 2024-06-12 is not used: it is zero where it cannot be"),
        ("price zero", "price for 2024-06-12 is not used: it is zero where it cannot be"),
        ("price per kWh", "price for 2024-06-12 is not used: its size does not fit what else is known"),
        ("last week's prices", "price for 2024-06-12 is not used: it repeats an earlier day"),
        ("solar forecast an hour late", "tso_solar for 2024-06-12 is not used: it does not fit the sun"),
        ("onshore forecast zero for 10 days", "tso_wind_onshore for 2024-06-12 is not used: it is zero where"),
        ("load forecast less 20 % for 6 days", "tso_load for 2024-06-12 is not used: its size does not fit"),
        ("lignite zero for 4 days", "lignite is in doubt since 2024-06-08 00:00"),
        ("gas times 10 for 4 days", "gas is in doubt since 2024-06-08 00:00: it jumped"),
        ("load plus 30 % for 6 days", "load is in doubt since 2024-06-0"),
        ("gas stuck for 12 days", "gas is in doubt since 2024-05-31 00:00: it jumped|it repeats one value"),
        ("solar a quarter for 6 days", "solar is in doubt since 2024-06-0"),
    ],
)
def test_a_fault_is_named_and_no_model_sees_it(fault, reason):
    (found,) = reasons(FAULTS[fault])
    assert any(part in found for part in reason.split("|")), found
    view = timeline_with(FAULTS[fault]).on(DELIVERY - DAY, EVENING)
    day = TODAY + 1 if FAULTS[fault].hours[1] else TODAY - 1
    assert np.isnan(view[FAULTS[fault].columns[0]][day]).all()


@pytest.mark.parametrize(("afternoon_mw", "doubted"), [(1_500, True), (7_000, False)])
def test_a_step_down_at_midnight_is_the_winds_own_if_the_day_then_reaches_a_storm(afternoon_mw, doubted):
    hours = (pl.col("time") - day_start(DELIVERY, ZONE)).dt.total_minutes() / 60
    evening_mw, delivery_mw = 6_000 + 10 * hours, 1_000 + (afternoon_mw - 1_000) * (hours / 16).clip(0, 1) + hours
    offshore = pl.when(hours >= 0).then(delivery_mw).when(hours >= -3).then(evening_mw).otherwise("tso_wind_offshore")
    timeline = timeline_for(grid().with_columns(tso_wind_offshore=offshore), ZONE, DELIVERY - DAY, DELIVERY - DAY)
    assert np.isnan(timeline.on(DELIVERY - DAY, EVENING)["tso_wind_offshore"][TODAY + 1]).all() == doubted


@pytest.mark.parametrize("fault", ["lignite zero for 4 days", "gas times 10 for 4 days", "load plus 30 % for 6 days"])
def test_the_doubt_ends_with_the_fault(fault):
    assert reasons(FAULTS[fault], day=DELIVERY + DAY, clock=MORNING) == []


@pytest.mark.parametrize(
    "harmless",
    [
        tomorrow("tso_load", gone, (10, 11.5)),
        tomorrow("tso_solar", lambda mw: pl.when(mw > 0).then(mw), (-2400, 24)),
        lasting("solar", lambda mw: pl.when(mw < 30).then(-3.0).otherwise(mw), 100),
        tomorrow("other_renewable", gone, (-15, 0)),
        tomorrow(SERIES, gone, (-8, 0)),
    ],
    ids=["a short hole", "empty nights", "own consumption", "a small type late", "all an hour late"],
)
def test_what_costs_next_to_nothing_degrades_nothing(harmless):
    assert reasons(harmless) == []


def test_large_types_some_hours_late_and_small_ones_a_day_late_do():
    assert reasons(tomorrow(("gas", "other_renewable"), gone, (-12, 0))) == ["measurements are 5 h late: gas"]
    assert reasons(lasting("other_renewable", gone, 2)) == ["measurements are 41 h late: other_renewable"]


def test_plants_that_another_type_takes_over_are_a_real_change():
    handed_over = lasting("gas", lambda mw: mw + pl.col("lignite"), 6), lasting("lignite", times(0), 6)
    assert reasons(*handed_over) == []
    assert reasons(handed_over[1]) != []


def test_growth_that_the_operators_forecast_too_is_a_real_change():
    assert reasons(Injection(("solar", "tso_solar"), (-6 * 24, 24), times(2.5))) == []
    assert reasons(Injection(("tso_solar",), (-6 * 24, 24), times(2.5))) != []


def test_a_small_change_that_lasts_is_accepted_after_days_and_a_large_one_is_not():
    assert reasons(lasting("other_fossil", times(0.001), 1), lasting("biomass", times(1.5), 5)) == []
    assert reasons(lasting("biomass", times(3), 5)) != []


@pytest.mark.parametrize("spoil", [gone, times(0)], ids=["silent", "zero"])
def test_a_large_type_is_still_missed_after_fifty_days(spoil):
    assert timeline_with(lasting("lignite", spoil, 50)).on(DELIVERY - DAY, EVENING).absent == ("lignite",)


def test_a_small_type_and_one_that_ran_down_to_nothing_leave_the_mix():
    hours_left = (day_start(DELIVERY - 52 * DAY, ZONE) - pl.col("time")).dt.total_hours()
    running_down = lasting("hard_coal", lambda mw: mw * (hours_left / 700).clip(0, 1), 90)
    timeline = timeline_with(running_down, lasting(("hard_coal", "other_renewable"), gone, 50))
    assert problems(timeline, DELIVERY) == []


@pytest.fixture(scope="module")
def germany(shared):
    return pl.read_parquet(shared / "data/de.parquet")


@pytest.mark.parametrize("clock", [MORNING, EVENING, time(2)])
def test_few_real_days_are_degraded(germany, clock):
    assert len(degraded(germany, DE_LU, days_from(date(2024, 1, 1), 366), clock)) <= 0.03 * 366


@pytest.mark.parametrize("name", [name for name in FAULTS if name not in HARD])
def test_real_days_with_a_fault_are(germany, name):
    days = date(2023, 1, 18), date(2023, 5, 9), date(2023, 9, 28)
    assert sum(noticed(germany, DE_LU, FAULTS[name], day) for day in days) >= 2
