"""The three things that write to a store, in numbered steps, each with what a reader sees of it."""

import os
import signal
import threading
import time

import polars as pl

from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY
from egf_batch.history.archive import read_history
from egf_batch.pipelines.forecast import forecast
from egf_batch.pipelines.import_files import import_files
from egf_batch.publishing.forecast_log import read_forecast_log
from egf_batch.publishing.runs import read_pointer
from egf_batch.registry.choice import open_version, succession
from egf_batch.registry.versions import read_notes, read_registry
from egf_batch.store import open_store
from egf_batch.store.documents import to_parquet
from testbed.watched import Watched
from tests.support.operation import TODAY, ZONE, add_version, at, grid, published, revised


def run_forecast(store, step, scratch):
    # A later minute each time, so that every step has to replace the slot, the pointers and the track record's day.
    settings = at(store, clock=f"{19 + step // 60}:{step % 60:02}")
    forecast(settings, None, Request(models=("ensemble",)), offline=True, run_id=f"{step}-{os.urandom(4).hex()}")


def see_forecast(store):
    assert len(published(store)) == 3
    assert not read_forecast_log(store, ZONE, "1830").is_empty()
    return int(read_pointer(store, ZONE)["run_id"].partition("-")[0])


def import_table(store, table, path):
    path.write_bytes(to_parquet(table.with_columns(simulated=True)))
    import_files(at(store), [path])


def run_import(store, step, scratch):
    import_table(store, revised(step), scratch / "revised.parquet")


def see_import(store):
    (step,) = (read_history(store, ZONE)[0]["load"] - grid()["load"]).round().unique()
    return step


def run_train(store, step, scratch):
    files = {path.name: path.read_bytes() for path in (scratch / "lstm").iterdir()}
    add_version(at(store), {"lstm": files}, seed=step)


def see_train(store):
    registry = read_registry(store, ZONE)
    assert registry.service == tuple(version.id for version in registry.versions) == tuple(registry.decisions)
    serving = succession(registry, ZONE)[0]
    open_version(store, ZONE, serving, "lstm")
    return read_notes(store, ZONE, serving)["seed"]


WRITERS = {
    "forecast": (run_forecast, see_forecast),
    "import": (run_import, see_import),
    "train": (run_train, see_train),
}


def killed(name, environment, address, step, scratch, after_writes, delay_s):
    """In a process of its own: a writer that gets SIGKILL `delay_s` after it has begun that many writes."""
    os.environ.update(environment)

    def kill():
        time.sleep(delay_s)
        os.kill(os.getpid(), signal.SIGKILL)

    def count(key):
        if len(store.writes) >= after_writes:
            threading.Thread(target=kill).start()

    store = Watched(open_store(address), before=count)
    WRITERS[name][0](store, step, scratch)
    kill()


def racing(number, environment, address, scratch, start):
    """In a process of its own: import one more column of the same months, then publish one more day."""
    os.environ.update(environment)
    store = open_store(address)
    table = grid().select("time", grid().columns[number + 1], "load").with_columns(pl.exclude("time", "load") + 1)
    start.wait()
    import_table(store, table, scratch / f"{number}.parquet")
    forecast(at(store, TODAY + DAY * (number // 2)), None, Request(models=("ensemble",)), offline=True)
