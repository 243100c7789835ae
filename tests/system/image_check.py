"""The built images, run as the CronJobs' Pods would run them. Too long for CI: `make image image-test`."""

import json
import os
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from egf_batch.grid.zones import find_zone
from egf_batch.publishing.runs import read_pointer, read_run
from egf_batch.store import open_store
from testbed.servers import CLOSED_URL, program
from testbed.services import Smard
from tests.support.cluster import control_plane

SERVING, TRAINING = os.environ.get("EGF_TEST_IMAGE"), os.environ.get("EGF_TEST_TRAINING_IMAGE")


@contextmanager
def container(image):
    """A function that runs a command in a new container of a local image, as the image's own user."""
    buildah = program("buildah")
    name = subprocess.check_output([buildah, "from", "--pull-never", image], text=True).strip()
    outside = {key: value for key, value in os.environ.items() if not key.startswith(("AWS_", "EGF_"))}

    def run(command, environment=None):
        options = [f"--env={key}={value}" for key, value in (environment or {}).items()]
        return subprocess.run(
            [buildah, "run", *options, name, "--", *command], env=outside, capture_output=True, text=True
        )

    try:
        yield run
    finally:
        subprocess.run([buildah, "rm", name], check=True, capture_output=True)


@pytest.fixture(scope="module")
def serving():
    with container(SERVING) as run:
        yield run


def written(run):
    """The files of the image's user outside /tmp."""
    return run(["find", "/", "-xdev", "-path", "/tmp", "-prune", "-o", "-user", "10001", "-type", "f", "-print"]).stdout


def test_the_serving_image_is_not_root_and_has_no_training_library(serving):
    assert serving(["id", "-u"]).stdout.strip() == "10001"
    packages = serving(["pip", "freeze"]).stdout
    assert "onnxruntime==" in packages
    assert not [name for name in ("torch", "pmdarima", "scipy") if name in packages]
    assert serving(["touch", "/opt/egf/new"]).returncode != 0


def test_the_pods_fetch_and_publish_real_data_to_minio(serving, shared, minio, monkeypatch, tmp_path):
    # The jobs go by the real clock, so real weeks of the same season are moved up to today.
    now, real = datetime.now(UTC), pl.read_parquet(shared / "data/de.parquet")
    shift = timedelta(weeks=52) * (now.year - 2023)
    recent = real.with_columns(pl.col("time") + shift).filter(
        pl.col("time").is_between(now - timedelta(days=120), now + timedelta(days=2))
    )
    with control_plane(tmp_path) as cluster:
        cluster.apply("s3")
        jobs = {name: cluster.process_of(*cluster.start(f"egf-{name}")[1]) for name in ("retrain", "evening")}

    with Smard(recent.drop("nuclear")) as smard:
        here = smard.environ | {"AWS_ENDPOINT_URL": minio, "EGF_ENTSOE_URL": CLOSED_URL, "EGF_WEATHER_URL": CLOSED_URL}

        def succeeds(run, job):
            command, environment = jobs[job]
            result = run(command, environment | here)
            assert result.returncode == 0, result.stderr
            assert {json.loads(line)["level"] for line in result.stderr.splitlines()} == {"info"}, result.stderr
            assert written(run) == ""

        if TRAINING:
            with container(TRAINING) as training:
                succeeds(training, "retrain")
        succeeds(serving, "evening")

    monkeypatch.setenv("AWS_ENDPOINT_URL", minio)
    store = open_store(jobs["evening"][1]["EGF_STORE"])
    run = read_run(store, read_pointer(store, find_zone("DE-LU"))["prefix"])
    assert (run.manifest["days"], run.manifest["issue"], run.manifest["fetch_problems"]) == (7, "1830", [])
    assert not [why for why in run.manifest["degraded"] if TRAINING or "not trained" not in why]
    load = run.forecast.filter(model="ensemble", series="load", lead_days=1).join(recent, on="time")
    assert len(load) >= 92
    assert (load["value"] / load["load"] - 1).abs().mean() < 0.15
