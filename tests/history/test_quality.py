import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import quality as benchmark
from egf_batch.history.quality import LOOKBACK_DAYS, NEVER, Finding, check_table
from tests.support.readings import DE_LU, QUARTER, lively, rows, utc

TABLE = lively("2022-12-31T23:00", 26)
NAMES = tuple(TABLE.columns[1:])
MEASURED = slice(0, NAMES.index("tso_load"))
AT = 20 * 96
LOAD, LIGNITE, GAS, SOLAR, WIND, PRICE = map(NAMES.index, ("load", "lignite", "gas", "solar", "wind_onshore", "price"))


@pytest.fixture
def values():
    return TABLE.drop("time").to_numpy().copy()


def table_of(values, start=0):
    return pl.DataFrame(values, list(NAMES)).fill_nan(None).insert_column(0, TABLE["time"][start:][: len(values)])


def suspect_from(values, start=0):
    return benchmark.suspect_from(table_of(values, start), DE_LU)


def findings(table):
    return check_table(table, DE_LU).findings(since=table["time"][0])


def flagged(values):
    """For each column with a verdict, its flagged rows counted from AT."""
    wrong = suspect_from(values) != NEVER
    return {
        name: (np.flatnonzero(column) - AT).tolist()
        for name, column in zip(NAMES, wrong.T, strict=True)
        if column.any()
    }


def test_clean_data_has_no_verdicts_and_is_not_changed(values):
    assert flagged(values) == {}
    values[AT, GAS] = -500
    assert flagged(values) == {"gas": [0]}
    assert values[AT, GAS] == -500


def test_a_wild_value_is_known_at_once_and_a_modest_spike_when_it_is_over(values):
    values[AT, LOAD] *= 10
    values[AT : AT + 2, GAS] *= 1.4
    verdicts = suspect_from(values)
    assert flagged(values) == {"load": [0], "gas": [0, 1]}
    assert (verdicts[AT, LOAD], verdicts[AT, GAS]) == (AT, AT + 2)


def test_a_stuck_value_is_flagged_but_for_its_first_reading(values):
    values[AT : AT + 20, WIND] = values[AT, WIND]
    assert flagged(values) == {"wind_onshore": list(range(1, 20))}


def test_an_operator_that_stops_reporting_is_flagged_at_once_and_until_it_is_back(values):
    values[AT : AT + 50, MEASURED] *= 0.88
    assert flagged(values) == dict.fromkeys(NAMES[MEASURED], list(range(50)))  # noqa: RUF024
    assert suspect_from(values)[AT, GAS] == AT


def test_an_operator_that_drops_out_twice_is_flagged_twice(values):
    values[AT : AT + 5, MEASURED] *= 0.7
    values[AT + 10 : AT + 15, MEASURED] *= 0.7
    assert flagged(values)["gas"] == [*range(5), *range(10, 15)]


def test_an_operator_that_stays_silent_stays_in_doubt(values):
    values[AT:, MEASURED] *= 0.7
    assert flagged(values)["gas"] == list(range(len(values) - AT))


def test_the_first_days_of_a_history_hold_no_spike_that_never_happened(values):
    values[:, SOLAR] = np.maximum(0, 9000 * np.sin(np.arange(len(values)) / 96 * 2 * np.pi)) * values[:, GAS] / 6000
    values[:96, SOLAR] /= 4  # a dull first day
    assert flagged(values[: 6 * 96]) == {}
    values[3 * 96, LOAD] *= 10
    assert flagged(values[: 6 * 96]) == {"load": [3 * 96 - AT]}


def test_a_plant_trip_is_true(values):
    values[AT : AT + 40, LIGNITE] -= 1800
    assert flagged(values) == {}


@pytest.mark.parametrize(("price", "expected"), [(-20, []), (60, ["wind_onshore"])])
def test_wind_that_falls_with_a_negative_price_is_curtailed_not_lost(values, price, expected):
    values[AT : AT + 12, WIND] *= 0.6
    values[AT : AT + 12, PRICE] = price
    assert list(flagged(values)) == expected


