import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from egf_batch.history.merge import NO_ROWS, merge
from tests.support.readings import QUARTER, rows, utc

START = "2024-01-01"
cells = st.dictionaries(
    st.tuples(st.integers(0, 5), st.sampled_from(["load", "gas", "price"])), st.none() | st.integers(0, 9).map(float)
)


def table_of(cells):
    return rows(START, **{name: [cells.get((row, name)) for row in range(6)] for name in ("load", "gas", "price")})


def cells_of(table):
    long = [(row["time"], name, value) for row in table.to_dicts() for name, value in row.items() if name != "time"]
    return {((time - utc(START)) // QUARTER, name): value for time, name, value in long if value is not None}


@given(st.lists(cells, max_size=4))
def test_each_cell_holds_its_latest_value_and_a_hole_replaces_none(revisions):
    merged, expected = NO_ROWS, {}
    for revision in revisions:
        merged = merge(merged, table_of(revision))
        expected |= {place: value for place, value in revision.items() if value is not None}
    assert cells_of(merged) == expected


@given(cells, cells, cells)
def test_grouping_and_repeating_change_nothing(a, b, c):
    a, b, c = map(table_of, (a, b, c))
    merged = merge(merge(a, b), c)
    assert merged.equals(merge(a, merge(b, c)))
    assert merged.equals(merge(merged, c.reverse().select(pl.col(c.columns[::-1]))))


def test_a_newer_sum_removes_only_the_parts_that_it_contradicts():
    merged = merge(rows(START, oil=[1, 1], other=[2, 2]), rows(START, other_fossil=[3, 7]))
    assert merged.drop("time").rows() == [(1, 2, 3), (None, None, 7)]


def test_parts_that_come_with_an_older_sum_stay():
    together = merge(rows(START, other_fossil=[7]), rows(START, oil=[1], other=[2]))
    assert merge(NO_ROWS, together)["oil"].to_list() == [1]
