import polars as pl
import pytest

from egf_batch.grid.zones import find_zone
from egf_batch.history.merge import merge
from egf_batch.history.sums import spans_of, sum_into_series
from tests.support.readings import rows

START = "2022-01-01"


def summed(table, zone="FR"):
    return sum_into_series(table, spans_of(table), find_zone(zone))


def test_a_sum_with_a_part_missing_is_missing():
    table = summed(rows(START, run_of_river=[10, 10, 10], reservoir=[5, None, 5]))
    assert table["hydro"].to_list() == [15, None, 15]


def test_a_part_that_has_not_arrived_yet_leaves_the_newest_sums_unknown():
    table = summed(rows(START, run_of_river=[10, 10, 10], reservoir=[5, None, None]))
    assert table["hydro"].to_list() == [15, None, None]


def test_a_series_that_the_zone_never_reports_is_absent():
    assert summed(rows(START, gas=[1])).columns == ["time", "gas"]


def test_a_part_that_was_given_up_long_ago_is_not_waited_for():
    table = merge(rows("2019-01-01", oil=[1], peat=[2]), rows(START, oil=[4]))
    assert summed(table)["other_fossil"].to_list() == [3, 4]


def test_pumping_is_never_added_to_generation():
    table = summed(rows(START, reservoir=[10], pumped_storage=[2], pumped_storage_consumption=[500]))
    assert table["hydro"].to_list() == [12]


def test_a_type_that_reports_only_consumption_generated_nothing():
    table = rows(START, reservoir=[10] * 3, pumped_storage=[2, None, None], pumped_storage_consumption=[None, 9, None])
    assert summed(table)["hydro"].to_list() == [12, 10, None]


def test_a_standing_consumption_of_zero_does_not_fill_a_gap():
    assert summed(rows(START, solar=[5, None], solar_consumption=[0, 0]))["solar"].to_list() == [5, None]


def test_smards_pumping_does_not_stand_in_for_generation_that_has_not_arrived():
    table = rows(START, hydropower=[10, 10], pumped_storage=[2, None], pumped_storage_consumption=[9, 9])
    assert summed(table, "DE-LU")["hydro"].to_list() == [12, None]


def test_pumping_alone_does_not_outrank_a_sum_from_a_wide_table():
    table = rows(START, pumped_storage=[2, None], pumped_storage_consumption=[0, 9], hydro=[None, 40])
    assert summed(table)["hydro"].to_list() == [2, 40]


@pytest.mark.parametrize(("zone", "expected"), [("DE-LU", [900, None, 0, None]), ("FR", [900, None, None, None])])
def test_a_closed_type_is_zero_from_its_closure_wherever_generation_is_reported(zone, expected):
    table = rows("2023-04-15T21:30", nuclear=[900, None, None, None], gas=[1, 1, 1, None])
    assert summed(table, zone)["nuclear"].to_list() == expected


def test_a_closed_type_is_zero_in_a_history_that_begins_after_its_closure():
    assert summed(rows("2024-01-01", gas=[1]), "DE").select(pl.col("nuclear")).item() == 0


@pytest.mark.parametrize(("oil_mw", "expected"), [(1, [72, 73, 72]), (40, [None, 112, None])])
def test_a_sum_does_not_wait_for_a_negligible_part(oil_mw, expected):
    assert summed(rows(START, other=[72] * 3, oil=[None, oil_mw, None]))["other_fossil"].to_list() == expected


def test_a_large_part_that_last_stood_still_is_waited_for():
    table = rows(START, reservoir=[900] * 4, pumped_storage=[700, 0, 0, None])
    assert summed(table)["hydro"].to_list() == [1600, 900, 900, None]
