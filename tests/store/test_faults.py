"""A store that is set up wrongly, down, slow, throttling or full."""

import json
import subprocess
import time
from pathlib import Path

import boto3
import pytest

from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY
from egf_batch.grid.errors import InputError, TemporaryError
from egf_batch.history.archive import read_history
from egf_batch.pipelines.forecast import forecast
from egf_batch.pipelines.status import status
from egf_batch.store import open_store, s3
from egf_batch.store.base import update
from testbed.proxy import faulty
from testbed.servers import CLOSED_URL, program
from tests.support.cli import contents, egf
from tests.support.operation import BASELINES, TODAY, ZONE, at, fill, grid, published, revised

FORECAST = ("forecast", "--offline", "--zone", "SIMULATED", "--date", "2024-06-15", "--models", "ensemble")


def test_a_missing_bucket_is_named(s3_address):
    assert "bucket nowhere does not exist" in egf(*FORECAST, "--store", "s3://nowhere/x", exit_code=2).stderr


@pytest.mark.parametrize(
    ("name", "value", "remedy"),
    [
        ("AWS_ACCESS_KEY_ID", "hunter2", "Check AWS_ACCESS_KEY_ID"),
        ("AWS_SECRET_ACCESS_KEY", "hunter2", "Check AWS_ACCESS_KEY_ID"),
        ("AWS_SECRET_ACCESS_KEY", "", "No keys were found"),
        ("AWS_ENDPOINT_URL", "hunter2", "Check AWS_ENDPOINT_URL"),
        ("AWS_PROFILE", "hunter2", "AWS_* settings"),
    ],
)
def test_wrong_settings_give_their_remedy_and_are_not_quoted(s3_address, monkeypatch, name, value, remedy):
    monkeypatch.setenv(name, value)
    shown = egf(*FORECAST, "--store", s3_address, exit_code=2).output
    assert remedy in shown
    assert "hunter2" not in shown


def test_a_server_that_is_down_is_a_passing_fault(monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", CLOSED_URL)
    assert "Cannot reach s3://egf/x" in egf(*FORECAST, "--store", "s3://egf/x", exit_code=75).stderr


@pytest.mark.parametrize(
    ("fault", "method", "cause"),
    [
        ("throttle", "PUT", "SlowDown"),
        ("silent", "PUT", "took over"),
        ("drip", "GET", "took over"),
        ("cut off", "GET", "Cannot reach"),
    ],
)
def test_a_sick_server_gives_75_in_bounded_time_and_moves_no_pointer(
    minio, s3_address, monkeypatch, fault, method, cause
):
    store = open_store(s3_address)
    fill(store)
    if cause == "took over":
        monkeypatch.setattr(s3, "DEADLINE_S", 3)
    with faulty(minio, lambda verb, path: fault if verb == method else None) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy)
        started = time.monotonic()
        assert cause in egf(*FORECAST, "--store", s3_address, exit_code=75).stderr
    assert time.monotonic() - started < 60
    assert published(store) == {}


def test_a_listing_that_is_cut_off_is_not_taken_for_a_short_one(minio, s3_address, monkeypatch):
    fill(open_store(s3_address))
    with faulty(minio, lambda method, path: "cut off") as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy)
        with pytest.raises(TemporaryError):
            open_store(s3_address).list("")


@pytest.mark.parametrize("fault", ["throttle", "lose the answer"])
def test_a_run_outlasts_a_first_try_that_fails_at_every_write(minio, s3_address, monkeypatch, fault):
    tried = set()

    def once(method, path):
        if method == "PUT" and path not in tried:
            tried.add(path)
            return fault
        return None

    direct = open_store(s3_address)
    with faulty(minio, once) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy)
        store = open_store(s3_address)
        fill(store)
        run_id = forecast(at(store), None, Request(models=BASELINES), offline=True).run.manifest["run_id"]
    assert list(published(direct).values()) == [run_id] * 3
    assert read_history(direct, ZONE)[0]["load"].equals(grid()["load"])


def test_the_aws_policy_is_enough_for_the_jobs_and_allows_no_more(minio, s3_address, monkeypatch):
    text = (Path(__file__).parents[2] / "k8s/overlays/aws/bucket-policy.json").read_text()
    policy = json.loads(text.replace("your-bucket/egf", s3_address.removeprefix("s3://")).replace("your-bucket", "egf"))
    # MinIO has no roles, so the role's statements bind a session instead.
    policy["Statement"] = [rule for rule in policy["Statement"] if rule.pop("Principal") != "*"]
    session = boto3.client("sts", endpoint_url=minio).assume_role(
        RoleArn="arn:aws:iam::111122223333:role/egf-batch", RoleSessionName="test", Policy=json.dumps(policy)
    )["Credentials"]
    for name, field in (
        ("ACCESS_KEY_ID", "AccessKeyId"),
        ("SECRET_ACCESS_KEY", "SecretAccessKey"),
        ("SESSION_TOKEN", "SessionToken"),
    ):
        monkeypatch.setenv(f"AWS_{name}", session[field])
    store = open_store(s3_address)
    fill(store)
    files = len(store.list("history/"))
    fill(store, revised(1))
    assert len(store.list("history/")) == files
    prefix = forecast(at(store), None, Request(models=BASELINES), offline=True).run.manifest["prefix"]
    assert status(at(store))["last_run"]["prefix"] == prefix
    with pytest.raises(InputError, match="AccessDenied"):
        store.delete(prefix + "manifest.json")
    with pytest.raises(InputError, match="AccessDenied"):
        open_store("s3://egf/elsewhere").put("key", b"")


@pytest.fixture
def small_disk(tmp_path):
    """A real file system of 16 MB, which lives as long as the process that has mounted it."""
    script = 'mount -t tmpfs -o size=16m none "$0" && echo mounted && read _'
    command = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this user may not mount a file system")
        yield Path(f"/proc/{holder.pid}/root{tmp_path}")


@pytest.mark.parametrize("free_bytes", [0, 150_000])
def test_a_full_disk_damages_nothing(small_disk, free_bytes):
    store, request = open_store(str(small_disk / "store")), Request(models=BASELINES)
    fill(store)
    forecast(at(store), None, request, offline=True)
    before, pointers = contents(store), published(store)
    ballast = small_disk / "ballast"
    with pytest.raises(OSError, match="No space"):
        ballast.write_bytes(bytes(20_000_000))
    with ballast.open("r+b") as file:
        file.truncate(ballast.stat().st_size - free_bytes)

    for write in (
        lambda: fill(store, revised(1)),
        lambda: forecast(at(store, TODAY + DAY), None, request, offline=True),
        lambda: update(store, "latest/zone=SIMULATED/latest.json", lambda _: bytes(1_000_000)),
    ):
        with pytest.raises(TemporaryError, match="free space"):
            write()
        assert before.items() <= contents(store).items()
    assert published(store) == pointers

    ballast.unlink()
    run_id = forecast(at(store, TODAY + DAY), None, request, offline=True).run.manifest["run_id"]
    assert published(store)["latest/zone=SIMULATED/latest.json"] == run_id
