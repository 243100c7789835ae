"""A store in daily operation: a clock that stands, versions to put into service, and what readers find."""

import hashlib
import io
import json
import sys
from contextlib import suppress
from dataclasses import replace
from datetime import date, time
from functools import cache
from pathlib import Path
from time import monotonic, sleep

import numpy as np
import polars as pl
import pytest

from egf_batch.grid.days import DAY, at_local
from egf_batch.grid.tables import Readings
from egf_batch.history.archive import write_history
from egf_batch.pipelines.train import store_version
from egf_batch.publishing.runs import read_run
from egf_batch.registry.versions import read_files, read_registry
from egf_batch.settings import Settings
from egf_batch.sources.simulated import simulate
from egf_batch.store import open_store
from egf_batch.store.documents import parquet_note, read_json
from egf_batch.training.job import plan_job
from tests.support.grids import ZONE, trained_folder

ROOT = Path(__file__).parents[2]
COMMAND = (sys.executable, "-c", "from egf_batch.cli.main import main; main()")
TODAY = date(2024, 6, 14)
BASELINES = ("persistence", "pslp", "tso", "ensemble")


@cache
def grid():
    return simulate(ZONE, TODAY - DAY * 75, TODAY + DAY * 40)


def revised(revision):
    """The same grid with every load raised by `revision` MW."""
    return grid().with_columns(pl.col("load") + revision)


def fill(store, table=None):
    write_history(store, ZONE, Readings(grid() if table is None else table, "simulated"))


def at(store, day=TODAY, clock="18:30"):
    """Settings whose clock stands at a local time."""
    moment = at_local(day, time.fromisoformat(clock), ZONE)
    return Settings(store, ZONE, now=lambda: moment)


@cache
def job(until=TODAY):
    return plan_job(grid(), ZONE, until, seed=0, search=False, effort=0.05)


@cache
def trained(model):
    """The files of the version that all tests share."""
    pytest.importorskip("torch")
    store = open_store(str(trained_folder()))
    return read_files(store, ZONE, read_registry(store, ZONE).versions[0], model)


def with_weights(change):
    """The trained network, with `change` applied to its matrices."""
    onnx = pytest.importorskip("onnx")
    files = dict(trained("lstm"))
    for name in [name for name in files if name.endswith(".onnx")]:
        model = onnx.load_from_string(files[name])
        for tensor in model.graph.initializer:
            values = onnx.numpy_helper.to_array(tensor)
            if values.dtype.kind == "f" and values.ndim > 1:
                tensor.CopyFrom(onnx.numpy_helper.from_array(change(values).astype(values.dtype), tensor.name))
        files[name] = model.SerializeToString()
    return files


def spoiled():
    random = np.random.default_rng(0)
    return with_weights(lambda values: values + random.normal(0, 1, values.shape))


def add_version(settings, files=None, until=TODAY, experiment=False, held_out_days=2, **changes):
    """Publish trained files as `train` does. Two held-out days are too few for a trial, which saves its time."""
    its_job = replace(job(until), unseen_from=until - DAY * held_out_days, **changes)
    return store_version(
        settings, its_job, files or {name: trained(name) for name in ("lstm", "sarima", "trees")}, experiment, {}
    )


def published(store):
    """What a reader finds by pointer and slot, each checked against the whole run that it names: run ids by key."""
    found = {}
    for key in (*store.list("latest/"), *store.list("forecasts/")):
        data = store.get(key).data
        if key.endswith(".html"):
            assert data in [store.get(name).data for name in store.list("runs/") if name.endswith(".html")]
            continue
        pointer = read_json(store, key) if key.endswith(".json") else parquet_note(data, "run", key)
        run = read_run(store, pointer["prefix"])
        for name, checksum in run.manifest["sha256"].items():
            assert hashlib.sha256(store.get(pointer["prefix"] + name).data).hexdigest() == checksum
        if key.endswith(".parquet"):
            assert pl.read_parquet(io.BytesIO(data)).equals(run.forecast)
        found[key] = pointer["run_id"]
    return found


def job_settings(name):
    lines = (line for file in ("common", name) for line in (ROOT / f"jobs/{file}.env").read_text().splitlines())
    return dict(line.split("=", 1) for line in lines if not line.startswith("#"))


def recording_command(folder, exit_codes=()):
    """Put an `egf-batch` that only takes notes into a folder. Returns a function that gives its calls so far."""
    calls, script = folder / "calls", folder / "egf-batch"
    calls.touch()
    script.write_text(f"""#!{sys.executable}
import json, os, sys
with open({str(calls)!r}, "r+") as calls:
    number = len(calls.readlines())
    print(json.dumps({{"arguments": " ".join(sys.argv[1:]), "environment": dict(os.environ)}}), file=calls)
sys.exit({[*exit_codes, 0]}[min(number, {len(exit_codes)})])
""")
    script.chmod(0o755)
    return lambda: [json.loads(line) for line in calls.read_text().splitlines()]


def eventually(condition, *passing_errors, seconds=90):
    """The first true value of `condition()`."""
    deadline = monotonic() + seconds
    while monotonic() < deadline:
        with suppress(*passing_errors):
            if value := condition():
                return value
        sleep(0.1)
    raise TimeoutError
