"""The job settings, and the crontab and compose file that use them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from egf_batch.cli.main import main
from egf_batch.pipelines.status import EDITIONS
from egf_batch.store import open_store
from egf_batch.store.documents import read_json
from testbed.servers import program
from tests.support.operation import ROOT, fill, job_settings, recording_command


@pytest.fixture
def home(tmp_path):
    """A copy of jobs/ in a project's folder, whose name needs quoting."""
    home = tmp_path / "egf home"
    shutil.copytree(ROOT / "jobs", home / "jobs", ignore=shutil.ignore_patterns("local.env"))
    (home / ".venv/bin").mkdir(parents=True)
    return home


def fire_crontab(home, moment):
    """Run the lines that cron would at a UTC time, on a machine whose clock is UTC."""
    tools = home / ".venv/bin"
    (tools / "date").write_text(f'#!/bin/sh\nexec {shutil.which("date")} -d "{moment}Z" "$@"\n')
    (tools / "logger").write_text("#!/bin/sh\nexec cat\n")
    for tool in ("date", "logger"):
        (tools / tool).chmod(0o755)
    for line in (home / "jobs/crontab").read_text().splitlines():
        if line[:1].isdigit():
            minute, *others, command = line.split(None, 5)
            assert others == ["*"] * 4
            if int(minute) == int(moment[-2:]):
                environment = {"EGF_HOME": str(home), "PATH": f"{tools}:{os.defpath}", "TZ": "UTC"}
                assert subprocess.check_output(command, shell=True, env=environment) == b""


@pytest.mark.parametrize(
    ("moment", "job"),
    [
        ("2024-06-14 09:00", "morning"),
        ("2024-01-12 10:00", "morning"),
        ("2024-01-12 09:00", None),
        ("2024-06-14 16:30", "evening"),
        ("2024-01-12 21:30", "evening"),
        ("2024-06-14 17:30", None),
        ("2024-03-31 02:00", "retrain"),
        ("2024-10-27 03:00", "retrain"),
        ("2024-06-14 02:00", None),
    ],
)
def test_the_crontab_keeps_german_time_on_any_machine(home, moment, job):
    calls = recording_command(home / ".venv/bin")
    fire_crontab(home, moment)
    assert len(calls()) == (1 if job else 0)
    for call in calls():
        assert call["arguments"] == ("train" if job == "retrain" else "forecast --scheduled")
        assert job_settings(job).items() <= call["environment"].items()
        assert int(moment[-2:]) == int(job_settings(job)["JOB_MINUTE"])


@pytest.mark.parametrize(
    ("codes", "tries", "exit_code"), [([75, 75], 3, 0), ([2], 1, 2), ([75, 1], 2, 1), ([75] * 9, 4, 75)]
)
def test_only_a_passing_fault_is_tried_again(home, codes, tries, exit_code):
    calls = recording_command(home / ".venv/bin", codes)
    (home / "jobs/local.env").write_text('JOB_RETRY_PAUSES_S="0 0 0"\n')
    assert (subprocess.run([home / "jobs/run", "evening"]).returncode, len(calls())) == (exit_code, tries)


def test_the_evening_job_publishes_a_week_with_this_machines_settings(home):
    store = open_store(str(home / "egf-store"))
    fill(store)
    (home / "jobs/local.env").write_text("EGF_ZONE=SIMULATED\n")
    path = f"{Path(sys.executable).parent}:{os.defpath}"
    subprocess.run([home / "jobs/run", "evening", "--date", "2024-06-15"], env=os.environ | {"PATH": path}, check=True)
    assert read_json(store, "latest/zone=SIMULATED/1830.json")["days"] == 7


def test_each_edition_starts_at_its_time_of_issue_and_sets_only_what_is_read():
    read = {option.envvar for option in main.commands["forecast"].params}
    for name, clock in zip(("morning", "evening"), EDITIONS, strict=True):
        settings = job_settings(name)
        start = f"{settings['JOB_HOURS'].split(',')[0]}:{settings['JOB_MINUTE']:0>2}"
        assert start == settings["EGF_ISSUE_TIME"] == f"{clock:%H:%M}"
        assert {setting for setting in settings if setting.startswith("EGF_")} <= read


def test_the_compose_file_is_valid_and_uses_the_job_settings():
    command = [
        program("docker-compose"),
        "-f",
        ROOT / "docker/compose.yaml",
        "--profile",
        "jobs",
        "config",
        "--format=json",
    ]
    services = json.loads(subprocess.check_output(command, env=os.environ | {"MINIO_PASSWORD": "only-a-test"}))[
        "services"
    ]
    for name in ("morning", "evening", "retrain"):
        assert job_settings(name).items() <= services[name]["environment"].items()
    assert {port["host_ip"] for port in services["minio"]["ports"]} == {"127.0.0.1"}
