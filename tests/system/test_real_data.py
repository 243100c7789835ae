"""The whole product on real tables. The full protocol is in benchmarks/."""

import json
import subprocess
import sys
from datetime import date, time

import polars as pl
import pytest

from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY, at_local
from egf_batch.models.catalogue import DEFAULT_MODELS
from egf_batch.pipelines.forecast import forecast
from egf_batch.registry.versions import STARTER_FOLDER, starter_version
from egf_batch.store import open_store
from testbed.services import Smard
from tests.support.cli import egf
from tests.support.readings import DE_LU


def reference_scores(shared, table, forecasts):
    command = [sys.executable, shared / "score.py", shared / "data" / table, forecasts, "--json"]
    return json.loads(subprocess.check_output(command))


def test_the_baselines_score_what_the_benchmark_says(shared, tmp_path):
    store, output = ["--store", tmp_path / "store"], tmp_path / "2024.parquet"
    egf("import", *store, shared / "data/de.parquet")
    year = ["--from", "2024-01-01", "--to", "2024-12-31"]
    printed = egf("backtest", *store, *year, "--models", "persistence,pslp", "--output", output, "--json")
    scores = reference_scores(shared, "de.parquet", output)
    assert [scores[model]["mix_error_%"] for model in ("persistence", "pslp")] == pytest.approx([35.0, 35.7], abs=0.3)
    for row in json.loads(printed.stdout)["mix_errors"]:
        assert row["mix_error_%"] == pytest.approx(scores[row["model"]]["mix_error_%"], abs=0.01)
    assert "train --until 2023-12-31" in egf("backtest", *store, *year, exit_code=2).stderr  # the starter saw 2024


@pytest.mark.parametrize(("day", "rows"), [("2024-03-31", 92), ("2024-10-27", 100)])
def test_clock_change_days_through_both_stores(shared, store_address, tmp_path, day, rows):
    near = (pl.col("time").dt.date() - date.fromisoformat(day)).dt.total_days().is_between(-70, 1)
    pl.read_parquet(shared / "data/de.parquet").filter(near).write_parquet(tmp_path / "weeks.parquet")
    egf("import", "--store", store_address, tmp_path / "weeks.parquet")
    assert "In-sample" in egf("forecast", "--store", store_address, "--offline", "--date", day).stdout
    table = pl.read_parquet(
        open_store(store_address).get(f"forecasts/zone=DE-LU/date={day}/issue=1830/forecast.parquet").data
    )
    assert set(table["model"]) == set(DEFAULT_MODELS)
    assert set(table.group_by("model", "series").len()["len"]) == {rows}
    assert table.filter(series="nuclear")["q95"].max() == 0


def test_the_starter_is_small():
    assert sum(file.stat().st_size for file in STARTER_FOLDER.rglob("*") if file.is_file()) < 3_000_000


def test_an_empty_store_gets_the_full_forecast_from_the_starter(shared, tmp_path):
    """The weeks are moved on by whole weeks, to days that the starter may issue."""
    weeks = pl.read_parquet(shared / "data/de.parquet").tail(96 * 200).with_columns(pl.col("time") + 364 * DAY)
    with Smard(weeks, now=at_local(date(2025, 10, 15), time(18, 30), DE_LU)) as server:
        manifest = forecast(server.settings(open_store(str(tmp_path))), None, Request()).run.manifest
    assert (manifest["status"], manifest["in_sample"], manifest["models"]) == ("ok", False, list(DEFAULT_MODELS))
    assert set(manifest["model_versions"].values()) == {starter_version(DE_LU).id}


def test_the_starter_serves_the_series_with_waste_too(shared, tmp_path):
    table = pl.read_parquet(shared / "data/de_entsoe.parquet").tail(96 * 100)
    table.with_columns(pl.col("time") + 4 * 364 * DAY).drop("nuclear").write_parquet(tmp_path / "weeks.parquet")
    store = ["--store", tmp_path / "store"]
    egf("import", *store, tmp_path / "weeks.parquet")
    scores = json.loads(egf("backtest", *store, "--from", "2025-11-15", "--to", "2025-12-15", "--json").stdout)[
        "scores"
    ]
    mae = {(row["model"], row["series"]): row["mae"] for row in scores}
    assert all(mae["lstm", series] < mae["pslp", series] for series in ("waste", "other_fossil"))


def test_france_goes_through_the_same_commands(shared, tmp_path):
    """Hourly, without load or a wind forecast, and with offshore wind beginning in these months."""
    months = pl.col("time").dt.date().is_between(date(2023, 1, 1), date(2023, 8, 1))
    pl.read_parquet(shared / "data/fr.parquet").filter(months).write_parquet(tmp_path / "months.parquet")
    where, output = ["--store", tmp_path / "store", "--zone", "fr"], tmp_path / "summer.parquet"
    egf("import", *where, tmp_path / "months.parquet")
    egf("train", *where, "--offline", "--until", "2023-05-31", "--effort", 0.15)
    assert ": ok" in egf("forecast", *where, "--offline", "--date", "2023-07-14").stdout
    printed = egf("backtest", *where, "--from", "2023-06-01", "--to", "2023-07-31", "--output", output, "--json")
    mix = {row["model"]: row["mix_error_%"] for row in json.loads(printed.stdout)["mix_errors"]}
    assert mix["ensemble"] < 0.8 * mix["pslp"]
    assert "wind_offshore" in pl.read_parquet(output).filter(model="lstm")["series"]
