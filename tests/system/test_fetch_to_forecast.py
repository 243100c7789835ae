"""From an empty store to a published forecast, with nothing but a service to go on."""

from datetime import timedelta

import polars as pl
import pytest

from egf_batch.forecasting.issuing import Request
from egf_batch.pipelines.forecast import forecast
from egf_batch.pipelines.train import train
from egf_batch.sources import http
from egf_batch.store import open_store
from egf_batch.store.documents import read_json
from testbed.services import TOKEN, Entsoe, Reply, Smard
from tests.support.grids import grid
from tests.support.readings import utc


@pytest.mark.parametrize("service", [Entsoe, Smard])
def test_train_and_forecast_fetch_for_themselves_and_outlast_the_service(shared, tmp_path, monkeypatch, service):
    monkeypatch.setattr(http, "LIMITS", http.Limits(pauses_s=(0, 0)))
    monkeypatch.setattr("egf_batch.pipelines.train.FETCHED_DAYS", 100)
    truth = pl.read_parquet(shared / "data/de.parquet").filter(pl.col("time") >= utc("2024-03-01"))
    store = open_store(str(tmp_path))
    with service(truth, now=utc("2024-06-14T16:35")) as server:
        settings = server.settings(store)
        train(settings, effort=0.01)
        run = forecast(settings, None, Request()).run

    assert (run.manifest["status"], run.manifest["publisher"]) == ("ok", service.__name__.lower())
    assert {"sarima", "lstm", "ensemble"} <= set(run.manifest["models"])
    load = run.forecast.filter(model="ensemble", series="load").join(truth, on="time")
    assert len(load) == 96
    assert (load["value"] / load["load"] - 1).abs().mean() < 0.1

    server.now += timedelta(days=1)
    assert "cannot be reached" in forecast(settings, None, Request()).run.manifest["fetch_problems"][0]
    latest = read_json(store, "latest/zone=DE-LU/latest.json")
    assert (latest["date"], latest["status"]) == ("2024-06-16", "degraded")
    assert not [key for key in store.list("") if TOKEN.encode() in store.get(key).data]


@pytest.mark.parametrize(("number", "name"), [(1223, "lignite"), (1228, "other_renewable"), (125, "tso_solar")])
def test_what_a_stores_first_fetch_fails_on_degrades_the_run_and_the_catch_up_mends_it(
    tmp_path, monkeypatch, number, name
):
    monkeypatch.setattr(http, "LIMITS", http.Limits(pauses_s=(0, 0)))
    with Smard(grid().tail(96 * 50), now=utc("2024-06-25T16:35")) as server:
        settings = server.settings(open_store(str(tmp_path)))
        server.fault = lambda request: Reply(503, b"down") if f"/{number}/" in request.path else None
        first = forecast(settings, None, Request(), scheduled=True).run
        assert f"the first fetch of {name} has failed" in first.manifest["degraded"]
        assert ("co2_intensity" in first.forecast["series"]) == (name != "lignite")

        server.fault, server.now = lambda request: None, utc("2024-06-25T18:30")
        catch_up = forecast(settings, None, Request(), scheduled=True)
    assert (catch_up.skipped, catch_up.published, catch_up.run.manifest["status"]) == (False, True, "ok")
