from datetime import date, datetime, time

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from egf_batch.grid.calendar import DayType, day_type, holiday_share
from egf_batch.grid.days import DAY, STEP, day_start, local_day
from egf_batch.grid.errors import InputError
from egf_batch.grid.sun import sun_height
from egf_batch.grid.zones import ZONES, find_zone
from egf_batch.history.clock import clock_of

GERMANY, FRANCE = find_zone("DE-LU"), find_zone("FR")


@pytest.mark.parametrize(
    ("day", "expected"),
    [
        (date(2024, 6, 14), DayType.WEEKDAY),
        (date(2024, 6, 15), DayType.SATURDAY),
        (date(2024, 6, 16), DayType.SUNDAY),
        (date(2024, 10, 3), DayType.SUNDAY),  # a national holiday on a Thursday
        (date(2020, 10, 3), DayType.SUNDAY),  # and on a Saturday
        (date(2024, 5, 30), DayType.WEEKDAY),  # Corpus Christi is regional
        (date(2024, 12, 24), DayType.SATURDAY),
        (date(2024, 12, 31), DayType.SATURDAY),
        (date(2023, 12, 24), DayType.SUNDAY),
    ],
)
def test_german_day_types(day, expected):
    assert day_type(day, GERMANY) == expected


def test_each_zone_keeps_its_own_holidays():
    assert day_type(date(2025, 7, 14), FRANCE) == DayType.SUNDAY
    assert day_type(date(2025, 7, 14), GERMANY) == DayType.WEEKDAY
    assert all(day_type(date(2025, 1, 5), zone) == DayType.SUNDAY for zone in ZONES.values())


def test_a_regional_holiday_counts_by_the_people_who_keep_it():
    assert holiday_share(date(2024, 5, 30), GERMANY) == pytest.approx(0.64, abs=0.02)
    assert holiday_share(date(2024, 5, 29), GERMANY) == 0


@given(st.sampled_from(sorted(ZONES)), st.dates(date(2017, 1, 1), date(2035, 1, 1)), st.integers(1, 250))
def test_the_clock_gives_every_quarter_hour_one_place_on_its_own_day(name, first, days):
    zone = ZONES[name]
    clock = clock_of(zone, first, days)
    assert (clock.time[0], clock.time[-1] + STEP) == (day_start(first, zone), day_start(first + DAY * days, zone))
    table = pl.DataFrame(clock._asdict())
    assert set(table["day"].value_counts()["count"]) <= {92, 96, 100}
    assert not table.select("day", "place").is_duplicated().any()
    for moment, day, slot, _ in table.gather_every(997).rows():
        assert local_day(moment, zone) == first + DAY * day
        assert moment.astimezone(zone.tz).time() == time(slot // 4, slot % 4 * 15)


def test_a_time_without_a_zone_is_refused():
    with pytest.raises(ValueError, match="no time zone"):
        local_day(datetime.fromisoformat("2024-01-01T00:00"), GERMANY)


def test_the_sun_stands_highest_at_local_noon_in_june():
    height = sun_height(date(2024, 6, 21), GERMANY)
    assert np.degrees(np.arcsin(height.max())) == pytest.approx(90 - 51 + 23.4, abs=0.5)
    assert height.argmax() / 4 == pytest.approx(13.3, abs=0.3)  # summer time, 5 degrees west of its meridian


def test_zone_names_are_forgiving_and_a_wrong_one_gets_a_suggestion():
    assert find_zone("de_lu") is GERMANY is not find_zone("DE")
    with pytest.raises(InputError, match="Did you mean DE-LU"):
        find_zone("DE-LX")
