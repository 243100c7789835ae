import json
import subprocess
import sys
from datetime import date, time
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY, at_local
from egf_batch.grid.quantities import DRIVERS, SERIES
from egf_batch.grid.tables import FORECAST_SCHEMA
from egf_batch.models.catalogue import DEFAULT_MODELS, trained_among
from egf_batch.models.sarima import predict as sarima
from egf_batch.pipelines.backtest import backtest
from egf_batch.pipelines.forecast import forecast
from egf_batch.pipelines.replay import replay
from tests.support.cli import contents, egf
from tests.support.grids import UNTIL, ZONE, filled, grid, local, run_published, trained, without

DELIVERY = date(2024, 5, 15)
LEVELS = ["q05", "q10", "q25", "value", "q75", "q90", "q95"]


def run(settings, day=DELIVERY, **request):
    return forecast(settings, day, Request(**request), offline=True).run


def band(table, series):
    return table.filter(model="ensemble", series=series).select((pl.col("q90") - pl.col("q10")).mean()).item()


def test_a_week_ahead_keeps_the_tables_promises(tmp_path):
    published = run(trained(tmp_path), date(2024, 3, 30), days=7)
    table, models = published.forecast, published.forecast.filter(pl.col("model") != "tso")
    assert (published.manifest["status"], table.schema) == ("ok", FORECAST_SCHEMA)
    assert set(table["model"]) == set(DEFAULT_MODELS)
    assert dict(models.group_by("lead_days", "model", "series").len().select("lead_days", "len").rows()) == {
        lead: 92 if lead == 2 else 96 for lead in range(1, 8)
    }
    assert models.select(
        pl.all_horizontal(pl.col(a) <= pl.col(b) for a, b in pairwise(LEVELS)).all(ignore_nulls=False)
    ).item()
    assert models.filter(pl.col("series").is_in(SERIES))["q05"].min() >= 0
    assert models.filter(pl.col("series") == "solar", local().dt.hour() < 4)["q95"].max() == 0
    assert band(table.filter(lead_days=5), "wind_onshore") > 2 * band(table.filter(lead_days=1), "wind_onshore")


def test_trained_models_learn_the_simulated_grid_and_the_intervals_hold(tmp_path):
    scores = backtest(trained(tmp_path), UNTIL + DAY, date(2024, 6, 25), Request()).scores
    mae = {
        model: part["mae"].sum() for (model,), part in scores.filter(pl.col("series").is_in(SERIES)).group_by("model")
    }
    assert max(mae[model] for model in ("ensemble", *trained_among(DEFAULT_MODELS))) < 0.5 * mae["pslp"]
    ensemble = scores.filter(pl.col("model") == "ensemble", pl.col("series") != "marginal_rank")
    for level in (50, 80, 90):
        assert ensemble[f"cover{level}_%"].mean() == pytest.approx(level, abs=4)


def test_a_lasting_jump_in_reporting_is_mostly_followed_within_five_days(tmp_path):
    jumped = grid().with_columns(biomass=pl.col("biomass") * (1 + 0.5 * (local().dt.date() >= DELIVERY - 5 * DAY)))
    forecast_mw = run(trained(tmp_path, jumped)).forecast.filter(model="ensemble", series="biomass")["value"].mean()
    old_mw, new_mw = (table.filter(local().dt.date() == DELIVERY)["biomass"].mean() for table in (grid(), jumped))
    assert 2 / 3 < (forecast_mw - old_mw) / (new_mw - old_mw) < 1.1


def test_choosing_models_changes_only_whose_rows_come_out(tmp_path):
    settings = trained(tmp_path)
    assert_frame_equal(run(settings, models=("ensemble",)).forecast, run(settings).forecast.filter(model="ensemble"))


@pytest.mark.parametrize(
    ("names", "since", "reason", "series"),
    [
        (DRIVERS, DELIVERY, "tso_wind_onshore for 2024-05-15 is missing", "wind_onshore"),
        (set(SERIES) - {"nuclear"}, DELIVERY - 3 * DAY, "measurements are 65 h late", "biomass"),
    ],
)
def test_missing_inputs_degrade_the_run_and_widen_its_intervals(tmp_path, names, since, reason, series):
    # As a random walk, biomass depends on its newest measurement as real series do.
    table = grid().with_columns(biomass=4000 + np.random.default_rng(0).normal(0, 6, len(grid())).cumsum())
    whole, short = run(trained(tmp_path / "a", table)), run(trained(tmp_path / "b", without(table, names, since)))
    assert short.manifest["status"] == "degraded"
    assert reason in " ".join(short.manifest["degraded"])
    assert band(short.forecast, series) > 1.1 * band(whole.forecast, series)


def test_a_model_that_fails_has_no_rows_and_the_rest_go_on(tmp_path, monkeypatch):
    settings = trained(tmp_path)
    monkeypatch.setattr(sarima, "extend", lambda *_: 1 / 0)
    published = run(settings)
    assert set(published.forecast["model"]) == set(DEFAULT_MODELS) - {"sarima"}
    assert "ZeroDivisionError" in published.manifest["failed_models"]["sarima"]
    assert published.manifest["status"] == "degraded"


def test_with_no_trained_model_the_baselines_are_published_as_degraded(store_address):
    published = run(filled(store_address))
    assert published.manifest["models"] == ["persistence", "pslp", "tso", "ensemble"]
    assert "lstm has no forecast: it is not trained; run `egf-batch train`" in published.manifest["degraded"]


def test_a_day_that_the_model_has_seen_is_marked_everywhere(tmp_path):
    settings = trained(tmp_path)
    seen, unseen = run(settings, UNTIL), run(settings, UNTIL + DAY)
    assert seen.manifest["in_sample"]
    assert seen.forecast["in_sample"].all()
    assert not unseen.forecast["in_sample"].any()


