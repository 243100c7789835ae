import re
import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import egf_batch as egf
from egf_batch import api
from egf_batch.grid.tables import FORECAST_SCHEMA
from egf_batch.sources import http
from testbed.services import Entsoe, Smard
from tests.support.cli import egf as command
from tests.support.pages import BASELINES, SUMMER, filled, grid, prose

QUICK = {"models": BASELINES, "offline": True}
ROOT = Path(__file__).parents[2]


def test_importing_the_package_loads_nothing_else():
    code = (
        "import sys; before = {*sys.modules}; import egf_batch; egf_batch.__version__; print(*{*sys.modules} - before)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split() == ["egf_batch"]


def test_every_function_is_offered_and_documented():
    modules = [import_module(f"{api.__name__}.{module.name}") for module in iter_modules(api.__path__)]
    own = {
        name
        for module in modules
        for name, thing in vars(module).items()
        if hasattr(thing, "__wrapped__") and thing.__module__ == module.__name__
    }
    assert own <= set(egf.__all__) <= set(dir(egf))
    manual = (ROOT / "docs/python.md").read_text("utf-8")
    assert [name for name in egf.__all__ if not (getattr(egf, name) and f"`{name}" in manual)] == []
    with pytest.raises(AttributeError, match="forcast"):
        egf.forcast  # noqa: B018


def test_a_forecast_is_the_commands_table(where, tmp_path):
    table = egf.forecast("2024-06-15", days=2, issue_time="9:00", publish=False, **QUICK, **where)
    options = ["--date", SUMMER, "--days", 2, "--issue-time", "09:00", "--models", ",".join(BASELINES), "--offline"]
    with pytest.raises(egf.InputError, match="has no published run"):
        egf.read_forecast(**where)
    command("forecast", *options, "--store", where["store"], "--zone", "simulated", "--output", tmp_path / "f.parquet")
    assert table.schema == FORECAST_SCHEMA
    assert_frame_equal(table, pl.read_parquet(tmp_path / "f.parquet"))


def test_what_is_published_is_read_back_from_a_folder_and_from_s3(store_address):
    filled(store_address, grid().filter(pl.col("time").dt.month().is_between(5, 6)))
    where = {"store": store_address, "zone": "SIMULATED"}
    older = egf.forecast(SUMMER, issue_time=time(11), **QUICK, **where)
    newer = egf.forecast_run("2024-06-16", **QUICK, **where)
    assert_frame_equal(egf.read_forecast(**where), newer.forecast)
    assert_frame_equal(egf.read_forecast(SUMMER, **where), older)
    assert_frame_equal(egf.read_forecast(issue_time="11:00", resolution="1h", **where), egf.hourly(older))
    assert egf.read_run(**where).manifest["run_id"] == newer.manifest["run_id"]


def test_a_changed_file_is_refused(where):
    prefix = egf.forecast_run(SUMMER, **QUICK, **where).manifest["prefix"]
    (where["store"] / prefix / "forecast.parquet").write_bytes(b"something else")
    with pytest.raises(egf.InputError, match="does not match its manifest"):
        egf.read_forecast(**where)


def test_a_table_alone_still_warns_that_its_run_is_degraded(where, caplog):
    egf.forecast(SUMMER, offline=True, **where)
    assert "is degraded: " in caplog.text
    assert "lstm has no forecast" in caplog.text


def test_store_and_zone_default_to_the_environment(where, monkeypatch):
    monkeypatch.setenv("EGF_STORE", str(where["store"]))
    monkeypatch.setenv("EGF_ZONE", "SIMULATED")
    assert len(egf.load_history(SUMMER, SUMMER)) == 96


def test_an_imported_table_comes_back_as_the_history(tmp_path):
    table, where = egf.simulate("2024-10-26", date(2024, 10, 27)), {"store": tmp_path / "s", "zone": "SIMULATED"}
    table.write_parquet(tmp_path / "t.parquet")
    with pytest.raises(egf.InputError, match="never mixed"):
        egf.import_files(tmp_path / "t.parquet", store=tmp_path / "s", zone="DE-LU")
    assert egf.import_files(str(tmp_path / "t.parquet"), **where).publisher == "simulated"
    assert_frame_equal(egf.load_history(**where), table, check_column_order=False)
    hours = egf.load_history("2024-10-27", signals=True, resolution="1h", **where)
    assert (len(hours), hours["co2_intensity"].count(), hours["marginal_technology"].count()) == (25, 25, 25)


def test_the_window_is_the_published_runs(where):
    cleanest = egf.forecast_run(SUMMER, **QUICK, **where).manifest["outlook"][0]["cleanest_3h"]
    assert egf.window(3, SUMMER, **where).window.start == datetime.fromisoformat(cleanest["start"])
    night = egf.window(1, "2024-06-15", between=("02:00", time(3)), **where).window
    assert night.start == datetime(2024, 6, 15, tzinfo=UTC)


def test_an_unpublished_run_has_a_page_too(where, tmp_path):
    path = egf.write_report(egf.forecast_run(SUMMER, publish=False, **QUICK, **where), str(tmp_path / "r.html"))
    assert "Saturday 15 June 2024" in prose(path.read_text("utf-8"))


def test_a_backtest_scores_what_the_daily_job_would_have_issued(where):
    result = egf.backtest(SUMMER, "2024-06-16", models="pslp", **where)
    issued = egf.forecast(SUMMER, models=["pslp"], offline=True, **where)
    assert_frame_equal(result.forecasts.collect().head(len(issued)), issued)
    assert result.leaderboard.select("model", "days").rows() == [("pslp", 2)]


def test_fetch_fills_the_history_and_a_silent_source_is_worth_a_retry(tmp_path, monkeypatch):
    monkeypatch.setattr(http, "LIMITS", http.Limits(pauses_s=(0, 0)))
    with pytest.raises(egf.TemporaryError, match="cannot be reached"):
        egf.fetch(SUMMER, SUMMER, store=tmp_path)
    with Smard(grid().select("time", "load")) as server:
        monkeypatch.setenv("EGF_SMARD_URL", server.url)
        assert egf.fetch(SUMMER, SUMMER, source="smard", store=tmp_path).changed
    assert egf.load_history(SUMMER, SUMMER, store=tmp_path)["load"].count() == 96


def test_a_rejected_token_is_raised_after_publishing(tmp_path, monkeypatch):
    today = datetime.now(UTC).date()
    table = egf.simulate(today - timedelta(30), today - timedelta(1)).drop("simulated")
    table.write_parquet(tmp_path / "t.parquet")
    egf.import_files(tmp_path / "t.parquet", store=tmp_path / "s", zone="NL")
    with Entsoe(table, zone="NL") as server:
        monkeypatch.setenv("EGF_ENTSOE_URL", server.url)
        monkeypatch.setenv("ENTSOE_API_KEY", "not-the-token")
        with pytest.raises(egf.InputError, match=r"was published.*ENTSOE_API_KEY"):
            egf.forecast(models=BASELINES, store=tmp_path / "s", zone="NL")
    assert egf.read_run(store=tmp_path / "s", zone="NL").manifest["fetch_problems"]


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: egf.forecast("15.06.2024", offline=True), "Give a date or 'YYYY-MM-DD'"),
        (lambda: egf.load_history(datetime(2024, 6, 15, tzinfo=UTC)), "is not a day"),
        (lambda: egf.load_history("9999-12-31"), "is not a day"),
        (lambda: egf.backtest(None, SUMMER), "is not a day"),
        (lambda: egf.forecast(issue_time="25:00", offline=True), "is not a time of day"),
        (lambda: egf.read_run(issue_time="18:30+02:00"), "is not a time of day"),
        (lambda: egf.forecast(days=1.5, offline=True), "whole number"),
        (lambda: egf.forecast(models="lsmt", offline=True), "Did you mean lstm"),
        (lambda: egf.forecast(resolution="1H", offline=True), "Did you mean 1h"),
        (lambda: egf.read_forecast(zone="DE-LUX"), "Did you mean DE-LU"),
        (lambda: egf.window(between="08:00"), "Give two local times"),
        (lambda: egf.train(effort=0, offline=True), "effort of 0.01 to 10"),
        (lambda: egf.train(models="pslp", offline=True), "None of those models needs training"),
        (lambda: egf.model_files(zone="SIMULATED"), "has no model version"),
        (lambda: egf.import_files(["a.csv"]), "import_files(*paths)"),
        (lambda: egf.import_files("missing.csv"), "missing.csv"),
        (lambda: egf.backtest(SUMMER, SUMMER, report="nowhere/b.html"), "in a folder that exists"),
        (lambda: egf.write_report(pl.DataFrame(), "r.html"), "needs a whole run"),
        (lambda: egf.simulate("2024-06-16", SUMMER), "Swap them"),
    ],
)
def test_wrong_input_is_an_input_error_and_writes_nothing(tmp_path, monkeypatch, call, said):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(egf.InputError, match=re.escape(said)):
        call()
    assert not list(tmp_path.iterdir())


def test_the_manuals_code_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL)
    names = {}
    exec("\n".join(blocks), names)
    assert len(names["co2"]) == 24
    assert (tmp_path / "report.html").exists()
