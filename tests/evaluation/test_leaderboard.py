import json
import subprocess
import sys
from dataclasses import replace
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from egf_batch.evaluation.conditions import Conditions
from egf_batch.evaluation.leaderboard import Cost, daily_losses, leaderboard
from egf_batch.evaluation.metrics import scores
from egf_batch.evaluation.significance import diebold_mariano
from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY, day_start
from egf_batch.grid.tables import Readings
from egf_batch.grid.weather import PERFECT, weather_column
from egf_batch.grid.zones import find_zone
from egf_batch.history.archive import write_history
from egf_batch.models.catalogue import FAMILIES
from egf_batch.models.reference.var import predict as var
from egf_batch.pipelines.backtest import backtest
from egf_batch.registry.versions import change_registry, read_registry
from egf_batch.settings import load_settings
from egf_batch.sources.simulated import simulate
from tests.support.cli import contents, egf

ZONE = find_zone("SIMULATED")
GRID = simulate(ZONE, date(2023, 10, 1), date(2024, 1, 31))
FIRST, LAST = date(2024, 1, 1), date(2024, 1, 14)
PERIOD = ["--from", FIRST, "--to", LAST]


def filled(folder):
    settings = load_settings(folder, ZONE.name)
    write_history(settings.store, ZONE, Readings(GRID, "simulated"))
    egf("train", "--offline", "--until", "2023-12-31", "--models", "var", *where(settings))
    return settings


def where(settings):
    return ["--store", settings.store.address(), "--zone", ZONE.name]


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    return filled(tmp_path_factory.mktemp("leaderboard"))


def rows(settings, models, first=FIRST, last=LAST, **conditions):
    return backtest(settings, first, last, Request(models=models), None, Conditions(**conditions)).forecasts.collect()


def test_scores_do_not_depend_on_the_order_in_which_rows_are_added_up(settings):
    measured = backtest(settings, FIRST, LAST, Request(models=("pslp", "var"))).measured.collect()
    for seed in range(3):
        shuffled = measured.sample(fraction=1, shuffle=True, seed=seed).lazy()
        assert scores(shuffled, ["model", "series"]).equals(scores(measured.lazy(), ["model", "series"]))
        assert daily_losses(shuffled).equals(daily_losses(measured.lazy()))


def test_only_days_that_every_model_has_are_ranked():
    errors = {"pslp": [40.0, 40, 400], "var": [30.0, 30], "tbats": [20.0, 20, 200]}
    sums = {"lead_days": 1, "pinball": 5.0, "generation": 100.0, "covered": 3, "running": 4}
    daily = pl.DataFrame(
        {"model": model, "issued_at": day, "error": error, **sums}
        for model, by_day in errors.items()
        for day, error in enumerate(by_day)
    )
    board = leaderboard(daily, dict.fromkeys(["var", "tbats"], Cost(None, None)))
    assert board.select("model", "days", "mix_error_%", "skill_%", "pinball_%", "cover80_%", "p_vs_pslp").rows() == [
        ("tbats", 2, 20, 50, 5, 75, None),
        ("var", 2, 30, 25, 5, 75, None),
    ]


def test_json_has_the_leaderboard_by_lead_and_skill_needs_no_pslp_among_the_models(settings):
    result = json.loads(
        egf("backtest", *PERIOD, "--days", 2, "--models", "persistence,var", "--json", *where(settings)).stdout
    )
    with_pslp = backtest(settings, FIRST, LAST, Request(days=2, models=("pslp", "var")))
    board = {(row["model"], row["lead_days"]): row for row in result["leaderboard"]}
    assert {row["model"] for row in result["scores"]} == {model for model, _ in board} == {"persistence", "var"}
    for row in result["mix_errors"]:
        assert board[row["model"], row["lead_days"]]["mix_error_%"] == pytest.approx(row["mix_error_%"])
    pslp_error = with_pslp.leaderboard.filter(model="pslp", lead_days=1)["mix_error_%"].item()
    row = board["var", 1]
    assert row["skill_%"] == pytest.approx(100 * (1 - row["mix_error_%"] / pslp_error))
    days = daily_losses(with_pslp.measured).filter(lead_days=1)
    test = diebold_mariano(*(days.filter(model=model)["error"] for model in ("var", "pslp")))
    assert (test.days, row["p_vs_pslp"]) == (14, pytest.approx(test.p_value, rel=1e-3))
    assert row["training_s"] is not None
    assert board["persistence", 1]["training_s"] is None
    assert result["test_set_ratio"] == pytest.approx(15 / 123, abs=1e-3)
    assert 0.05 < result["event_ratio"] < 0.2


def test_the_summary_names_scores_versions_and_that_the_grid_is_simulated(settings):
    printed = egf("backtest", *PERIOD, "--days", 2, "--models", "tso,pslp,var", *where(settings)).stdout
    (version,) = read_registry(settings.store, ZONE).versions
    for part in ("MAE", "RMSE", "MAPE", "pinball", "cover 80", "by days ahead", "Leaderboard", "event ratio"):
        assert part in printed
    assert f"var: version {version.id}" in printed
    assert "This grid is simulated" in printed


def test_a_version_that_knew_the_weather_is_labelled_a_bound(tmp_path):
    settings = filled(tmp_path)
    change_registry(
        settings.store, ZONE, lambda old: replace(old, versions=(replace(old.versions[0], perfect_weather=True),))
    )
    assert "perfect-weather bound" in egf("backtest", *PERIOD, "--models", "var", *where(settings)).stdout
    assert "perfect-weather" not in egf("backtest", *PERIOD, "--models", "pslp", *where(settings)).stdout


