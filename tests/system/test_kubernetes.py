"""The manifests, on a real API server with its real controllers."""

import json
import os
import subprocess

import pytest

from egf_batch import __version__
from tests.support.cli import egf
from tests.support.cluster import control_plane
from tests.support.operation import ROOT, eventually, job_settings, recording_command

OVERLAYS = sorted(path.name for path in (ROOT / "k8s/overlays").iterdir())
SCHEDULED = ("morning", "evening", "retrain")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_every_overlay_is_accepted_and_keeps_to_the_job_settings(cluster, overlay):
    cluster.apply(overlay)
    for name in SCHEDULED:
        settings, spec = job_settings(name), cluster.get("cronjob", f"egf-{name}")["spec"]
        assert spec["schedule"] == "{JOB_MINUTE} {JOB_HOURS} * * {JOB_WEEKDAYS}".format(**settings)
        assert (spec["timeZone"], spec["concurrencyPolicy"]) == (settings["JOB_TIMEZONE"], "Forbid")
        pod = cluster.start(f"egf-{name}", spec["jobTemplate"]["spec"].get("completions", 1))[1][0]
        environment = cluster.process_of(pod)[1]
        assert settings.items() <= environment.items()
        assert ("AWS_SECRET_ACCESS_KEY" in environment) == (overlay != "aws")
        assert pod["spec"]["containers"][0]["image"].endswith(f"{'-train' * (name == 'retrain')}:{__version__}")
    if overlay == "aws":
        (role,) = (
            value for key, value in cluster.get("sa", "egf-batch")["metadata"]["annotations"].items() if "role" in key
        )
        assert role in (ROOT / "k8s/overlays/aws/bucket-policy.json").read_text()


def test_the_namespace_refuses_a_pod_that_is_not_restricted(cluster):
    with pytest.raises(RuntimeError, match='violates PodSecurity "restricted'):
        cluster.kubectl("run", "root", "--image=none", '--overrides={"spec": {"serviceAccountName": "egf-batch"}}')


def test_exit_75_is_tried_again_and_exit_2_is_not(cluster):
    cluster.apply("s3")
    job, (pod,) = cluster.start("egf-evening")
    cluster.end(pod, 75)
    cluster.end(*cluster.pods(job, 1), 2)
    condition, status = cluster.outcome(job)
    assert (condition["type"], condition["reason"], status["failed"]) == ("Failed", "PodFailurePolicy", 2)


def test_the_controller_makes_up_for_a_start_that_it_has_missed(cluster):
    cluster.apply("s3")
    # Due every minute, and last run long ago: so the test need not wait for the clock.
    cluster.kubectl("patch", "cronjob", "egf-evening", "-p", '{"spec": {"schedule": "* * * * *"}}')
    last = '{"status": {"lastScheduleTime": "2020-01-01T00:00:00Z"}}'
    cluster.kubectl("patch", "cronjob", "egf-evening", "--subresource=status", "--type=merge", "-p", last)
    (job,) = eventually(lambda: cluster.get("jobs")["items"])
    (pod,) = cluster.pods(job["metadata"]["name"], 1)
    assert cluster.process_of(pod)[0] == ["egf-batch", "forecast", "--scheduled"]


def test_pods_share_out_the_zones_and_one_that_fails_leaves_the_others(cluster, folder):
    cluster.apply("many-zones")
    job, pods = cluster.start("egf-evening", 3)
    taken = []
    for pod in pods:
        command, environment = cluster.process_of(pod)
        shown = egf("status", "--json", "--zone", environment["EGF_ZONE"], command[-1]).stdout
        taken += [state["zone"] for state in json.loads(shown)]
    assert sorted(taken) == sorted(environment["EGF_ZONE"].split(","))

    for pod, exit_code in zip(pods, (2, 75, 0), strict=True):
        cluster.end(pod, exit_code)
    cluster.end(*cluster.pods(job, 1), 0)
    status = cluster.outcome(job)[1]
    assert (status["failedIndexes"], status["completedIndexes"]) == ("0", "1,2")


@pytest.mark.parametrize(
    ("name", "count", "calls"),
    [
        ("backfill", 2, ["fetch --from 2020-01-01 --to 2020-12-31"]),
        ("backtest", 3, ["backtest --from 2024-01-01 --to 2024-12-31 --refit-every 366 --json"]),
    ],
)
def test_long_work_gives_each_pod_its_year(cluster, tmp_path, name, count, calls):
    cluster.apply("s3")
    assert cluster.get("cronjob", f"egf-{name}")["spec"]["suspend"]
    command, environment = cluster.process_of(cluster.start(f"egf-{name}", count)[1][-1])
    recorded = recording_command(tmp_path)
    subprocess.run(command, env=environment | {"PATH": f"{tmp_path}:{os.defpath}"}, check=True)
    assert [call["arguments"] for call in recorded()] == calls
