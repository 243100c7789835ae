"""Each command is a function with the same arguments, which speaks of them in its messages."""

import inspect
import json
import re

import click
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import egf_batch as egf
from egf_batch.api.wording import argument_name, for_python
from egf_batch.cli.main import main
from egf_batch.grid.days import DAY
from testbed.services import Smard
from tests.support.cli import egf as command
from tests.support.operation import BASELINES, TODAY, add_version, at, grid

QUICK = {"models": BASELINES, "offline": True}
TOMORROW = TODAY + DAY
# `import` is a keyword, `list` a built-in and `report` a package.
FUNCTIONS = {"import": "import_files", "list": "list_models", "report": "make_report"}
COMMANDS = [each for top in main.commands.values() for each in getattr(top, "commands", {"": top}).values()]


@pytest.mark.parametrize("each", COMMANDS, ids=lambda each: each.name)
def test_every_option_of_a_command_is_an_argument_of_its_function(each):
    arguments = inspect.signature(getattr(egf, FUNCTIONS.get(each.name, each.name))).parameters
    options = {argument_name(p.opts[0].removeprefix("--")) for p in each.params if isinstance(p, click.Option)}
    positional = {{"files": "paths"}.get(p.name, p.name) for p in each.params if isinstance(p, click.Argument)}
    assert (options | positional | {"settings"}) - {"json"} <= set(arguments)
    assert set(arguments) - options - positional <= {"settings", "conditions"}


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("--days is 9. Choose 1 to 7.", "days= is 9. Choose 1 to 7."),
        ("--every 5 keeps none; choose a later --from.", "every=5 keeps none; choose a later first=."),
        ("Import it with --force, in --zone SIMULATED.", "Import it with force=True, in zone='SIMULATED'."),
        ("Use --source entsoe, or --date 2024-06-15.", "Use source='entsoe', or date='2024-06-15'."),
        ("Run `egf-batch train --until 2024-01-01` first.",) * 2,
        ("Cannot read a--b.csv or --old.csv.",) * 2,
    ],
)
def test_a_message_is_reworded_for_python(written, read):
    assert for_python(written) == read


def test_one_fault_names_the_option_to_a_shell_and_the_argument_to_a_program(filled):
    period = ("--from", TODAY, "--to", "2199-01-01")
    assert "--to 2199-01-01 has not begun" in command("backtest", *period, exit_code=2).stderr
    with pytest.raises(egf.InputError, match="last='2199-01-01' has not begun"):
        egf.backtest(TODAY, "2199-01-01")
    assert "--late is 999" in command("backtest", *period, "--late", 999, exit_code=2).stderr
    with pytest.raises(egf.InputError, match="late_hours= is 999"):
        egf.Conditions(late_hours=999)


def test_settings_take_the_place_of_the_whole_environment(tmp_path, monkeypatch):
    for name, value in {"EGF_ZONE": "Atlantis", "EGF_WEATHER": "perhaps", "ENTSOE_API_KEY": "unused"}.items():
        monkeypatch.setenv(name, value)
    with Smard(grid().select("time", "load")) as server:
        config = egf.Config(urls={"smard": server.url})
        assert egf.fetch(TODAY, TODAY, store=tmp_path, settings=config).source == "smard"
        assert egf.fetch(TODAY, TODAY, store=tmp_path, settings=config).requests == 0
        assert egf.fetch(TODAY, TODAY, refresh=True, store=tmp_path, settings=config).requests > 0
    assert "secret" not in repr(egf.Config(tokens={"entsoe": "secret"}, urls={"smard": "http://a:secret@127.0.0.1"}))