def test_the_weather_as_it_turned_out_is_hidden_from_any_other_backtest():
    perfect, forecast = weather_column(PERFECT, "radiation"), weather_column("day1", "radiation")
    table = pl.DataFrame(schema=["price", perfect, forecast])
    assert Conditions().visible(table, perfect_weather=False).columns == ["price", forecast]
    assert Conditions().visible(table, perfect_weather=True).columns == table.columns
    assert Conditions(without=("weather",)).visible(table, perfect_weather=True).columns == ["price"]


def test_every_keeps_days_of_the_year_and_changes_none_of_their_forecasts(settings):
    thinned = rows(settings, ("var",), first=date(2024, 1, 3), every=6)
    days = pl.col("time").dt.convert_time_zone(ZONE.timezone).dt.day()
    assert_frame_equal(thinned, rows(settings, ("var",)).filter(days.is_in([7, 13])))


def test_every_spares_a_slow_model_the_days_between_and_keeps_its_point_forecasts(settings, monkeypatch):
    exact, issued, stationary = rows(settings, ("var",), every=6), set(), var.stationary
    monkeypatch.setitem(FAMILIES, "var", replace(FAMILIES["var"], slow=True))
    monkeypatch.setattr(
        var, "stationary", lambda window: issued.add(window.inputs.view.issued_at) or stationary(window)
    )
    assert rows(settings, ("var",), every=6)["value"].equals(exact["value"])
    assert {(moment + DAY).timetuple().tm_yday % 6 for moment in issued} == {1}
    assert "days of --every alone" in egf("backtest", *PERIOD, "--every", 6, "--models", "var", *where(settings)).stdout


def test_a_model_that_fails_on_some_days_is_named_and_those_days_count_for_nobody(settings, monkeypatch):
    stationary = var.stationary
    monkeypatch.setattr(
        var, "stationary", lambda window: stationary(window) if window.inputs.view.issued_at.day % 7 else 1 / 0
    )
    printed = egf("backtest", *PERIOD, "--models", "var,pslp", *where(settings))
    assert "on the 13 days that every model has" in printed.stdout
    assert "2024-01-08: var failed: ZeroDivisionError" in printed.stderr


def test_a_refit_is_what_train_would_have_made_on_that_day_and_stores_nothing(tmp_path):
    settings = filled(tmp_path)
    before, second = contents(settings.store), date(2024, 1, 11)
    refitted = rows(settings, ("var",), refit_every=10)
    assert contents(settings.store) == before
    frozen = rows(settings, ("var",))
    egf("train", "--offline", "--until", "2024-01-10", "--models", "var", *where(settings))
    early = frozen.filter(pl.col("time") < day_start(second, ZONE))
    assert_frame_equal(refitted, pl.concat([early, rows(settings, ("var",), first=second)]))
    assert not refitted.equals(frozen)


def test_a_hidden_driver_is_gone_and_late_measurements_are_not_seen(settings):
    operators = rows(settings, ("tso",), last=FIRST, without=("tso_load", "price"))
    assert set(operators["series"]) == {"solar", "wind_onshore", "wind_offshore"}
    late = rows(settings, ("persistence",), first=LAST, late_hours=48).filter(series="load")["value"]
    on_time = rows(settings, ("persistence",), first=date(2024, 1, 12), last=date(2024, 1, 12))
    assert late.to_list() == on_time.filter(series="load")["value"].to_list()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--without", "prize"], "Did you mean price?"),
        (["--late", 200], "Choose 0 to 144 hours"),
        (["--every", 0], "Choose 1 to 366"),
        (["--from", "2024-01-02", "--every", 30], "none of them is from"),
        (["--refit-every", 0], "1 day or more"),
        (["--refit-every", 7, "--model-version", "v"], "cannot go with --model-version"),
        (["--refit-every", 7, "--models", "pslp"], "None of those models needs training"),
        (["--refit-every", 1, "--to", "2024-12-31"], "at most 120"),
        (["--effort", 0.5], "--effort is for the trainings of --refit-every"),
        (["--models", "tbats"], "train --until 2023-12-31 --models tbats"),
        (["--from", "2023-12-31"], "has seen days from 2023-12-30 on"),
    ],
)
def test_a_wrong_request_is_refused_with_its_remedy(settings, options, message):
    assert message in egf("backtest", *PERIOD, "--models", "var", *options, *where(settings), exit_code=2).stderr


def test_days_without_measurements_or_rows_give_no_scores_and_no_crash(settings):
    day = ["--from", "2024-02-01", "--to", "2024-02-01"]
    assert "Nothing to score" in egf("backtest", *day, "--models", "pslp", *where(settings)).stdout
    assert "Leaderboard" not in egf("backtest", *PERIOD, "--models", "tso", *where(settings)).stdout


def test_on_real_data_the_mix_error_is_the_reference_scorers(shared, tmp_path):
    spring = pl.col("time").dt.date().is_between(date(2023, 1, 1), date(2023, 4, 30))
    pl.read_parquet(shared / "data/de.parquet").filter(spring).write_parquet(tmp_path / "de.parquet")
    store, output = ["--store", tmp_path / "store"], tmp_path / "out.parquet"
    egf("import", tmp_path / "de.parquet", *store)
    options = ["--from", "2023-03-01", "--to", "2023-04-10", "--every", 6, "--models", "persistence,pslp"]
    result = json.loads(egf("backtest", *options, "--output", output, "--json", *store).stdout)
    command = [sys.executable, shared / "score.py", tmp_path / "de.parquet", output, "--every", "6", "--json"]
    reference = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert len(result["leaderboard"]) == 2
    for row in result["leaderboard"]:
        assert (row["days"], row["mix_error_%"]) == pytest.approx(
            (reference[row["model"]]["days"], reference[row["model"]]["mix_error_%"]), abs=0.001
        )
    assert "revised values" in result["caveats"][0]
