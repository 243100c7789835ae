"""Stores that earlier releases wrote still open, and the daily job carries on in them."""

import shutil

import pytest

from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY
from egf_batch.pipelines.forecast import forecast
from egf_batch.pipelines.models import promote
from egf_batch.pipelines.status import status
from egf_batch.publishing.runs import read_pointer, read_run
from egf_batch.store import open_store
from tests.compatibility.make_fixture import STORES
from tests.support.operation import TODAY, ZONE, at, fill, grid, published

FROZEN = sorted(STORES.glob("*.tar.xz"))


def test_there_is_a_frozen_store():
    assert FROZEN, "run `python -m tests.compatibility.make_fixture NAME`"


@pytest.mark.parametrize("archive", FROZEN, ids=lambda path: path.name)
def test_an_old_store_opens_and_goes_on(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path, filter="data")
    store = open_store(str(tmp_path))
    state = status(at(store, clock="20:00"))
    assert (state["problems"], set(state["models"]), len(published(store))) == ([], {"sarima", "lstm", "trees"}, 3)
    promote(at(store), state["models"]["lstm"]["version"])

    # A stored model must still be given the inputs that it was trained on. Blend and intervals are free to improve.
    old = read_run(store, read_pointer(store, ZONE)["prefix"]).forecast
    again = forecast(at(store), None, Request(), offline=True, publishing=False).run.forecast
    for model in ("sarima", "lstm", "trees"):
        for series in ("load", "gas", "wind_onshore"):
            then, now = (table.filter(model=model, series=series)["value"] for table in (old, again))
            assert len(then) == len(now) == 96
            assert (now - then).abs().mean() < 0.02 * then.mean(), (model, series)

    fill(store, grid().select("time", "load"))
    manifest = forecast(at(store, TODAY + DAY * 2), None, Request(), offline=True).run.manifest
    assert (manifest["status"], manifest["track_record"]["total"]["day_count"]) == ("ok", 1)
    assert read_pointer(store, ZONE)["run_id"] == manifest["run_id"]
