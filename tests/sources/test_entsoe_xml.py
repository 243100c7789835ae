from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from egf_batch.sources.base import FormatError
from egf_batch.sources.entsoe import xml as entsoe_xml
from testbed.documents import market_document, period, periods, time_series
from tests.support.readings import DE_LU, rows, utc

T0, HOUR, EIC = utc("2024-06-15"), timedelta(hours=1), DE_LU.eic


def read(data):
    return entsoe_xml.read_document(entsoe_xml.parse(data), DE_LU).table


def generation(*series):
    return market_document("A75", "A16", series)


def gas(*periods, **options):
    return time_series("".join(periods), into=EIC, psr_type="B04", **options)


def price(value, minutes, start=T0, **options):
    return time_series(period(start, start + HOUR, [(1, value)], minutes, "price.amount"), EIC, EIC, **options)


ONE_HOUR = generation(gas(period(T0, T0 + HOUR, [(1, 5), (3, 7)])))


@given(st.lists(st.sampled_from([None, 0.0, 1.5, 2.0]), min_size=1, max_size=30), st.sampled_from([15, 30, 60]))
def test_any_values_and_holes_come_back_at_their_times(values, minutes):
    step = timedelta(minutes=minutes)
    written = rows("2024-06-15", step, gas=values).drop_nulls()
    expected = [(time + n * HOUR / 4, value) for time, value in written.rows() for n in range(minutes // 15)]
    assert read(generation(gas(periods(written, step)))).drop_nulls().rows() == expected


@pytest.mark.parametrize(("curve", "expected"), [("A03", [5, 5, 7, 7]), ("A01", [5, None, 7, None])])
def test_only_curve_a03_holds_a_value(curve, expected):
    assert read(ONE_HOUR.replace(b"A03", curve.encode()))["gas"].to_list() == expected


def test_a_series_comes_in_pieces_twice_and_in_changing_resolution():
    early, late = period(T0, T0 + HOUR, [(1, 5)], 60), period(T0 + 2 * HOUR, T0 + 3 * HOUR, [(1, 6), (2, 7)], 30)
    table = read(generation(gas(late), gas(), gas(early), gas(early)))
    assert table["gas"].to_list() == [5] * 4 + [None] * 4 + [6, 6, 7, 7]


def test_consumption_and_new_types_are_kept_apart():
    hour = period(T0, T0 + HOUR, [(1, 5)])
    heads = [{"out_of": EIC, "psr_type": "B10"}, *({"into": EIC, "psr_type": code} for code in ("B10", "B25", "B99"))]
    table = read(generation(*(time_series(hour, **head) for head in heads)))
    assert table.columns == ["time", "pumped_storage_consumption", "pumped_storage", "energy_storage", "type_b99"]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "series",
    [
        [price(9, 15, sequence=2), price(1, 15, sequence=1)],
        [price(9, 15), price(1, 60)],
        [price(1, 15, utc("2025-10-01")), price(9, 60, utc("2025-10-01"))],
        [price(9, 60).replace("EUR", "PLN"), price(1, 60)],
    ],
)
def test_the_price_is_the_main_auctions_in_euros(series, order):
    assert read(market_document("A44", None, series[::order]))["price"].to_list() == [1] * 4


@given(st.integers(0, len(ONE_HOUR) - 1))
def test_a_document_cut_off_anywhere_is_refused(length):
    with pytest.raises(FormatError, match="cut off"):
        read(ONE_HOUR[:length])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (EIC, "10YFR-RTE------C", "for FR, not DE-LU"),
        ("A16", "A31", "process type 'A31'"),
        ("MAW", "MWH", "not megawatts"),
        ("A03", "A02", "curve type"),
        ("PT15M", "P1D", "resolution"),
        (">3<", ">5<", "outside its Period"),
        (">3<", ">1<", "twice"),
        (">3<", f">{10**30}<", "is wrong"),
        (">7<", ">seven<", "is wrong"),
        (">7<", ">NaN<", "finite"),
        ("<quantity>7</quantity>", "", "is wrong"),
        ("00:00Z", "00:07Z", "quarter hour"),
        ("<end>2024", "<end>2090", "over 732 days"),
        ("<end>2024", "<end>2924", "to 2099"),
        ("<GL_Market", '<!DOCTYPE a [<!ENTITY b "c">]><GL_Market', "DOCTYPE"),
    ],
)
def test_what_is_not_understood_is_refused(old, new, cause):
    with pytest.raises(FormatError, match=cause):
        read(ONE_HOUR.replace(old.encode(), new.encode()))


def test_a_small_document_cannot_ask_for_endless_memory():
    with pytest.raises(FormatError, match="more than 50,000,000 values"):
        read(generation(gas(period(T0, T0 + timedelta(days=700), [(1, 5)]) * 1000)))


def test_deep_nesting_does_no_harm():
    nested = ONE_HOUR.replace(b"<type>", b"<a>" * 100_000 + b"</a>" * 100_000 + b"<type>")
    assert read(nested).equals(read(ONE_HOUR))