def test_the_number_of_threads_changes_no_forecast(tmp_path, monkeypatch):
    settings, runs = trained(tmp_path), []
    for threads in (1, 3):
        monkeypatch.setattr("egf_batch.settings.numpy_threads", lambda threads=threads: threads)
        runs.append(run(settings, days=2))
    assert_frame_equal(runs[0].forecast, runs[1].forecast, check_exact=True)
    assert runs[0].manifest["explanation"] == runs[1].manifest["explanation"]


def test_a_run_before_its_time_is_issued_now(tmp_path):
    now = at_local(DELIVERY - 3 * DAY, time(9, 12), ZONE)
    published = run(trained(tmp_path, now=now), days=2)
    assert (set(published.forecast["issued_at"]), set(published.forecast["lead_days"])) == ({now}, {3, 4})
    assert published.manifest["status"] == "ok"


def test_a_look_beyond_tomorrow_does_not_hold_the_pointers_through_the_next_editions(tmp_path):
    settings = trained(tmp_path, now=at_local(DELIVERY - 3 * DAY, time(19), ZONE))
    look, edition = (run(settings, day).manifest["run_id"] for day in (DELIVERY, DELIVERY - 2 * DAY))
    assert run_published(settings).manifest["run_id"] == edition
    assert run_published(settings, DELIVERY).manifest["run_id"] == look


def test_a_zone_without_load_and_with_a_series_that_training_never_saw(tmp_path):
    table = grid().rename({"load": "nuclear"}).drop("tso_solar", "tso_wind_onshore", "tso_wind_offshore")
    published = run(trained(tmp_path, table))
    assert published.manifest["status"] == "ok"
    assert {"nuclear", "co2_intensity"} <= set(published.forecast.filter(model="lstm")["series"])
    assert not {"load", "residual_load"} & set(published.forecast.filter(model="ensemble")["series"])


def test_the_explanation_adds_up_to_the_forecast(tmp_path):
    published = run(trained(tmp_path))
    parts = published.manifest["explanation"]["wind_onshore"]
    mean_mw = published.forecast.filter(model="ensemble", series="wind_onshore")["value"].mean()
    assert sum(parts.values()) == pytest.approx(mean_mw, abs=1)
    assert abs(parts["wind and solar forecast"]) > 5 * abs(parts["load forecast"])


def test_a_run_replays_to_the_same_numbers_after_the_history_has_changed(tmp_path):
    settings = trained(tmp_path)
    published = run(settings, days=2)
    filled(tmp_path, grid().with_columns(pl.col("gas") * 2))
    again = replay(settings, DELIVERY)
    assert (again.same, again.largest_difference) == (True, 0)
    assert_frame_equal(again.forecast, published.forecast, check_exact=True)
    folder = settings.store.address(published.manifest["prefix"])
    assert "the same" in egf("replay", folder, "--store", tmp_path, "--zone", "simulated").stdout


@pytest.mark.parametrize("suffix", ["parquet", "csv", "json"])
def test_output_goes_by_suffix_and_no_publish_writes_nothing(tmp_path, suffix):
    store, output = filled(tmp_path / "store").store, tmp_path / f"forecast.{suffix}"
    before = contents(store)
    where = ["--store", store.address(), "--zone", "simulated"]
    printed = egf("forecast", *where, "--offline", "--date", DELIVERY, "--no-publish", "--output", output, "--json")
    table = getattr(pl, f"read_{suffix}")(output)
    assert table.columns == [*FORECAST_SCHEMA, *["time_local"] * (suffix == "csv")]
    assert len(table.filter(model="ensemble", series="load")) == 96
    assert json.loads(printed.stdout)["simulated"]
    assert contents(store) == before


def test_the_daily_job_loads_no_heavy_library(tmp_path):
    trained(tmp_path)
    heavy = "torch", "pmdarima", "lightgbm", "scipy", "pandas", "onnx", "boto3", "statsmodels"
    program = f"import sys; sys.modules.update(dict.fromkeys({heavy})); from egf_batch.cli.main import main; main()"
    arguments = ["forecast", "--offline", "--json", "--date", str(DELIVERY), "--store", tmp_path, "--zone", "SIMULATED"]
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, check=True)
    assert json.loads(done.stdout)["status"] == "ok"
    refused = subprocess.run([sys.executable, "-c", program, "train", *arguments[-4:]], capture_output=True, text=True)
    assert refused.returncode == 2
    assert "[train]" in refused.stderr


def test_a_model_that_fails_on_its_calibration_days_is_left_out_and_the_run_says_so(tmp_path, monkeypatch):
    regressors = sarima.regressors
    monkeypatch.setattr(
        sarima,
        "regressors",
        lambda inputs, names: regressors(inputs, names) if inputs.view.days[inputs.ahead][0] == DELIVERY else 1 / 0,
    )
    published = run(trained(tmp_path))
    assert published.manifest["degraded"] == [
        "sarima has no forecast: it fails on 17 of the 17 days that calibrate it (ZeroDivisionError: division by zero)"
    ]
    assert set(published.forecast["model"]) == set(DEFAULT_MODELS) - {"sarima"}


def test_a_clean_run_lists_no_finding(tmp_path):
    assert run(trained(tmp_path)).manifest["data_findings"] == []


def test_half_a_driver_is_the_same_as_none(tmp_path):
    half, none = (
        run(trained(tmp_path / str(hour), without(grid(), ["tso_solar"], at_local(DELIVERY, time(hour), ZONE))))
        for hour in (12, 0)
    )
    assert half.manifest["status"] == "degraded"
    assert_frame_equal(half.forecast, none.forecast, check_exact=True)
