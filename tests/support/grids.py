"""Simulated grids, views of them, and one briefly trained store that many tests share."""

import os
import shutil
import tempfile
from datetime import UTC, date, datetime, time
from functools import cache
from pathlib import Path

import polars as pl
from filelock import FileLock

from egf_batch.features.inputs import Inputs
from egf_batch.grid.days import DAY, day_start
from egf_batch.grid.tables import Readings
from egf_batch.grid.zones import find_zone
from egf_batch.history.archive import write_history
from egf_batch.history.view import Timeline
from egf_batch.pipelines.train import train
from egf_batch.publishing.published import published_run
from egf_batch.settings import Settings
from egf_batch.sources.simulated import simulate
from egf_batch.store import open_store

ZONE = find_zone("SIMULATED")
FIRST, UNTIL, LAST = date(2024, 1, 1), date(2024, 3, 20), date(2024, 6, 30)
EVENING, MORNING = time(18, 30), time(11)
LATER = datetime(2025, 1, 1, tzinfo=UTC)


@cache
def grid():
    return simulate(ZONE, FIRST, LAST)


def settings_of(address, now=LATER, zone=ZONE, **more):
    return Settings(open_store(str(address)), zone, now=lambda: now, **more)


def filled(address, table=None, **more):
    settings = settings_of(address, **more)
    publisher = "simulated" if settings.zone.simulated else "entsoe"
    write_history(settings.store, settings.zone, Readings(grid() if table is None else table, publisher))
    return settings


def train_briefly(settings):
    return train(settings, UNTIL, offline=True, effort=0.15)


def trained_folder():
    """Trained once in a run of the tests, by whichever process asks first."""
    folder = Path(os.environ["EGF_TEST_SCRATCH"]) / "trained"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            train_briefly(filled(begun := tempfile.mkdtemp(dir=folder.parent)))
            Path(begun).rename(folder)
    return folder


def trained(folder, table=None, **more):
    """A store of its own with the shared version, and with `table` as its history."""
    shutil.copytree(trained_folder() / "models", Path(folder) / "models")
    return filled(folder, table, **more)


def inputs_on(table, day, clock=EVENING, leads=1, zone=ZONE):
    """What a model gets for delivery from `day` on."""
    return Inputs(Timeline(table, zone, day - DAY, day - DAY).on(day - DAY, clock), leads)


def local(zone=ZONE):
    return pl.col("time").dt.convert_time_zone(zone.timezone)


def without(table, names, since):
    """The table with holes in these columns from a moment, or the start of a day, on."""
    moment = since if isinstance(since, datetime) else day_start(since, ZONE)
    return table.with_columns(pl.when(pl.col("time") < moment).then(name).alias(name) for name in names)


def run_published(settings, day=None, issue_time=None):
    return published_run(settings.store, settings.zone, settings.now(), day, issue_time)
