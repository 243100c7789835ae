from datetime import date

import numpy as np
import polars as pl
import pytest

from egf_batch.evaluation.actuals import actuals
from egf_batch.forecasting.issuing import Request
from egf_batch.grid.errors import InputError
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.thresholds import Thresholds
from egf_batch.grid.zones import find_zone
from egf_batch.pipelines.forecast import forecast
from egf_batch.signals.derived import MixSignals
from egf_batch.signals.emissions import emission_factors
from egf_batch.signals.events import margins
from egf_batch.signals.merit_order import merit_order, position
from tests.support.cli import egf
from tests.support.grids import ZONE, filled, grid, trained
from tests.support.readings import DE_LU, rows

SIGNALS = MixSignals(emission_factors(DE_LU, "entsoe"))
DELIVERY = date(2024, 5, 15)


def test_the_derived_series_on_paper_and_missing_is_not_clean():
    mix = rows(
        "2024-06-01", load=[50e3] * 2, lignite=[10e3, None], hydro=[5e3] * 2, solar=[25e3] * 2, pumped_storage=[1e3] * 2
    )
    derived = actuals(mix, ZONE, SIGNALS)
    assert derived["co2_intensity"].to_list() == [pytest.approx(1125.56 / 4), None]
    assert derived["renewable_share"].to_list() == [pytest.approx(100 * 29 / 40), None]
    assert derived["residual_load"].to_list() == [25e3, 25e3]


def test_a_zone_without_factors_says_whose_it_uses():
    assert (
        emission_factors(find_zone("FR"), "entsoe").origin
        == "built in, for DE (FR has none of its own for coal and gas)"
    )


def test_both_german_tables_give_the_same_mean_for_2021(shared):
    means = []
    for name, publisher in (("de", "smard"), ("de_entsoe", "entsoe")):
        year = pl.read_parquet(shared / f"data/{name}.parquet").filter(pl.col("time").dt.year() == 2021)
        means.append(actuals(year, DE_LU, MixSignals(emission_factors(DE_LU, publisher)))["co2_intensity"].mean())
    assert means[0] == pytest.approx(means[1], rel=0.002)


@pytest.mark.parametrize(
    "text", ["series,g_per_kwh\nhard_coal,820.5\n", "Our factors\n\nSeries;G_per_kWh\r\nHard coal;820,5\r\n;\r\n"]
)
def test_a_table_of_own_factors_as_people_save_it(tmp_path, text):
    (tmp_path / "own.csv").write_text(text)
    factors = emission_factors(DE_LU, "smard", tmp_path / "own.csv").g_per_kwh
    assert (factors["hard_coal"], factors["other_fossil"]) == (820.5, 801)


@pytest.mark.parametrize(
    ("line", "message"),
    [("lignit,1000", "Did you mean lignite"), ("gas,0.35", "grams per kWh"), ("gas,350\ngas,400", "one number")],
)
def test_a_wrong_table_of_factors_names_the_cause(tmp_path, line, message):
    (tmp_path / "own.csv").write_text(f"series,g_per_kwh\n{line}\n")
    with pytest.raises(InputError, match=message):
        emission_factors(DE_LU, "smard", tmp_path / "own.csv")


def test_the_ensembles_intensity_follows_from_its_own_mix_with_narrower_bands_than_summed_quantiles(tmp_path):
    table = forecast(trained(tmp_path), DELIVERY, Request(), offline=True).run.forecast.filter(model="ensemble")
    wide = {name: table.pivot("series", index="time", values=name) for name in ("value", "q10", "q90")}
    np.testing.assert_allclose(
        actuals(wide["value"], ZONE, SIGNALS)["co2_intensity"], wide["value"]["co2_intensity"], atol=0.02
    )
    bands = wide["q90"].drop("time") - wide["q10"].drop("time")
    assert bands["residual_load"].mean() < sum(
        bands[name].mean() for name in ("load", "solar", "wind_onshore", "wind_offshore")
    )


@pytest.mark.parametrize(
    ("costs", "expected"), [((1, 2), ["renewables", "lignite", "gas"]), ((2, 1), ["renewables", "gas", "lignite"])]
)
def test_the_marginal_technology_follows_the_cost_order(costs, expected):
    mix, floors, ceilings = np.zeros((3, len(SERIES), 3))
    fleet = [SERIES.index("lignite"), SERIES.index("gas")]
    floors[fleet], ceilings[fleet] = 2_000, 12_000
    mix[fleet] = [[2_100, 7_000, 11_000], [2_100, 4_000, 8_000]]  # 200, 7,000 and 15,000 MW above the floors
    order = merit_order({"nuclear": 0, "lignite": costs[0], "gas": costs[1]})
    assert [
        order[int(np.ceil(at))]
        for at in position(*(each[[SERIES.index(name) for name in order[1:]]] for each in (mix, floors, ceilings)))
    ] == expected


def test_export_adds_the_signals_by_the_users_cost_order(tmp_path, monkeypatch):
    filled(tmp_path / "store")
    (tmp_path / "costs.csv").write_text("series,eur_per_mwh\ngas,50\nlignite,90\n")
    monkeypatch.setenv("EGF_MERIT_ORDER", str(tmp_path / "costs.csv"))
    where = ["--store", tmp_path / "store", "--zone", "simulated", "--output", tmp_path / "out.parquet"]
    egf("export", *where, "--signals", "--from", "2024-03-01", "--to", "2024-03-31")
    table = pl.read_parquet(tmp_path / "out.parquet")
    by_load = table.group_by("marginal_technology").agg(pl.col("residual_load").mean()).sort("residual_load")
    assert by_load["marginal_technology"].to_list() == ["renewables", "gas", "lignite"]
    assert len(table) == 31 * 96 - 4


@pytest.mark.parametrize(("sunny_slots", "events"), [(3, [True, False]), (4, [True, True]), (20, [False, True])])
def test_events_on_paper(sunny_slots, events):
    values = np.zeros((len(SERIES) + 2, 96))
    values[SERIES.index("load")] = 100
    values[SERIES.index("solar"), :sunny_slots] = 101
    values[-1] = 100  # the renewable share
    assert (margins(values, np.ones(len(SERIES), bool), Thresholds()) > 0).tolist() == events


def test_the_probability_of_an_event_follows_its_threshold(tmp_path):
    def chances(name, **thresholds):
        settings = filled(tmp_path / name, grid(), thresholds=Thresholds(**thresholds))
        return forecast(settings, DELIVERY, Request(), offline=True).run.manifest["outlook"][0]["probabilities"]

    assert min(chances("easy", dark_lull_percent=900, surplus_percent=5).values()) > 0.95
    assert max(chances("hard", dark_lull_percent=1, surplus_percent=900).values()) < 0.05
