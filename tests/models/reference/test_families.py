import json
import subprocess
import sys
from datetime import date, time
from functools import partial

import numpy as np
import polars as pl
import pytest

from egf_batch.features.inputs import Inputs
from egf_batch.features.sequence import with_drivers
from egf_batch.features.window import Window
from egf_batch.grid.days import DAY, at_local, day_start
from egf_batch.grid.errors import InputError
from egf_batch.grid.quantities import DRIVERS, SERIES
from egf_batch.grid.tables import LEVEL_COLUMNS, Readings
from egf_batch.history.archive import write_history
from egf_batch.history.view import Shortfall, public_from
from egf_batch.models.base import finite_forecast
from egf_batch.models.baselines import persistence
from egf_batch.models.catalogue import FAMILIES
from egf_batch.models.trainers import trainer_of
from egf_batch.pipelines.train import store_version
from egf_batch.registry.choice import open_predictor
from egf_batch.settings import load_settings
from tests.models.reference.known_grid import (
    EVENING,
    ISSUE_DAYS,
    NAMES,
    UNTIL,
    ZONE,
    distance_mw,
    files_of,
    inputs_on,
    job_on,
    measured,
    predictor_of,
)
from tests.support.cli import egf

DRIVEN = ["seq2seq", "deepar", "cnn-lstm", "transformer"]
NETWORKS = ["lstm-step", "lstm-block", *DRIVEN, "nnar"]
ISSUE_DAY = ISSUE_DAYS[0]


@pytest.mark.parametrize(
    ("name", "series", "hours"),
    [
        ("lstm-step", "load", slice(24)),
        ("lstm-block", "load", slice(24)),
        ("tbats", "lignite", slice(24)),
        ("var", "hard_coal", slice(17)),  # the hours whose forerunner is public at 18:30
        ("nnar", "lignite", slice(24)),
        ("bagged-ets", "biomass", slice(24)),
        *((name, "gas", slice(24)) for name in DRIVEN),
    ],
)
def test_it_recovers_a_known_signal_that_persistence_misses(name, series, hours):
    assert distance_mw(predictor_of(name), series, hours) < 0.6 * distance_mw(
        partial(finite_forecast, persistence), series, hours
    )


@pytest.mark.parametrize("name", DRIVEN)
def test_a_network_learns_what_the_regression_that_it_starts_from_cannot(name):
    def regression(inputs):
        window = Window(inputs)
        return window.forecast(with_drivers(window).anchor_mw[..., None])

    assert distance_mw(predictor_of(name), "gas") < 0.6 * distance_mw(regression, "gas")


@pytest.mark.parametrize("clock", [time(11), EVENING])
@pytest.mark.parametrize("name", NAMES)
def test_what_is_not_yet_public_changes_no_forecast(name, clock):
    table, moment = measured(), at_local(ISSUE_DAY, clock, ZONE)
    altered = table.with_columns(
        pl.when(public_from(column, ZONE) <= moment).then(column).otherwise(pl.col(column) * 1.3)
        for column in table.columns[1:]
    )
    true, other = (predictor_of(name)(inputs_on(each, ISSUE_DAY, clock, leads=3)) for each in (table, altered))
    np.testing.assert_array_equal(true, other)
    # And the comparison is not blind: the public past does count.
    scaled = table.with_columns(pl.col("load") * 1.3)
    assert not np.allclose(true, predictor_of(name)(inputs_on(scaled, ISSUE_DAY, clock, leads=3)), equal_nan=True)


@pytest.mark.parametrize("name", NAMES)
def test_the_held_out_days_and_all_after_them_change_no_weight(name):
    table = measured().filter(pl.col("time") >= day_start(UNTIL - DAY * 49, ZONE)).drop("lignite", "hydro", "hard_coal")
    job = job_on(table, effort=0.01)
    later = pl.col("time") >= day_start(job.unseen_from, ZONE)
    altered = table.with_columns(pl.col("load", "gas", "biomass") * pl.when(later).then(1.2).otherwise(1))
    assert trainer_of(name).train(job) == trainer_of(name).train(job_on(altered, effort=0.01))


