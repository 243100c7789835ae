"""The state of a store."""

import datetime as dt
from collections.abc import Iterable
from typing import overload

from egf_batch.api.arguments import (
    Address,
    Clock,
    ZoneList,
    as_clock,
    as_names,
)
from egf_batch.api.wording import public
from egf_batch.api.zones import by_zone, zones_for
from egf_batch.grid.errors import InputError, TemporaryError
from egf_batch.pipelines import status as pipeline
from egf_batch.publishing.status import PASSING, Status
from egf_batch.runner.workers import Done
from egf_batch.runner.zones import Results, Zones
from egf_batch.settings import Config, Settings


@overload
def status(
    *,
    check: bool = False,
    editions: Clock | Iterable[Clock] | None = None,
    shard: None = None,
    metrics_dir: Address | None = None,
    pushgateway: str | None = None,
    store: Address | None = None,
    zone: str | None = None,
    settings: Config | None = None,
) -> Status: ...
@overload
def status(
    *,
    check: bool = False,
    editions: Clock | Iterable[Clock] | None = None,
    shard: tuple[int, int] | None = None,
    metrics_dir: Address | None = None,
    pushgateway: str | None = None,
    store: Address | None = None,
    zone: ZoneList,
    settings: Config | None = None,
) -> dict[str, Status]: ...
@public
def status(
    *,
    check: bool = False,
    editions: Clock | Iterable[Clock] | None = None,
    shard: tuple[int, int] | None = None,
    metrics_dir: Address | None = None,
    pushgateway: str | None = None,
    store: Address | None = None,
    zone: str | ZoneList | None = None,
    settings: Config | None = None,
) -> Status | dict[str, Status]:
    """The data, the models in service, the last run, the track record and the `problems`, as plain JSON values.

    `editions` should run daily. With `check`, any problem raises.
    """
    zones = zones_for(store, zone, settings, shard, metrics_dir, pushgateway)
    return by_zone(zones, status_of(zones, check, editions))


def status_of(zones: Zones, check: bool, editions: Clock | Iterable[Clock] | None) -> Results[Status]:
    given = (
        as_names(editions) if isinstance(editions, str) else [editions] if isinstance(editions, dt.time) else editions
    )
    clocks = None if given is None else [as_clock(each.strip() if isinstance(each, str) else each) for each in given]

    def work(settings: Settings) -> Done[Status]:
        state = pipeline.status(settings, clocks)
        problems = state["problems"]
        passing = any(problem["kind"] in PASSING for problem in problems)
        fault = (TemporaryError if passing else InputError)(" ".join(problem["message"] for problem in problems))
        return Done(state, {"egf_problems": len(problems)}, fault if check and problems else None)

    return zones.run("status", work)