def test_hourly_data_nights_closed_types_and_price_spikes_are_true(values):
    values[:, SOLAR] = np.maximum(0, 9000 * np.sin(np.arange(len(values)) / 96 * 2 * np.pi))
    values[:, SOLAR] *= values[:, GAS] / 6000
    values[:, LIGNITE] = 0
    values[AT, PRICE] = 3000
    assert flagged(values[::4].repeat(4, axis=0)) == {}


faults = st.lists(
    st.tuples(
        st.integers(0, len(TABLE) - 1),
        st.sampled_from([1, 3, 12, 60, 300]),
        st.sampled_from([LOAD, GAS, SOLAR, WIND, NAMES.index("tso_load"), PRICE, MEASURED]),
        st.sampled_from([np.nan, -1, 0, 0.6, 1.5, 8, "stuck"]),
    ),
    max_size=25,
)


def with_faults(faults):
    values = TABLE.drop("time").to_numpy().copy()
    for row, length, column, factor in faults:
        part = values[row : row + length, column]
        part[:] = part[0] if factor == "stuck" else part * factor
    return values


@given(faults, st.integers(0, 14))
def test_cutting_the_measurements_leaves_exactly_the_verdicts_that_fall_inside(faults, past_a_fault):
    values = with_faults(faults)
    verdicts = suspect_from(values)
    assert (verdicts >= np.arange(len(values))[:, None]).all()
    for stop in (min(len(values), row + past_a_fault + 1) for row, *_ in faults[:4]):
        cut = values[: -(-stop // 96) * 96].copy()  # the drivers are out to the end of the day
        cut[stop:, MEASURED] = np.nan
        expected = np.where(verdicts[:stop] < stop, verdicts[:stop], NEVER)
        found = suspect_from(cut)[:stop]
        np.testing.assert_array_equal(np.where(found < stop, found, NEVER)[:, MEASURED], expected[:, MEASURED])


@given(faults, st.integers(9, 25))
def test_a_drivers_day_is_judged_without_what_comes_out_after_it(faults, days):
    values, column, stop = with_faults(faults), NAMES.index("tso_load"), days * 96
    public = values[:stop].copy()
    public[stop - 2 * 96 :, MEASURED] = public[stop - 96 :, column + 1 :] = np.nan
    verdicts, found = (suspect_from(each)[:stop, column] for each in (values, public))
    np.testing.assert_array_equal(*(np.where(each < stop, each, NEVER) for each in (verdicts, found)))


@given(faults, st.integers(1, 3))
def test_verdicts_do_not_depend_on_how_many_sound_weeks_come_first(faults, skipped_days):
    settled, start = (LOOKBACK_DAYS + skipped_days) * 96, skipped_days * 96
    values = with_faults([(row, *rest) for row, *rest in faults if row >= settled][:2])
    later, expected = suspect_from(values[start:], start), suspect_from(values)[start:]
    np.testing.assert_array_equal(later == NEVER, expected == NEVER)


def test_findings_are_runs_by_kind(values):
    values[AT : AT + 3, GAS] = np.nan
    values[AT + 10, LOAD] *= 10
    values[-8:, LIGNITE] = np.nan
    table = table_of(values)
    start, end = TABLE["time"][AT], TABLE["time"][-1] + QUARTER
    assert findings(table) == [
        Finding("gap", "gas", start, start + 3 * QUARTER),
        Finding("spike", "load", start + 10 * QUARTER, start + 11 * QUARTER),
        Finding("ragged_edge", "lignite", end - 8 * QUARTER, end),
    ]


def test_rows_that_are_absent_are_a_gap_and_drivers_that_run_ahead_are_none():
    table = rows("2024-01-01", load=[1, 2, 3, None], price=[1, 2, 3, 4])[[0, 2, 3]]
    assert [finding for finding in findings(table) if finding.kind != "incomplete"] == [
        Finding("gap", name, utc("2024-01-01T00:15"), utc("2024-01-01T00:30")) for name in ("load", "price")
    ]


def test_real_german_data_is_hardly_flagged_and_faults_in_it_are_caught(shared):
    table = pl.read_parquet(shared / "data/de.parquet")
    assert (benchmark.suspect_from(table, DE_LU) != NEVER).mean() < 0.001
    shares = [benchmark.caught(table, DE_LU, 1, inject, trials=60, seed=0)[0] for inject in benchmark.FAULTS]
    assert np.mean(shares) >= 0.95