def hard_views():
    table = measured()
    view = inputs_on(table, ISSUE_DAY).view
    yield from (inputs_on(table, ISSUE_DAY, clock).view for clock in (time(0), time(11), time(23, 45)))
    yield from (inputs_on(table, day).view for day in (date(2023, 10, 28), date(2023, 10, 29)))  # the clocks change
    yield view.without(frozenset({"load", *DRIVERS}))
    yield view.lacking(Shortfall(frozenset({"price"}), (("gas", 24 * 20),)))
    yield view.lacking(Shortfall(late_hours=tuple((name, 24 * 12) for name in SERIES)))
    holes = pl.when(pl.int_range(pl.len()) // 40 % 3 > 0)
    yield inputs_on(table.with_columns(holes.then(pl.exclude("time"))), ISSUE_DAY).view
    yield inputs_on(table.filter(pl.col("time") > day_start(ISSUE_DAY - DAY * 5, ZONE)), ISSUE_DAY).view
    yield inputs_on(table.with_columns(gas=0.0, biomass=700.0), ISSUE_DAY).view


@pytest.mark.parametrize("name", NAMES)
def test_it_stays_finite_ordered_and_of_the_right_size_for_a_week_on_any_view(name):
    for view in hard_views():
        inputs = Inputs(view, 7)
        levels = predictor_of(name)(inputs)[inputs.reported]
        assert levels.shape[1:] in {(7, 96, 1), (7, 96, 7)}
        assert np.isfinite(levels).all()
        assert (np.diff(levels) >= -0.1).all()
        assert np.abs(levels[..., levels.shape[-1] // 2]).max() < 2 * np.nanmax(view.measured)


@pytest.mark.parametrize("name", NAMES)
def test_a_series_that_training_never_saw_is_forecast_at_its_own_level(name):
    table = measured().with_columns(wind_offshore=pl.col("biomass") * 3)
    levels = predictor_of(name)(inputs_on(table, ISSUE_DAY))[SERIES.index("wind_offshore"), 0]
    assert levels[:, levels.shape[1] // 2].mean() == pytest.approx(15_000, rel=0.2)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_stores_curves_that_fall(name):
    (curves,) = json.loads(files_of(name)[f"{name}.json"])["curves"]
    assert curves["fitting_loss"][-1] < curves["fitting_loss"][0]


def test_files_are_of_open_formats_and_no_two_models_share_a_name():
    names = [file for name in NAMES for file in files_of(name)]
    assert len(set(names)) == len(names)
    assert {file.rsplit(".")[-1] for file in names} == {"json", "onnx", "parquet"}


@pytest.mark.parametrize("name", NAMES)
def test_a_family_is_served_by_its_signature_or_without_one_by_the_released(name):
    def opened(signature):
        notes = json.loads(files_of(name)[f"{name}.json"]) | {"signature": signature}
        return open_predictor(name, files_of(name) | {f"{name}.json": json.dumps(notes).encode()})

    inputs = inputs_on(measured(), ISSUE_DAY)
    np.testing.assert_array_equal(finite_forecast(opened(None), inputs), predictor_of(name)(inputs))
    with pytest.raises(InputError, match="cannot give it tides"):
        opened({"shared": ["tides"]})


def test_a_missing_library_is_named_with_the_extra_that_has_it(monkeypatch):
    monkeypatch.delitem(sys.modules, "egf_batch.models.reference.var.train", raising=False)
    monkeypatch.setitem(sys.modules, "statsmodels.tsa.vector_ar.var_model", None)
    with pytest.raises(InputError, match=r"needs statsmodels.*`train` extra"):
        trainer_of("var")


@pytest.fixture(scope="module")
def trained_store(tmp_path_factory):
    settings = load_settings(tmp_path_factory.mktemp("families"), ZONE.name)
    write_history(settings.store, ZONE, Readings(measured(), "simulated"))
    store_version(settings, job_on(measured(), 1), {name: files_of(name) for name in NAMES}, True, {})
    return ["--store", settings.store.address(), "--zone", ZONE.name]


def modules_loaded_by(*arguments):
    script = (
        "import sys; from egf_batch.cli.main import main; main(sys.argv[1:], standalone_mode=False); "
        "print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def test_the_daily_job_publishes_them_without_a_training_library_and_as_the_backtest_does(trained_store, tmp_path):
    day, models = ISSUE_DAY + DAY, ["--models", ",".join(NAMES)]
    loaded = modules_loaded_by("forecast", "--offline", "--date", day, *models, *trained_store)
    assert {f"egf_batch.models.{FAMILIES[name].server}" for name in NAMES} <= loaded
    assert not loaded & {"torch", "onnx", "statsmodels", "scipy", "pmdarima"}

    egf("backtest", "--from", day, "--to", day, *models, "--output", tmp_path / "backtest.parquet", *trained_store)
    published = pl.read_parquet(f"{trained_store[1]}/runs/*/*/*/*/forecast.parquet", hive_partitioning=False)
    assert set(published["model"]) == set(NAMES)
    levels = published.select(LEVEL_COLUMNS).to_numpy()
    assert (np.diff(levels) >= 0).all()
    np.testing.assert_array_equal(levels, pl.read_parquet(tmp_path / "backtest.parquet").select(LEVEL_COLUMNS))


def test_a_run_that_names_no_family_loads_none(trained_store):
    loaded = modules_loaded_by("forecast", "--offline", "--no-publish", "--date", ISSUE_DAY, *trained_store)
    assert "egf_batch.forecasting.forecaster" in loaded
    assert not [module for module in loaded if ".reference" in module]


def test_in_france_none_is_much_worse_than_persistence(shared, tmp_path):
    """No load, no wind or solar forecast, hourly values, and offshore wind that begins after training."""
    months = pl.read_parquet(shared / "data/fr.parquet").filter(
        pl.col("time").dt.date().is_between(date(2023, 2, 1), date(2023, 7, 31))
    )
    months.write_parquet(tmp_path / "fr.parquet")
    where = ["--store", tmp_path / "store", "--zone", "FR"]
    egf("import", tmp_path / "fr.parquet", *where)
    egf("train", "--offline", "--until", "2023-05-31", "--models", ",".join(NAMES), "--effort", 0.2, *where)
    period, models = ["--from", "2023-06-01", "--to", "2023-07-15"], ",".join([*NAMES, "persistence"])
    result = json.loads(egf("backtest", *period, "--every", 3, "--models", models, "--json", *where).stdout)
    errors = {row["model"]: row["mix_error_%"] for row in result["leaderboard"]}
    assert not result["left_out"]
    assert {name for name in NAMES if errors[name] > 1.2 * errors["persistence"]} == set()
