"""Several zones from one command."""

import json
import threading

import polars as pl
import pytest

from egf_batch.cli.monitoring import Monitoring
from egf_batch.cli.zones import Done, Zones
from egf_batch.grid.errors import InputError, TemporaryError
from egf_batch.pipelines import forecast as daily
from egf_batch.settings import load_settings
from tests.ops.parts import grid
from tests.support.cli import egf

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
                several.sleep(0.01)
        return Done(len(arrived))

    assert [seen for _, seen in several.run("test", work, at_once=1)] == [3, 3, 3]
