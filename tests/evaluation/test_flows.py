from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY, at_local
from egf_batch.grid.quantities import GENERATION
from egf_batch.grid.zones import find_zone
from egf_batch.history.archive import read_index
from egf_batch.pipelines.backtest import backtest
from egf_batch.pipelines.export import load_history
from egf_batch.pipelines.forecast import forecast
from egf_batch.pipelines.replay import replay
from egf_batch.pipelines.trace import trace_flows
from egf_batch.signals.tracing import trace
from egf_batch.sources.simulated import simulate
from testbed.services import Entsoe
from tests.support.cli import egf
from tests.support.grids import EVENING, FIRST, LAST, filled, grid, trained, without
from tests.support.readings import DE_LU

NAN = float("nan")
DELIVERY = date(2024, 5, 15)


def traced(generation, intensity, flows):
    """`flows` is by (from, to)."""
    matrix = np.zeros((1, len(generation), len(generation)))
    for (source, sink), mw in flows.items():
        matrix[0, sink, source] = mw
    return trace(np.array([generation], float), np.array([intensity], float), matrix)[0].tolist()


def test_a_chain():
    assert traced([100, 50, 25], [900, 0, 0], {(0, 1): 50, (1, 2): 25}) == pytest.approx([900, 450, 225])


def test_a_loop():
    # Each zone is half its own and half the one before, so x0 = 350 + x0 / 8.
    assert traced([10, 10, 10], [700, 0, 0], {(0, 1): 10, (1, 2): 10, (2, 0): 10}) == pytest.approx([400, 200, 100])


def test_a_pure_transit_zone_passes_the_intensity_on():
    assert traced([100, 0, 60], [800, NAN, 0], {(0, 1): 20, (1, 2): 20}) == pytest.approx([800, 800, 200])


def test_an_unknown_neighbour_is_never_clean_power():
    assert np.isnan(traced([NAN, 50, 50], [NAN, 400, 400], {(0, 1): 50, (1, 2): 50})).all()
    assert traced([NAN, 50], [NAN, 400], {(1, 0): 20})[1] == pytest.approx(400)  # it only buys
    assert traced([NAN, 50], [NAN, 400], {(0, 1): 0.1})[1] == pytest.approx(400)
    assert traced([NAN, 50], [600, 400], {(0, 1): 50})[1] == pytest.approx(500)  # with a stand-in


@given(st.integers(0, 10_000), st.integers(2, 8))
def test_emissions_are_conserved(seed, zones):
    random = np.random.default_rng(seed)
    generation, intensity = random.uniform(1e3, 5e4, (5, zones)), random.uniform(0, 1e3, (5, zones))
    flows = random.uniform(0, 1e3 / zones, (5, zones, zones)) * (1 - np.eye(zones))
    consumption = generation + flows.sum(axis=2) - flows.sum(axis=1)
    np.testing.assert_allclose(
        (trace(generation, intensity, flows) * consumption).sum(axis=1), (generation * intensity).sum(axis=1)
    )


def test_real_flows_with_the_netherlands(shared, tmp_path):
    xml, store = shared / "formats/entsoe-xml", ["--store", tmp_path / "store"]
    german = pl.read_parquet(shared / "data/de.parquet").filter(
        pl.col("time").dt.truncate("1mo").dt.date() == date(2024, 9, 1)
    )
    german.write_parquet(tmp_path / "de.parquet")
    egf("import", *store, tmp_path / "de.parquet", *xml.glob("a11_*nl*"))
    egf("import", *store, "--zone", "NL", xml / "a75_nl_2024-09-02_a03.xml")
    printed = egf("trace", *store, "--offline", "--from", "2024-09-02", "--to", "2024-09-08").stdout
    assert "NL lacks generation in 576; its mean intensity of the week before stands in" in printed
    egf(
        "export",
        *store,
        "--signals",
        "--from",
        "2024-09-02",
        "--to",
        "2024-09-02",
        "--output",
        tmp_path / "out.parquet",
    )
    day = pl.read_parquet(tmp_path / "out.parquet")
    np.testing.assert_allclose(day["net_import"], day["flow_from_NL"] - day["flow_to_NL"], atol=0.01)
    shift = day["co2_intensity_consumed"] - day["co2_intensity"]
    imported = (
        day["flow_from_NL"]
        / day.select(pl.sum_horizontal(name for name in GENERATION if name in day.columns)).to_series()
    )
    assert (shift.abs() <= 0.01 + 1000 * imported).all()
    assert shift.abs().max() > 1


def with_borders(table, first, second):
    """Two neighbours make up what the zone lacks, or take what it has over."""
    gap = pl.col("load") - pl.sum_horizontal(name for name in GENERATION if name in table.columns)
    ways = {"from": gap.clip(0), "to": (-gap).clip(0)}
    return table.with_columns(
        **{
            f"flow_{way}_{name}": (mw * share).round(2)
            for way, mw in ways.items()
            for name, share in ((first, 0.7), (second, 0.3))
        }
    )


