"""Several zones from one command."""

import json
import multiprocessing
import os
import signal
import threading
from dataclasses import replace

import polars as pl
import pytest

from egf_batch.grid.errors import InputError, TemporaryError
from egf_batch.grid.zones import ZONES
from egf_batch.pipelines import forecast as daily
from egf_batch.runner.metrics import Monitoring
from egf_batch.runner.workers import Done, sleep
from egf_batch.runner.zones import Zones, load_zones
from egf_batch.settings import load_settings
from egf_batch.store import open_store
from tests.support.cli import egf
from tests.support.operation import grid

FORECAST = ("forecast", "--date", "2024-06-15", "--models", "ensemble")


@pytest.fixture
def zones(folder, tmp_path):
    """NL and FI have a history, of simulated values."""
    grid().write_parquet(tmp_path / "simulated.parquet")
    for zone in ("NL", "FI"):
        egf("import", tmp_path / "simulated.parquet", "--zone", zone)
    return folder


def test_a_zone_that_fails_leaves_the_others_as_they_would_be_alone(zones, tmp_path):
    result = egf(*FORECAST, "--zone", "NL, be,FI,nl", "--output", tmp_path / "all.csv", exit_code=2)
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["NL", "FI"]
    assert "no history of BE" in result.stderr
    assert "1 of 3 zones failed: BE" in result.stderr
    assert len(zones.list("forecasts/")) == 2
    egf(*FORECAST, "--zone", "FI", "--output", tmp_path / "alone.csv")
    assert pl.read_csv(tmp_path / "all.csv").filter(zone="FI").equals(pl.read_csv(tmp_path / "alone.csv"))


def test_a_zone_in_the_east_has_the_operators_wind_forecast_unless_it_is_issued_by_its_own_clock(zones):
    runs = json.loads(egf(*FORECAST, "--zone", "NL,FI", "--json").stdout)
    assert {(run["issue"], run["issued_at"][:16]) for run in runs} == {("1830", "2024-06-14T16:30")}
    assert all(run["data_until"]["tso_wind_onshore"] > "2024-06-15T20" for run in runs)
    local = json.loads(egf(*FORECAST, "--zone", "FI", "--issue-timezone", "Europe/Helsinki", "--json").stdout)
    assert (local["issue"], local["data_until"]["tso_wind_onshore"][:13]) == ("1730", "2024-06-14T21")
    assert "not a time zone" in egf(*FORECAST, "--issue-timezone", "Berlin", exit_code=2).stderr


@pytest.mark.parametrize(
    ("faults", "exit_code"),
    [((InputError, InputError), 2), ((InputError, TemporaryError), 75), ((TemporaryError, KeyError), 1)],
)
def test_the_exit_code_asks_for_a_retry_if_one_can_help(folder, monkeypatch, faults, exit_code):
    def fail(settings, *_, **__):
        raise faults[settings.zone.name == "FI"]("broken")

    monkeypatch.setattr(daily, "forecast", fail)
    assert "2 of 2 zones failed" in egf(*FORECAST, "--zone", "NL,FI", exit_code=exit_code).stderr


def test_shards_take_every_zone_once(folder):
    shares = [json.loads(egf("status", "--json", "--zone", "NL,FI,BE", "--shard", f"{n}/4").stdout) for n in range(4)]
    assert [[state["zone"] for state in share] for share in shares] == [["NL"], ["FI"], ["BE"], []]
    assert "not a share" in egf("status", "--shard", "4/4", exit_code=2).stderr


def test_an_unknown_zone_stops_everything_before_any_work(zones):
    assert "Unknown zone" in egf(*FORECAST, "--zone", "NL,Atlantis", exit_code=2).stderr
    assert zones.list("runs/") == []


def test_a_command_for_one_zone_refuses_a_list(folder):
    assert "one zone at a time" in egf("models", "list", "--zone", "NL,FI", exit_code=2).stderr


def test_a_zone_that_waits_holds_up_no_other(folder):
    several = Zones([load_settings(zone=zone) for zone in ("NL", "FI", "BE")], True, Monitoring())
    arrived = []
    lock = threading.Lock()

    def work(settings):
        with lock:
            arrived.append(settings.zone.name)
        for _ in range(500):
            if len(arrived) < 3:
                sleep(0.01)
        return Done(len(arrived))

    assert [seen for _, seen in several.run("test", work, at_once=1).values] == [3, 3, 3]


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr("egf_batch.runner.processes.usable_cpus", lambda: 2)


def test_many_zones_are_shared_between_processes_under_one_run_id(two_cores, s3_address, tmp_path):
    grid().write_parquet(tmp_path / "simulated.parquet")
    for zone in ("NL", "FI"):
        egf("import", tmp_path / "simulated.parquet", "--zone", zone, "--store", s3_address)
    result = egf(*FORECAST, "--offline", "--json", "--store", s3_address, "--zone", "NL,FI,BE,AT,CH,PL", exit_code=2)
    first, second = json.loads(result.stdout)
    assert (first["zone"], second["zone"], first["run_id"]) == ("NL", "FI", second["run_id"])
    assert open_store(s3_address).get(second["prefix"] + "manifest.json")
    assert "4 of 6 zones failed: AT, BE, CH, PL" in result.stderr


def count_processes(settings):
    return Done(settings.processes)


def test_each_process_knows_how_many_share_the_token(two_cores, folder):
    names = [name for name, zone in ZONES.items() if not zone.simulated]
    share = load_zones(None, names, None, (1, 3), Monitoring())
    for owns_process, count in ((True, 6), (False, 3)):  # a program that only imports egf_batch is never spawned
        results = replace(share, owns_process=owns_process).run("test", count_processes, every_core=True)
        assert {seen for _, seen in results.values} == {count}


def die_unless_in_the_first_process(settings):
    if multiprocessing.parent_process():
        os.kill(os.getpid(), signal.SIGKILL)
    return Done(settings.zone.name)


def test_a_process_that_is_killed_costs_only_its_share(two_cores, folder):
    several = Zones([load_settings(zone=zone) for zone in ("NL", "FI", "BE", "AT", "CH", "PL")], True, Monitoring())
    results = replace(several, owns_process=True).run("test", die_unless_in_the_first_process, every_core=True)
    assert ([name for _, name in results.values], results.exit_code) == (["NL", "BE", "CH"], 75)
