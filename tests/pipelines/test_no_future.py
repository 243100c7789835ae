"""Nothing that was not public at the time of issue may change a forecast or a model."""

from datetime import date, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY, day_start
from egf_batch.models.catalogue import DEFAULT_MODELS
from egf_batch.pipelines.backtest import backtest
from egf_batch.pipelines.forecast import forecast
from tests.support.grids import EVENING, MORNING, UNTIL, ZONE, filled, grid, local, train_briefly, trained, without

DELIVERY = date(2024, 4, 10)
# Written out again from the rules, so that a slip in the product's own table shows.
OUT = {"tso_load": time(10, 45), "price": time(13, 15)}


def with_nonsense(public):
    random = np.random.default_rng(0)
    return grid().with_columns(
        pl.when(public(name)).then(name).otherwise(pl.Series(random.uniform(0, 1e5, len(grid())))).alias(name)
        for name in grid().drop("time").columns
    )


def public_at(clock):
    issued_at = datetime.combine(DELIVERY - DAY, clock, ZONE.tz)

    def public(name):
        if name.startswith("tso_") or name == "price":
            return local().dt.date() <= (DELIVERY if clock >= OUT.get(name, time(18, 15)) else DELIVERY - DAY)
        return local() + timedelta(minutes=15 + 90) <= issued_at

    return public


def forecast_of(settings, request, day=DELIVERY):
    return forecast(settings, day, request, offline=True).run.forecast


@pytest.mark.parametrize("clock", [MORNING, EVENING])
def test_nonsense_in_the_future_changes_no_forecast(tmp_path, clock):
    request = Request(3, clock)
    honest = forecast_of(trained(tmp_path / "honest"), request)
    spoiled = trained(tmp_path / "spoiled", with_nonsense(public_at(clock)))
    assert set(honest["model"]) == set(DEFAULT_MODELS)
    assert_frame_equal(forecast_of(spoiled, request), honest, check_exact=True)
    # The backtest reads the later days too, so only the view stands between them and the models.
    tested = backtest(spoiled, DELIVERY, DELIVERY + 2 * DAY, request).forecasts.collect()
    assert_frame_equal(tested.filter(issued_at=honest["issued_at"][0]), honest, check_exact=True)


def test_the_last_public_hour_does_change_it(tmp_path):
    edge = local().is_between(*(datetime.combine(DELIVERY - DAY, time(hour), ZONE.tz) for hour in (16, 17)), "left")
    nudged = grid().with_columns(load=pl.when(edge).then(pl.col("load") + 900).otherwise("load"))
    before, after = (forecast_of(trained(tmp_path / name, t), Request()) for name, t in (("a", grid()), ("b", nudged)))
    changed = before.filter(before["value"] != after["value"])
    assert set(changed["model"]) == set(DEFAULT_MODELS) - {"tso", "pslp"}


def test_nonsense_from_until_on_changes_no_byte_of_a_model(tmp_path):
    """This is also the proof that the same seed gives the same model."""
    honest = trained(tmp_path / "honest").store
    spoiled = filled(tmp_path / "spoiled", with_nonsense(lambda _: pl.col("time") < day_start(UNTIL, ZONE)))
    train_briefly(spoiled)

    def model_files(store):
        tags = {key.rpartition("/")[2]: store.get(key).tag for key in store.list("models/")}
        return {name: tag for name, tag in tags.items() if name not in ("index.json", "version.json")}

    assert {"lstm.onnx", "sarima.json"} <= set(model_files(honest))
    assert model_files(spoiled.store) == model_files(honest)


@pytest.mark.parametrize("first", [UNTIL + DAY, DELIVERY - 5 * DAY])
def test_forecast_and_backtest_agree_through_a_day_without_prices(tmp_path, first):
    holed = without(grid(), ["price"], first + DAY)
    table = holed.with_columns(price=pl.when(local().dt.date() > first + DAY).then(grid()["price"]).otherwise("price"))
    settings, request = trained(tmp_path, table), Request(2)
    daily = pl.concat(forecast_of(settings, request, first + DAY * offset) for offset in range(3))
    assert_frame_equal(backtest(settings, first, first + 2 * DAY, request).forecasts.collect(), daily, check_exact=True)
