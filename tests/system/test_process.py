"""A program that calls egf_batch finds its process as it left it."""

import os
import subprocess
import sys
import threading
from datetime import date
from pathlib import Path

import numpy  # noqa: F401  # loads the BLAS that is limited
from threadpoolctl import threadpool_info, threadpool_limits

from egf_batch.cpus import one_blas_thread
from egf_batch.grid.zones import find_zone
from egf_batch.runner.metrics import Monitoring
from egf_batch.runner.workers import Done
from egf_batch.runner.zones import load_zones
from egf_batch.sources.simulated import simulate
from testbed.services import Entsoe

PROGRAM = """
import gc, logging, os, signal, sys, warnings
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import entsoe, holidays, onnxruntime, polars, requests, threadpoolctl  # what these do as they load is their own matter
del os.environ["ORT_DISABLE_TELEMETRY"]

def state():
    loggers = [logging.root, *(each for each in logging.root.manager.loggerDict.values() if hasattr(each, "level"))]
    return {
        "environment": dict(os.environ),
        "collector": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "logs": {e.name: (e.level, [*e.filters], [*e.handlers]) for e in loggers if e.level or e.filters or e.handlers},
        "warnings": ([*warnings.filters], warnings.showwarning),
        "hooks": (sys.excepthook, signal.getsignal(signal.SIGTERM)),
        "blas": [pool["num_threads"] for pool in threadpoolctl.threadpool_info()],
    }

threadpoolctl.threadpool_limits(2, "blas")
before, gc.disable = state(), None
import egf_batch as egf
run = egf.forecast_run("2024-06-15", store=sys.argv[1])
assert "lstm" in run.manifest["models"], run.manifest["degraded"]
egf.status(zone=["DE-LU", "NL"], store=sys.argv[1])
print([name for name, value in state().items() if value != before[name]])
"""


def test_fetching_and_forecasting_change_nothing_about_the_process(tmp_path):
    with Entsoe(simulate(find_zone("DE-LU"), date(2024, 5, 20), date(2024, 6, 16))) as server:
        ran = subprocess.run(
            [sys.executable, "-c", PROGRAM, tmp_path],
            env=os.environ | server.environ,
            capture_output=True,
            text=True,
            cwd=Path(__file__).parents[2],
        )
    assert ran.stdout == "[]\n", ran.stderr


def test_zones_that_end_in_another_order_than_they_began_leave_no_blas_limit(tmp_path):
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def work(settings):
        first = settings.zone.name == "NL"
        assert first or first_in.wait(10)
        with one_blas_thread():
            (first_in if first else second_in).set()
            assert (second_in if first else first_out).wait(10)
            during = counts()
        first_out.set()
        return Done(during)

    with threadpool_limits(2, "blas"):
        before = counts()
        results = load_zones(tmp_path, ["NL", "FI"], None, None, Monitoring()).run("test", work, at_once=2)
        assert ([during for _, during in results.values], counts()) == ([{1}, {1}], before)
