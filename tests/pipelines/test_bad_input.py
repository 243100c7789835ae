"""Each mistake gives its cause, the remedy and the right exit code, and leaves the store as it was."""

import json

import pytest

from egf_batch.store import open_store
from tests.support.cli import contents, egf
from tests.support.grids import filled, grid, trained

FORECAST = "forecast --offline --date 2024-05-15"


def refused(folder, command, exit_code=2):
    store = open_store(str(folder))
    before = contents(store)
    name, *options = command.split()
    result = egf(name, "--store", folder, "--zone", "SIMULATED", *options, exit_code=exit_code)
    assert contents(store) == before
    assert not result.stdout
    return result.stderr


@pytest.mark.parametrize("command", [FORECAST, "train --offline", "backtest --from 2024-05-01 --to 2024-05-02"])
def test_an_empty_store(tmp_path, command):
    assert "has no history of SIMULATED. Run `egf-batch fetch`" in refused(tmp_path, command)


@pytest.mark.parametrize("command", ["forecast --offline --date 2024-01-06", "train --offline"])
def test_too_short_a_history(tmp_path, command):
    filled(tmp_path, grid().head(5 * 96))
    assert "too short" in refused(tmp_path, command)


def test_a_week_without_measurements_is_worth_a_retry(tmp_path):
    filled(tmp_path)
    assert "no measurement in the 7 days" in refused(tmp_path, "forecast --offline --date 2024-07-10", exit_code=75)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("forecast --offline --date 2024-02-30", "not a date. Write YYYY-MM-DD"),
        ("forecast --offline --date 9999-12-31", "not between the years"),
        ("forecast --offline --date 2199-01-01", "more than 7 days ahead"),
        (f"{FORECAST} --days 8", "Choose 1 to 7"),
        (f"{FORECAST} --issue-time 25:00", "Write HH:MM"),
        (f"{FORECAST} --zone XX", "Unknown zone"),
        (f"{FORECAST} --models lsmt", "Did you mean lstm"),
        (f"{FORECAST} --models lstm", "Run `egf-batch train --models lstm`"),
        (f"{FORECAST} --models tso --issue-time 08:00", "nothing to publish"),
        (f"{FORECAST} --output forecast.txt", "must end in .parquet"),
        (f"{FORECAST} --output nowhere/forecast.csv", "does not exist"),
        ("train --offline --models pslp", "None of those models needs training"),
        ("backtest --from 2024-05-02 --to 2024-05-01", "Swap them"),
        ("replay", "no published run"),
        ("replay runs/zone=SIMULATED/../..", "has no run"),
    ],
)
def test_wrong_usage(tmp_path, command, message):
    filled(tmp_path)
    assert message in refused(tmp_path, command)


@pytest.mark.parametrize("name", ["EGF_WEATHER", "EGF_DARK_LULL_PERCENT", "EGF_EMISSION_FACTORS"])
def test_a_wrong_setting(tmp_path, monkeypatch, name):
    filled(tmp_path)
    monkeypatch.setenv(name, "perhaps")
    assert "perhaps" in refused(tmp_path, FORECAST)


def test_a_backtest_on_days_that_the_model_has_seen(tmp_path):
    trained(tmp_path)
    assert "egf-batch train --until 2024-03-19" in refused(tmp_path, "backtest --from 2024-03-20 --to 2024-03-25")


def test_a_damaged_model(tmp_path):
    trained(tmp_path)
    graph = next(tmp_path.rglob("lstm.onnx"))
    graph.write_bytes(graph.read_bytes()[:-9])
    assert "lstm.onnx is damaged" in refused(tmp_path, FORECAST)


@pytest.mark.parametrize("name", ["version.json", "sarima.json"])
def test_a_model_of_a_newer_format(tmp_path, name):
    trained(tmp_path)
    file = next(tmp_path.rglob(name))
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format_version": 99}))
    assert "Upgrade egf-batch" in refused(tmp_path, FORECAST)


def test_a_missing_bucket_and_wrong_keys(s3_address, monkeypatch):
    assert "does not exist" in egf("forecast", "--offline", "--store", "s3://nowhere/x", exit_code=2).stderr
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    message = egf("forecast", "--offline", "--store", s3_address, exit_code=2).stderr
    assert "AWS_SECRET_ACCESS_KEY" in message
    assert "not-the-secret" not in message
