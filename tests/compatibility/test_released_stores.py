"""The stores that a released commit wrote from real data, with fully trained models, open whole."""

import shutil
from datetime import date

import polars as pl
import pytest

import egf_batch as egf

MODELS = ("ensemble", "lstm", "trees", "sarima")
DAY = date(2024, 6, 15)


@pytest.fixture(scope="module")
def released(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    shutil.unpack_archive(shared / "released/1cb8016.tar.xz", folder, filter="data")
    return folder


@pytest.mark.parametrize(("store", "table"), [("store", "de.parquet"), ("weather-store", "de_entsoe.parquet")])
def test_the_history_exports_the_values_that_went_in(shared, released, store, table):
    exported = egf.load_history(store=released / store)
    imported = pl.read_parquet(shared / "data" / table).join(exported.select("time"), on="time")
    assert len(exported) > 160 * 96
    assert exported.select(imported.columns).equals(imported)


@pytest.mark.parametrize("issue_time", ["11:00", "18:30"])
def test_a_run_reads_the_same_and_its_models_forecast_it_again(released, issue_time):
    where = {"issue_time": issue_time, "store": released / "store"}
    then = egf.read_run(DAY, **where)
    assert then.forecast.equals(pl.read_parquet(where["store"] / then.manifest["prefix"] / "forecast.parquet"))
    now = egf.forecast(DAY, offline=True, publish=False, **where)
    pairs = now.filter(pl.col("model").is_in(MODELS)).join(then.forecast, on=["model", "series", "time"])
    moved = pairs.group_by("model").agg((pl.col("value") - pl.col("value_right")).abs().sum() / pl.col("value").sum())
    assert len(moved) == len(MODELS)
    assert moved["value"].max() < 0.002


@pytest.mark.parametrize(
    ("store", "period", "lead", "released_errors"),
    [
        ("store", ("2024-05-01", "2024-06-30"), 1, (10.54, 10.66, 10.56, 14.34)),
        ("weather-store", ("2021-01-04", "2021-03-10"), 3, (21.07, 21.29, 20.92, 22.75)),
    ],
)
def test_the_models_are_as_good_as_they_were(released, monkeypatch, store, period, lead, released_errors):
    monkeypatch.setenv("EGF_WEATHER", str(int(store == "weather-store")))
    board = egf.backtest(*period, days=lead, models=MODELS, store=released / store).leaderboard.filter(lead_days=lead)
    errors = dict(board.select("model", "mix_error_%").rows())
    for model, then in zip(MODELS, released_errors, strict=True):
        assert 0.9 * then < errors[model] < 1.02 * then, errors
