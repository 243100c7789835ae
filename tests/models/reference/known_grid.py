"""A small grid whose signals are known, and each family trained on it once."""

from datetime import date, time
from functools import cache, partial

import numpy as np
import polars as pl

from egf_batch.features.inputs import Inputs
from egf_batch.grid.calendar import DayType, day_type
from egf_batch.grid.days import DAY, at_local, day_start, days_from
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.zones import find_zone
from egf_batch.history.view import Timeline
from egf_batch.models.base import finite_forecast
from egf_batch.models.catalogue import FAMILIES
from egf_batch.models.trainers import trainer_of
from egf_batch.registry.choice import open_predictor
from egf_batch.sources.simulated import simulate
from egf_batch.training.job import plan_job

ZONE = find_zone("SIMULATED")
FIRST, UNTIL, LAST = date(2023, 6, 1), date(2023, 10, 1), date(2023, 11, 10)
ISSUE_DAYS = days_from(UNTIL + DAY * 4, 14)
EVENING = time(18, 30)
NAMES = [name for name, family in FAMILIES.items() if (family.trainer or "").startswith("reference.")]
NOISE_MW = 500


@cache
def signals():
    """A wide table without noise."""
    table = simulate(ZONE, FIRST, LAST)
    local = table["time"].dt.convert_time_zone(ZONE.timezone)
    hour = local.dt.hour().to_numpy()
    elapsed = hour + 24 * (local.dt.date() - FIRST).dt.total_days().to_numpy()
    day_off = np.array([day_type(day, ZONE) != DayType.WEEKDAY for day in local.dt.date()])
    surprises = np.random.default_rng(0).normal(0, 2_000, elapsed.max() + 25)
    return table.select("time", "price", "tso_load", "tso_wind_onshore").with_columns(
        load=50_000 + 8_000 * np.sin(2 * np.pi * hour / 24) - 15_000 * day_off * np.sin(np.pi * hour / 24) ** 2,
        lignite=10_000 + 2_000 * np.sin(2 * np.pi * hour / 24) + 3_000 * np.sin(2 * np.pi * elapsed / 168),
        # No regression on the drivers and a few waves has this evening peak.
        gas=2_000 + 60 * pl.col("price") + pl.Series(6_000 * np.isin(hour, (18, 19))),
        biomass=5_000 + 2_000 * np.cos(4 * np.pi * hour / 24),
        # Only the one series tells the other's future: it is a day ahead of it.
        hydro=10_000 + surprises[elapsed + 24],
        hard_coal=10_000 + surprises[elapsed],
    )


@cache
def measured():
    table, random = signals(), np.random.default_rng(1)
    noisy = ("load", "lignite", "gas", "biomass")
    return table.with_columns(
        pl.col(name) + np.repeat(random.normal(0, NOISE_MW, len(table) // 4), 4) for name in noisy
    )


def job_on(table, effort):
    return plan_job(table, ZONE, UNTIL, seed=0, search=False, effort=effort)


@cache
def files_of(name):
    return trainer_of(name).train(job_on(measured(), effort=0.6))


@cache
def predictor_of(name):
    return partial(finite_forecast, open_predictor(name, files_of(name)))


def timeline_of(table):
    return Timeline(table, ZONE, UNTIL, LAST)


def inputs_on(table, day, clock=EVENING, leads=1):
    return Inputs(timeline_of(table).as_of(at_local(day, clock, ZONE)), leads)


def distance_mw(predict, series, hours=slice(24)):
    """The mean distance of day-ahead forecasts from the signal itself, in hourly means."""
    timeline, distances = timeline_of(measured()), []
    for day in ISSUE_DAYS:
        levels = predict(Inputs(timeline.on(day, EVENING), 1))[SERIES.index(series), 0]
        signal = signals().filter(pl.col("time") >= day_start(day + DAY, ZONE))[series][:96].to_numpy()
        distances.append((levels[:, levels.shape[1] // 2] - signal).reshape(24, 4).mean(axis=1)[hours])
    return np.abs(distances).mean()