def test_thresholds_that_are_passed_reach_the_manifest(filled):
    config = egf.Config(thresholds=egf.Thresholds(surplus_percent=90))
    run = egf.forecast_run(TOMORROW, **QUICK, store=filled.address(), zone="SIMULATED", settings=config)
    assert json.loads(json.dumps(run.manifest))["thresholds"]["surplus_percent"] == 90
    assert run.manifest.keys() == egf.Manifest.__annotations__.keys()


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: egf.Config(tokens={"entso": "a"}), "Did you mean entsoe"),
        (lambda: egf.Config(thresholds=egf.Thresholds(surplus_hours=25)), "up to 24"),
        (lambda: egf.status(settings={"weather": True}), "Give an egf_batch.Config"),
        (lambda: egf.status(shard=(4, 4)), "shard= is not a share"),
        (lambda: egf.status(zone=[]), "empty list"),
        (lambda: egf.list_models(zone="NL,FI"), "one zone at a time"),
        (lambda: egf.forecast(wait=721), "wait= is 721"),
        (lambda: egf.forecast(pslp_profiles=9), "pslp_profiles= is 9"),
        (lambda: egf.forecast(issue_timezone="Berlin"), "not a time zone"),
        (lambda: egf.export(output="history.xlsx"), "Cannot write a table"),
        (lambda: egf.backtest(TODAY, TODAY, every=2, conditions=egf.Conditions()), "Give it or them"),
        (lambda: egf.trace(offline=True), "drop offline=True"),
        (lambda: egf.rollback(), "no earlier version"),
    ],
)
def test_a_wrong_argument_is_refused(folder, call, said):
    with pytest.raises(egf.InputError, match=re.escape(said)):
        call()


def as_pandas(table):
    return pd.DataFrame(table.to_dict(as_series=False))


@pytest.mark.parametrize(
    "frame",
    [lambda t: t, pl.DataFrame.lazy, as_pandas, lambda t: as_pandas(t).set_index("time").tz_convert("Europe/Berlin")],
)
def test_a_frame_is_imported_as_its_file_would_be(folder, frame):
    table = egf.simulate("2024-10-26", "2024-10-27")
    assert egf.import_files(frame(table)).files[0].path == "frame 1"
    assert_frame_equal(egf.load_history(), table, check_column_order=False)
    assert egf.import_files(undo=True).undone.files == ("frame 1",)


def test_a_frame_without_times_is_refused_by_name(folder):
    with pytest.raises(egf.InputError, match="Cannot read frame 1"):
        egf.import_files(pd.DataFrame({"load": [1.0], "solar": [2.0]}))


def test_a_zone_that_fails_leaves_the_others_published_and_their_rows_with_the_error(folder):
    for zone in ("NL", "FI"):
        egf.import_files(grid(), zone=zone)
    with pytest.raises(egf.InputError, match=r"1 of 3 zones failed: BE.\nBE: .* no history") as failure:
        egf.forecast(TOMORROW, **QUICK, zone=["NL", "BE", "FI"])
    assert_frame_equal(failure.value.result, pl.concat(egf.read_forecast(zone=zone) for zone in ("NL", "FI")))
    states = egf.status(zone=["NL", "BE", "FI"], shard=(0, 2))
    assert {zone: state["last_run"]["date"] for zone, state in states.items()} == dict.fromkeys(
        ("NL", "FI"), "2024-06-15"
    )


def test_a_scheduled_run_is_made_once_and_replays_and_status_checks_it(serving, monkeypatch, tmp_path):
    monkeypatch.setattr("egf_batch.settings.utc_now", at(serving, clock="19:45").now)
    with pytest.raises(egf.TemporaryError, match="edition for 2024-06-15 is missing") as failure:
        egf.status(check=True, editions="18:30", metrics_dir=tmp_path / "metrics")
    assert failure.value.result["last_run"] is None
    assert "egf_problems" in (tmp_path / "metrics/egf-SIMULATED-status-results.prom").read_text()
    (run_id,) = {egf.forecast_run(scheduled=True, wait=5, offline=True).manifest["run_id"] for _ in range(2)}
    assert egf.status(check=True, editions="18:30")["last_run"]["run_id"] == run_id
    assert egf.replay(date="tomorrow").largest_difference == 0


def test_versions_are_listed_promoted_and_rolled_back(serving):
    second, _ = add_version(at(serving), experiment=True)
    first = egf.list_models()[0].version
    assert egf.promote("latest") == second
    assert [bool(listed.serves) for listed in egf.list_models()] == [False, True]
    assert egf.rollback() == (second, first)
    assert [change["action"] for change in egf.list_models()[1].decision["changes"]] == ["promoted", "rolled back"]