def test_a_simulated_network_end_to_end(tmp_path):
    settings = trained(tmp_path, with_borders(grid(), "SIMULATED-B", "SIMULATED-C"), flow_tracing=True)
    for seed, name in enumerate(("SIMULATED-B", "SIMULATED-C"), 1):
        table = simulate(find_zone(name), FIRST, LAST, seed).drop("lignite", "hard_coal")
        filled(tmp_path, table if seed == 1 else without(table, ["gas"], date(2024, 6, 1)), zone=find_zone(name))
    result = trace_flows(settings, FIRST, LAST)
    assert set(result.fallbacks) == set(result.unknown) == {"SIMULATED-C"}
    assert 0.85 * result.with_flows < result.traced < result.with_flows

    history = load_history(settings, FIRST, date(2024, 5, 31), signals=True).filter(pl.col("net_import") > 2000)
    assert (history["co2_intensity_consumed"] < history["co2_intensity"]).mean() > 0.95  # the neighbours burn no coal
    scores = backtest(settings, date(2024, 4, 15), DELIVERY, Request(models=("pslp", "ensemble"))).scores
    for series in ("net_import", "co2_intensity_consumed"):
        pslp, ensemble = (
            scores.filter(model=model, series=series).row(0, named=True) for model in ("pslp", "ensemble")
        )
        assert ensemble["mae"] < 0.6 * pslp["mae"]
        assert 68 < ensemble["cover80_%"] < 92


def test_the_switch_fetches_the_network_and_forecasts_consumption(tmp_path):
    """The server has the zone and two borders, and nothing of the neighbours, so only exporting hours have a value."""
    table = with_borders(grid(), "NL", "FR").filter(pl.col("time").dt.date() > DELIVERY - 20 * DAY)
    with Entsoe(table, now=at_local(DELIVERY - DAY, EVENING, DE_LU)) as server:
        settings = server.settings(filled(tmp_path, table.head(96), zone=DE_LU).store, flow_tracing=True)
        assert not trace_flows(settings, DELIVERY - 20 * DAY, DELIVERY - DAY).update.problems
        borders = {
            frozenset((r.params["in_Domain"], r.params["out_Domain"]))
            for r in server.requests
            if r.params["documentType"] == "A11"
        }
        assert frozenset((find_zone("NL").eic, find_zone("BE").eic)) in borders
        assert sum(DE_LU.eic in border for border in borders) == 11
    filled(tmp_path, table, zone=DE_LU)
    trace_flows(settings, offline=True)
    history = load_history(settings, DELIVERY - 10 * DAY, DELIVERY - 2 * DAY, signals=True)
    own = history["co2_intensity"]
    exporting = history["net_import"] < 0
    np.testing.assert_allclose(history["co2_intensity_consumed"].filter(exporting), own.filter(exporting), atol=0.02)
    assert history.filter(pl.col("net_import") > 1500)["co2_intensity_consumed"].is_null().all()
    assert "net_import" in forecast(settings, DELIVERY, Request(), offline=True).run.forecast["series"]


@pytest.fixture
def network(tmp_path):
    """A zone with two borders and its neighbours' histories."""
    for seed, name in enumerate(("SIMULATED-B", "SIMULATED-C"), 1):
        filled(tmp_path, simulate(find_zone(name), FIRST, LAST, seed), zone=find_zone(name))
    return filled(tmp_path, with_borders(grid(), "SIMULATED-B", "SIMULATED-C"), flow_tracing=True)


def test_the_consumed_intensity_follows_the_present_factors_and_is_never_stored(network, tmp_path):
    assert trace_flows(network, DELIVERY, DELIVERY).traced == 96
    assert "net_import" not in read_index(network.store, network.zone).spans
    (tmp_path / "factors.csv").write_text("series,g_per_kwh\nlignite,2000\n")
    usual, dirtier = (
        load_history(replace(network, emission_factors=factors), DELIVERY, DELIVERY)
        for factors in (None, tmp_path / "factors.csv")
    )
    assert usual["net_import"].equals(dirtier["net_import"])
    assert (dirtier["co2_intensity_consumed"] > usual["co2_intensity_consumed"]).all()


def test_a_long_history_is_traced_in_pieces_that_leave_no_seam(network, monkeypatch):
    whole = load_history(network)
    monkeypatch.setattr("egf_batch.evaluation.flows._DAYS_AT_ONCE", 50)
    assert load_history(network).equals(whole)


def test_values_that_an_earlier_release_stored_stand_where_they_cannot_be_traced_again(network, tmp_path):
    stored = simulate(network.zone, FIRST - DAY, FIRST).select("time", net_import=1.0, co2_intensity_consumed=2.0)
    filled(tmp_path, stored)
    history = load_history(network, FIRST - DAY, FIRST)
    assert history["co2_intensity_consumed"][:96].to_list() == [2.0] * 96
    assert history["co2_intensity_consumed"][96:].min() > 50


def test_a_traced_run_replays_and_a_damaged_neighbour_counts_as_unknown(network, caplog):
    run = forecast(network, DELIVERY, Request(models=("pslp", "ensemble")), offline=True).run
    assert "co2_intensity_consumed" in run.forecast["series"]
    for key in network.store.list("history/zone=SIMULATED-B/"):
        if "2024-05" in key:
            network.store.put(key, b"damaged")
    assert replay(network).largest_difference == 0
    assert trace_flows(network, DELIVERY, DELIVERY).unknown == {"SIMULATED-B": 96}
    assert "without the history of SIMULATED-B" in caplog.text


def test_tracing_without_a_token_says_so(tmp_path):
    assert "needs an ENTSO-E token" in egf("trace", "--store", tmp_path, exit_code=2).stderr
