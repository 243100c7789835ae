"""Whatever stops a writer, a reader finds the old state or the new one whole, and the next run needs no help."""

import itertools
import json
import multiprocessing
import os
import random
import signal
import subprocess
import threading
from contextlib import suppress

import pytest

from egf_batch.grid.errors import TemporaryError
from egf_batch.history.archive import read_history
from egf_batch.publishing.forecast_log import read_forecast_log
from egf_batch.publishing.runs import read_pointer
from testbed.proxy import faulty
from testbed.watched import Watched
from tests.support import writers
from tests.support.operation import COMMAND, ZONE, fill, grid, published, trained
from tests.support.writers import WRITERS

KILLS = int(os.environ.get("EGF_TEST_KILLS", "17"))  # for each of three writers on each of two stores

# Children are forked from a process that has imported everything, which saves each of them a second.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["tests.support.writers", "onnxruntime", "holidays.countries", "filelock"])


def prepared(name, store, scratch):
    """The writer and its reader after two steps, and how many writes a step takes."""
    fill(store)
    if name == "train":
        (scratch / "lstm").mkdir()
        for file, data in trained("lstm").items():
            (scratch / "lstm" / file).write_bytes(data)
    write, see = WRITERS[name]
    write(store, 0, scratch)
    watched = Watched(store)
    write(watched, 1, scratch)
    return write, see, len(watched.writes)


@pytest.mark.parametrize("name", WRITERS)
def test_sigkill_at_random_points(name, store, store_address, tmp_path):
    write, see, writes = prepared(name, store, tmp_path)
    chance, state, went_through = random.Random(0), 1, set()
    for step in range(2, KILLS + 2):
        point = (1 + step % writes, chance.choice([0.001, 0.01, 0.03]) * chance.random())
        child = processes.Process(
            target=writers.killed, args=(name, dict(os.environ), store_address, step, tmp_path, *point)
        )
        child.start()
        child.join()
        assert child.exitcode == -signal.SIGKILL  # so it also got past whatever the last one left
        seen = see(store)
        assert seen in (state, step)
        went_through.add(seen == step)
        state = seen
    assert False in went_through
    write(store, KILLS + 2, tmp_path)
    assert see(store) == KILLS + 2


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_failure_at_each_single_write(name, moment, folder, tmp_path):
    write, see, writes = prepared(name, folder, tmp_path)
    state, went_through = 1, set()
    for step, failing in enumerate(range(writes), 2):
        numbers = itertools.count()

        def fail(key, numbers=numbers, failing=failing):
            if next(numbers) == failing:
                raise TemporaryError("injected")

        with suppress(TemporaryError):
            write(Watched(folder, **{moment: fail}), step, tmp_path)
        assert next(numbers) > failing
        seen = see(folder)
        assert seen in (state, step)
        went_through.add(seen == step)
        state = seen
    assert False in went_through
    write(folder, writes + 2, tmp_path)
    assert see(folder) == writes + 2


def test_eight_imports_and_runs_at_once_lose_nothing(store, store_address, tmp_path):
    fill(store)
    shared = (dict(os.environ), store_address, tmp_path, processes.Barrier(8, timeout=120))
    children = [processes.Process(target=writers.racing, args=(number, *shared)) for number in range(1, 9)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0] * 8

    history = read_history(store, ZONE)[0]
    assert all((history[name] == grid()[name] + 1).all() for name in grid().columns[2:10])
    assert len([key for key in store.list("runs/") if key.endswith("manifest.json")]) == 8
    assert len(published(store)) == 5 + 2
    assert read_pointer(store, ZONE)["date"] == "2024-06-19"
    assert read_forecast_log(store, ZONE, "1830")["date"].n_unique() == 5


@pytest.mark.parametrize("store_address", ["s3"], indirect=True)
@pytest.mark.parametrize("zones", ["SIMULATED", "SIMULATED,FR"])
def test_sigterm_ends_a_run_that_hangs_on_the_store(store, store_address, minio, zones):
    fill(store)
    hanging = threading.Event()

    def hang(method, path):
        if method == "PUT":
            hanging.set()
            return "silent"
        return None

    with faulty(minio, hang) as proxy:
        command = [*COMMAND, "forecast", "--offline", "--date", "2024-06-15", "--store", store_address, "--zone", zones]
        with subprocess.Popen(command, env=os.environ | {"AWS_ENDPOINT_URL": proxy}, stderr=subprocess.PIPE) as job:
            assert hanging.wait(60)
            job.terminate()
            log = job.communicate(timeout=10)[1]
    assert (job.returncode, json.loads(log.splitlines()[-1])["exit_code"]) == (143, 143)
    assert published(store) == {}
