"""A figure for the whole mix is never computed from a part of it, and unknown plants are not taken for coal."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import egf_batch as egf
from egf_batch.evaluation.actuals import actuals
from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY
from egf_batch.grid.quantities import WIND_AND_SOLAR
from egf_batch.grid.zones import find_zone
from egf_batch.pipelines.export import load_history
from egf_batch.pipelines.forecast import forecast
from egf_batch.signals.derived import MixSignals
from egf_batch.signals.emissions import emission_factors
from egf_batch.signals.unclassified import burning_mw
from tests.support.grids import ZONE, filled, grid, local, trained, without
from tests.support.readings import DE_LU, rows

DELIVERY = date(2024, 6, 25)
OF_THE_WHOLE = {"co2_intensity", "renewable_share"}


def run_on(settings):
    return forecast(settings, DELIVERY, Request(), offline=True).run


@pytest.mark.parametrize("days", [50, 150])
def test_a_silent_type_takes_the_figures_of_the_whole_mix_with_it(tmp_path, days):
    settings = trained(tmp_path, without(grid(), ["lignite"], DELIVERY - DAY * days))
    run = run_on(settings)
    assert run.manifest["degraded"] == [
        "the last 42 days have no sound value of lignite, so there is no figure for the whole mix, such as CO2"
    ]
    assert set(run.forecast["series"]) & {*OF_THE_WHOLE, "residual_load", "gas"} == {"residual_load", "gas"}
    exported = load_history(settings, signals=True).filter(local().dt.date() < DELIVERY)
    assert (exported["co2_intensity"].is_null() == exported["lignite"].is_null()).all()


@pytest.mark.parametrize("zone", [ZONE, DE_LU], ids=lambda zone: zone.name)
def test_a_table_of_only_load_wind_and_solar_gives_no_intensity(tmp_path, zone):
    run = run_on(filled(tmp_path, grid().select("time", "load", *WIND_AND_SOLAR), zone=zone))
    assert any("no figure for the whole mix" in reason for reason in run.manifest["degraded"])
    assert not OF_THE_WHOLE & set(run.forecast["series"])


@pytest.mark.parametrize(("zone", "whole"), [(DE_LU, False), (ZONE, True)])
def test_a_zone_is_known_to_have_its_main_types(tmp_path, zone, whole):
    run = run_on(filled(tmp_path, grid().drop("lignite"), zone=zone))
    assert ("co2_intensity" in run.forecast["series"]) == whole


@pytest.mark.parametrize(("waste_mw", "expected"), [(1, 354.6), (400, None)])
def test_a_hole_in_a_negligible_type_is_no_hole_in_the_mix(waste_mw, expected):
    mix = rows("2024-06-01", gas=[3000, 3000], waste=[waste_mw, None])
    intensity = actuals(mix, ZONE, MixSignals(emission_factors(ZONE, None)))["co2_intensity"][1]
    assert intensity == (expected and pytest.approx(expected))


def test_hungarys_empty_oil_cells_cost_nothing(shared, tmp_path):
    egf.import_files(shared / "formats/everyday/entsoe-py_generation_hu.csv", store=tmp_path, zone="HU")
    table = egf.load_history(signals=True, store=tmp_path, zone="HU")
    assert table["other_fossil"].mean() == pytest.approx(73.656, abs=0.001)
    assert table["other_fossil"].count() == table["co2_intensity"].count() == 96


@pytest.mark.parametrize(("solar_share", "expected"), [(30, 2000), (0, np.inf), (-3, np.inf)])
def test_what_follows_the_sun_does_not_burn(solar_share, expected):
    hours = np.arange(28 * 24)
    solar_mw, wind_mw = np.maximum(300 * np.sin(hours * np.pi / 12), 0), 500 + 400 * np.sin(hours / 17)
    other_mw = 2000 + solar_share * solar_mw + 300 * np.sin(hours / 2.3)
    assert burning_mw(other_mw, solar_mw, wind_mw, find_zone("BE")) == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("day", [date(2024, 4, 10), date(2024, 6, 25), date(2024, 9, 18)])
def test_dutch_load_is_sent_to_the_sun(shared, tmp_path, day):
    near = (pl.col("time").dt.date() - day).dt.total_days().is_between(-60, 1)
    pl.read_parquet(shared / "data/zones/NL.parquet").filter(near).write_parquet(tmp_path / "nl.parquet")
    where, zone = {"store": tmp_path / "store", "zone": "NL"}, find_zone("NL")
    egf.import_files(tmp_path / "nl.parquet", **where)
    published = egf.forecast(day, offline=True, **where).filter(model="ensemble", series="co2_intensity")
    measured = egf.load_history(day, day, signals=True, **where).rename({"co2_intensity": "value"})
    for table in (published, measured):
        noon, evening = (table.filter(local(zone).dt.hour() == hour)["value"].mean() for hour in (13, 21))
        assert 30 < noon < 0.8 * evening < 500
    assert 9 <= egf.window(3, day, **where).window.start.astimezone(zone.tz).hour <= 14
