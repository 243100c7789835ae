"""Logs, metrics and alert rules."""

import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families

from egf_batch.publishing.runs import read_pointer
from egf_batch.runner.metrics import GAUGES
from testbed.servers import CLOSED_URL, free_port, program, running
from tests.support.cli import egf
from tests.support.operation import COMMAND, ROOT, ZONE, at, eventually

FORECAST = ("forecast", "--date", "2024-06-15")


def gauges(text):
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    labels = {"task": "forecast-1830", "zone": "SIMULATED"}.items()
    return {sample.name: sample.value for sample in samples if labels <= sample.labels.items()}


def test_off_a_terminal_every_line_is_json_with_the_id_of_the_published_run(filled):
    lines = [json.loads(line) for line in egf(*FORECAST).stderr.splitlines()]
    assert {line["run_id"] for line in lines} == {read_pointer(filled, ZONE)["run_id"]}
    assert (lines[-1]["level"], lines[-1]["zone"], lines[-1]["status"]) == ("info", "SIMULATED", "degraded")


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (FORECAST, "egf-batch import FILE"),
        (("forecast", "--date", 'a\n"b"'), "YYYY-MM-DD"),
        (("models", "rollback"), "train"),
    ],
)
def test_an_expected_failure_is_one_line_with_its_remedy(folder, arguments, remedy):
    line = json.loads(egf(*arguments, exit_code=2).stderr)
    assert (line["level"], line["exit_code"], "traceback" in line) == ("error", 2, False)
    assert remedy in line["message"]


def test_a_bug_is_one_line_with_its_traceback(folder):
    script = "import egf_batch.registry.service as s, egf_batch.cli.main as m; s.list_versions = None; m.main()"
    result = subprocess.run([sys.executable, "-c", script, "models", "list"], capture_output=True)
    assert (result.returncode, "TypeError" in json.loads(result.stderr)["traceback"]) == (1, True)


def test_a_terminal_gets_text(folder):
    screen, terminal = pty.openpty()
    assert subprocess.run([*COMMAND, *FORECAST], stderr=terminal).returncode == 2
    assert os.read(screen, 1000).startswith(b"Error: ")
    os.close(screen)
    os.close(terminal)
    assert egf("--log-format", "text", *FORECAST, exit_code=2).stderr.startswith("Error: ")


def check_a_failure_keeps_the_last_results(store, scrape):
    egf(*FORECAST)
    first = gauges(scrape())
    assert (first["egf_job_exit_code"], first["egf_forecast_degraded"]) == (0, 1)
    assert first["egf_forecast_issued_timestamp_seconds"] == at(store).now().timestamp()
    egf("forecast", exit_code=75)  # the history is years old
    second = gauges(scrape())
    assert second["egf_job_exit_code"] == 75
    assert second["egf_forecast_issued_timestamp_seconds"] == first["egf_forecast_issued_timestamp_seconds"]


def test_metrics_in_text_files(filled, tmp_path, monkeypatch):
    def scrape():
        return "".join(path.read_text() for path in (tmp_path / "metrics").glob("*.prom"))

    monkeypatch.setenv("EGF_METRICS_DIR", str(tmp_path / "metrics"))
    check_a_failure_keeps_the_last_results(filled, scrape)
    subprocess.run([program("promtool"), "check", "metrics"], input=scrape(), text=True, check=True)


def test_metrics_in_a_real_pushgateway(filled, tmp_path, monkeypatch):
    address = f"127.0.0.1:{free_port()}"
    command = [program("prometheus-pushgateway"), f"--web.listen-address={address}", "--persistence.file="]
    monkeypatch.setenv("EGF_PUSHGATEWAY_URL", f"http://{address}/")
    with running(command, tmp_path / "log"):
        eventually(lambda: requests.get(f"http://{address}/-/ready").ok, requests.ConnectionError)
        check_a_failure_keeps_the_last_results(filled, lambda: requests.get(f"http://{address}/metrics").text)


def test_metrics_that_cannot_be_sent_cost_only_a_warning_without_the_password(filled, tmp_path):
    (tmp_path / "file").touch()
    gateway = CLOSED_URL.replace("//", "//user:hunter2@")
    shown = egf(*FORECAST, "--metrics-dir", tmp_path / "file", "--pushgateway", gateway).output
    assert (shown.count("Could not export the metrics"), "hunter2" in shown) == (2, False)
    assert read_pointer(filled, ZONE)


def test_the_alert_rules_fire_when_they_should():
    subprocess.run([program("promtool"), "test", "rules", Path(__file__).with_name("alert_cases.yaml")], check=True)


def test_rules_and_runbook_name_the_metrics_and_alerts_that_exist():
    rules, runbook = (ROOT / "jobs/alerts.yaml").read_text(), (ROOT / "docs/runbook.md").read_text()
    assert set(re.findall(r"egf_\w+", rules)) <= set(GAUGES) == set(re.findall(r"`(egf_\w+)`", runbook))
    assert set(re.findall(r"Egf\w+", rules)) == set(re.findall(r"Egf\w+", runbook))
