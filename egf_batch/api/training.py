"""Training."""

import datetime as dt
from typing import overload

from egf_batch.api.arguments import (
    Address,
    Day,
    Names,
    ZoneList,
    as_names,
    day_or_none,
)
from egf_batch.api.wording import public
from egf_batch.api.zones import by_zone, zones_for
from egf_batch.grid.errors import InputError
from egf_batch.history.archive import read_index
from egf_batch.pipelines import demo as demonstrating
from egf_batch.pipelines import train as pipeline
from egf_batch.pipelines.train import Trained
from egf_batch.publishing.runs import Run
from egf_batch.runner import logs
from egf_batch.runner.workers import Done
from egf_batch.runner.zones import Results, Zones
from egf_batch.settings import Config, Settings, load_settings
from egf_batch.sources.catalogue import token_rejection


@overload
def train(
    until: Day | None = None,
    *,
    models: Names | None = None,
    offline: bool = False,
    search: bool = False,
    seed: int = 0,
    effort: float = 1.0,
    shard: None = None,
    metrics_dir: Address | None = None,
    pushgateway: str | None = None,
    store: Address | None = None,
    zone: str | None = None,
    settings: Config | None = None,
) -> Trained: ...
@overload
def train(
    until: Day | None = None,
    *,
    models: Names | None = None,
    offline: bool = False,
    search: bool = False,
    seed: int = 0,
    effort: float = 1.0,
    shard: tuple[int, int] | None = None,
    metrics_dir: Address | None = None,
    pushgateway: str | None = None,
    store: Address | None = None,
    zone: ZoneList,
    settings: Config | None = None,
) -> dict[str, Trained]: ...
@public
def train(
    until: Day | None = None,
    *,
    models: Names | None = None,
    offline: bool = False,
    search: bool = False,
    seed: int = 0,
    effort: float = 1.0,
    shard: tuple[int, int] | None = None,
    metrics_dir: Address | None = None,
    pushgateway: str | None = None,
    store: Address | None = None,
    zone: str | ZoneList | None = None,
    settings: Config | None = None,
) -> Trained | dict[str, Trained]:
    """Fit on the days before `until` (default: all), export, and store a version. Needs the `train` extra."""
    zones = zones_for(store, zone, settings, shard, metrics_dir, pushgateway)
    return by_zone(zones, train_in(zones, until, models, offline=offline, search=search, seed=seed, effort=effort))


def train_in(
    zones: Zones, until: Day | None, models: Names | None, *, offline: bool, search: bool, seed: int, effort: float
) -> Results[Trained]:
    if not 0.01 <= effort <= 10 or seed < 0:
        raise InputError(
            f"--effort is {effort} and --seed is {seed}. Give an effort of 0.01 to 10 and a seed of 0 or more."
        )
    names = None if models is None else as_names(models)

    def work(settings: Settings) -> Done[Trained]:
        end = day_or_none(until, settings.today())
        trained = pipeline.train(settings, end, names, offline=offline, search=search, seed=seed, effort=effort)
        version, fault = trained.version, None
        logs.event(trained.verdict, version=version.id, in_service=trained.in_service)
        gauges = {
            "egf_model_trained_timestamp_seconds": dt.datetime.fromisoformat(version.created_at).timestamp(),
            "egf_model_accepted": trained.in_service,
        }
        if trained.token_rejected:
            rejection = token_rejection(read_index(settings.store, settings.zone).publisher)
            fault = InputError(f"Version {version.id} was trained, but {rejection}")
        return Done(trained, {} if version.experiment else gauges, fault)

    return zones.run("train", work)


@public
def demo(*, store: Address = "egf-demo", settings: Config | None = None) -> Run:
    """Simulate a grid, train briefly and forecast a week in the zone SIMULATED. Needs the `train` extra."""
    return demonstrating.demo(load_settings(store, "SIMULATED", settings)).run
