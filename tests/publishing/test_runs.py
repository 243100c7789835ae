"""What the daily job publishes when all is well, and when it is not."""

import json

import polars as pl
import pytest

from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY, day_start
from egf_batch.grid.errors import TemporaryError
from egf_batch.models import baselines
from egf_batch.pipelines.forecast import forecast
from egf_batch.publishing.runs import read_pointer, read_run
from tests.support.cli import contents, egf
from tests.support.operation import BASELINES, TODAY, ZONE, add_version, at, fill, grid, published


def run(store, day=TODAY, **request):
    return forecast(at(store, day), None, Request(**request), offline=True).run


def test_a_whole_run_describes_itself_and_everything_stored_has_a_format_version(serving, tmp_path):
    made = run(serving)
    stored = read_run(serving, read_pointer(serving, ZONE)["prefix"])
    assert stored.forecast.equals(made.forecast)
    manifest = stored.manifest
    assert (manifest["status"], manifest["degraded"], manifest["in_sample"]) == ("ok", [], False)
    assert set(manifest["model_versions"]) == {"sarima", "lstm", "trees"}
    assert manifest["data_until"]["load"].startswith("2024-06-14T15:00")
    assert manifest["created_at"].startswith("2024-06-14T16:30")
    for key in serving.list(""):
        data, kind = serving.get(key).data, key.rpartition(".")[2]
        assert kind in {"parquet", "json", "onnx", "csv", "html"}
        if kind in {"json", "parquet"}:
            assert int((json.loads if kind == "json" else pl.read_parquet_metadata)(data)["format_version"]) == 1

    run(serving)
    run(serving, TODAY + DAY)
    table = pl.read_parquet(tmp_path / "store/forecasts/**/*.parquet", hive_partitioning=True)
    assert len(table) == 2 * len(made.forecast)
    assert table.select("model", "series", "time").is_unique().all()


def test_a_model_that_fails_has_no_rows_and_the_ensemble_goes_on(serving, monkeypatch):
    monkeypatch.setattr(baselines, "pslp", lambda inputs, profiles: 1 / 0)
    made = run(serving)
    assert set(made.forecast["model"]) == {"persistence", "tso", "sarima", "lstm", "trees", "ensemble"}
    assert "ZeroDivisionError" in made.manifest["failed_models"]["pslp"]
    assert read_pointer(serving, ZONE)["status"] == "degraded"


def test_without_a_trained_model_the_baselines_go_out_as_degraded(filled):
    made = run(filled)
    assert set(made.forecast["model"]) == set(BASELINES)
    assert "run `egf-batch train`" in made.manifest["degraded"][0]
    assert read_pointer(filled, ZONE)["status"] == "degraded"


def test_a_missing_driver_degrades_the_run_and_widens_its_intervals(folder):
    def band_mw(made):
        wind = made.forecast.filter(model="ensemble", series="wind_onshore")
        return (wind["q90"] - wind["q10"]).mean()

    known = pl.col("time") < day_start(TODAY + DAY * 15, ZONE)
    fill(folder, grid().with_columns(pl.when(known).then(pl.col("^tso_wind.*$", "price"))))
    add_version(at(folder))
    degraded = run(folder, TODAY + DAY * 14)
    assert "tso_wind_onshore for 2024-06-29 is missing" in degraded.manifest["degraded"]
    fill(folder)
    whole = run(folder, TODAY + DAY * 14)
    assert whole.manifest["status"] == "ok"
    assert band_mw(degraded) > 1.5 * band_mw(whole)


def test_a_driver_that_the_zone_never_has_degrades_nothing(folder):
    fill(folder, grid().drop("tso_solar", "price"))
    assert run(folder, models=("pslp",)).manifest["status"] == "ok"


def test_a_week_without_measurements_is_refused_as_a_passing_fault(folder):
    fill(folder, grid().filter(pl.col("time") < day_start(TODAY, ZONE)))
    assert "late" in " ".join(run(folder, TODAY + DAY * 5, models=BASELINES).manifest["degraded"])
    before = contents(folder)
    with pytest.raises(TemporaryError, match="no measurement in the 7 days"):
        run(folder, TODAY + DAY * 8)
    assert contents(folder) == before


def test_no_publish_writes_nothing_and_an_experiment_only_its_run(filled):
    before = contents(filled)
    egf("forecast", "--date", "2024-06-15", "--no-publish")
    assert contents(filled) == before
    run(filled, models=("pslp",))
    assert {key.split("/")[0] for key in contents(filled).keys() - before.keys()} == {"runs"}


def test_a_day_that_the_only_version_has_seen_is_marked_in_sample_everywhere(serving):
    assert "In-sample" in egf("forecast", "--date", "2024-06-10").stdout
    pointer = read_pointer(serving, ZONE)
    stored = read_run(serving, pointer["prefix"])
    assert (pointer["in_sample"], stored.manifest["in_sample"], stored.forecast["in_sample"].all()) == (True,) * 3


def test_a_damaged_model_stops_the_run_and_leaves_the_store_as_it_was(serving):
    serving.put(next(key for key in serving.list("models/") if key.endswith(".onnx")), b"damaged")
    before = contents(serving)
    assert "models rollback" in egf("forecast", "--date", "2024-06-15", exit_code=2).stderr
    assert contents(serving) == before
    assert published(serving) == {}


def test_the_summary_of_several_days_has_the_figures_of_all_and_of_each(filled, tmp_path):
    printed = egf("forecast", "--date", "2024-06-15", "--days", 3, "--output", tmp_path / "a.parquet").stdout
    load = pl.read_parquet(tmp_path / "a.parquet").filter(model="ensemble", series="load")
    lines = [" ".join(line.split()) for line in printed.splitlines()]
    assert "from 2024-06-15 to 2024-06-17" in lines[0]
    figures = " ".join(f"{getattr(load['value'], name)():,.0f}" for name in ("mean", "min", "max"))
    monday = load.filter(lead_days=3)["value"].mean()
    for start in (f"load MW {figures}", f"Mon 2024-06-17 {monday:,.0f}"):
        assert any(line.startswith(start) for line in lines)
