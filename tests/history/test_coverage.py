from datetime import date, timedelta

from hypothesis import given
from hypothesis import strategies as st

from egf_batch.history.coverage import combined, coverage_of, lacking, settled
from egf_batch.history.merge import merge
from tests.support.readings import DE_LU, lively

days = st.dates(date(2024, 1, 1), date(2024, 2, 9))
periods = st.tuples(days, days).map(sorted).map(tuple)


def each_day(periods):
    return {first + timedelta(n) for first, last in periods for n in range((last - first).days + 1)}


@given(st.lists(periods, max_size=4), st.lists(periods, max_size=4), periods)
def test_a_day_is_lacking_unless_every_name_covers_it(load, gas, wanted):
    found = lacking(combined({"load": load}, {"gas": gas}), ["load", "gas"], wanted)
    assert each_day(found) == each_day([wanted]) - (each_day(load) & each_day(gas))


def test_the_last_three_weeks_are_never_covered():
    coverage = {"load": [(date(2024, 1, 1), date(2024, 3, 1))], "gas": [(date(2024, 2, 20), date(2024, 3, 1))]}
    assert settled(coverage, date(2024, 3, 1)) == {"load": [(date(2024, 1, 1), date(2024, 2, 9))]}


def test_a_table_covers_its_whole_days_across_short_gaps_but_not_long_ones():
    table = merge(merge(lively("2024-01-01", 3), lively("2024-01-06", 3)), lively("2024-02-01", 3))
    covered = coverage_of(table, DE_LU)
    assert covered["load"] == [(date(2024, 1, 2), date(2024, 1, 8)), (date(2024, 2, 2), date(2024, 2, 3))]
    assert covered["waste"] == covered["load"]


def test_a_table_of_one_type_does_not_cover_the_others():
    assert list(coverage_of(lively("2024-01-01", 3, gas=100, solar=100), DE_LU)) == ["gas", "solar"]
