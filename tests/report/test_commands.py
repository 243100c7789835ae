"""The pages and the hours, as the commands write them."""

import polars as pl
import pytest

from egf_batch.publishing.runs import REPORT, read_pointer
from tests.support.cli import egf
from tests.support.pages import AUTUMN, SUMMER, ZONE, filled, issue, prose

LATEST = f"latest/zone=SIMULATED/{REPORT}"


@pytest.fixture
def where(tmp_path):
    filled(tmp_path / "store")
    return "--store", tmp_path / "store", "--zone", "SIMULATED"


def test_every_run_publishes_its_page_and_the_stable_address_has_the_newest(tmp_path):
    store = filled(tmp_path / "store")
    newest, older = issue(store, AUTUMN), issue(store, SUMMER)
    assert "Saturday 15 June 2024" in prose(store.get(older.manifest["prefix"] + REPORT).data.decode())
    assert store.get(LATEST).data == store.get(newest.manifest["prefix"] + REPORT).data
    egf("report", "--store", tmp_path / "store", "--zone", "SIMULATED", "--output", tmp_path / "r.html")
    assert (tmp_path / "r.html").read_bytes() == store.get(LATEST).data


def test_a_page_that_fails_does_not_cost_the_forecast(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("egf_batch.pipelines.forecast.run_page", lambda run: 1 / 0)
    store = filled(tmp_path)
    assert REPORT not in issue(store, SUMMER).manifest["sha256"]
    assert read_pointer(store, ZONE)["date"] == "2024-06-15"
    assert "Could not draw the report" in caplog.text


def test_forecast_writes_hours_and_publishes_quarter_hours(where, tmp_path):
    egf("forecast", *where, "--offline", "--date", AUTUMN, "--resolution", "1h", "--output", tmp_path / "f.csv")
    hours = pl.read_csv(tmp_path / "f.csv").filter(model="ensemble", series="load")
    assert hours["time_local"].n_unique() == len(hours) == 25
    published = pl.read_parquet(next((tmp_path / "store/forecasts").rglob("*.parquet")))
    assert published["time"].n_unique() == 100


def test_backtest_and_profile_write_their_pages(where, tmp_path):
    period, page = ("--from", SUMMER, "--to", SUMMER), tmp_path / "p.html"
    hours = ("--resolution", "1h", "--output", tmp_path / "b.parquet")
    egf("backtest", *where, *period, "--models", "pslp", "--report", page, *hours)
    assert "pslp has a day-ahead mix error" in prose(page.read_text("utf-8"))
    assert pl.read_parquet(tmp_path / "b.parquet")["time"].n_unique() == 24
    egf("profile", *where, *period, "--report", page)
    assert "series are complete" in prose(page.read_text("utf-8"))
