"""The models that a backtest runs: stored versions that never saw its days, or ones trained afresh as it goes."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from itertools import groupby

from egf_batch.evaluation.conditions import Conditions
from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY, stamp
from egf_batch.grid.errors import InputError
from egf_batch.grid.zones import Zone
from egf_batch.models.base import Model
from egf_batch.models.catalogue import trained_among
from egf_batch.models.trainers import trainer_of
from egf_batch.registry.choice import choose_versions, load_models, open_predictor
from egf_batch.registry.jobs import prepare_job
from egf_batch.registry.versions import Version, read_notes, read_registry
from egf_batch.store import Store

log = logging.getLogger(__name__)

MAX_REFITS = 120


@dataclass(frozen=True)
class Fold:
    """Days that are forecast by the same models."""

    days: list[date]
    models: Mapping[str, Model]
    versions: dict[str, Version]  # by model
    training_s: Mapping[str, float]  # by model, where known
    load: Callable[[], Mapping[str, Model]] | None = None  # the same models in another process, if they are stored


def folds(
    store: Store,
    zone: Zone,
    now: datetime,
    first: date,
    last: date,
    request: Request,
    version_id: str | None,
    conditions: Conditions,
) -> Iterator[Fold]:
    days, interval = conditions.days(first, last), conditions.refit_every
    if interval is None:
        yield _stored(store, zone, request, first, days, version_id)
        return
    if version_id:
        raise InputError("--refit-every trains its own models, so it cannot go with --model-version. Leave one out.")
    if not trained_among(request.models):
        raise InputError("None of those models needs training. Leave --refit-every out.")
    blocks = [(block, list(part)) for block, part in groupby(days, lambda day: (day - first).days // interval)]
    if len(blocks) > MAX_REFITS:
        raise InputError(
            f"--refit-every {interval} means {len(blocks)} trainings, and a backtest does at most {MAX_REFITS}. "
            "Choose a longer interval or a shorter period."
        )
    for number, (block, part) in enumerate(blocks, 1):
        until = first + DAY * (block * interval - 1)
        log.info("Training %d of %d, on the days before %s", number, len(blocks), until)
        yield _refitted(store, zone, now, request, until, part, conditions.effort)


def _stored(store: Store, zone: Zone, request: Request, first: date, days: list[date], version_id: str | None) -> Fold:
    versions = choose_versions(
        read_registry(store, zone), zone, request.models, first - DAY, scored=True, version_id=version_id
    )
    load = partial(load_models, store, zone, request.models, versions, first - DAY, request.pslp_profiles)
    models = load()
    noted = {name: read_notes(store, zone, version).get("training_seconds", {}) for name, version in versions.items()}
    training_s = {name: seconds[name] for name, seconds in noted.items() if name in seconds}
    return Fold(days, models, versions, training_s, load)


def _refitted(
    store: Store, zone: Zone, now: datetime, request: Request, until: date, days: list[date], effort: float
) -> Fold:
    """As `train --until` would train them, but stored nowhere."""
    trainers = {name: trainer_of(name) for name in trained_among(request.models)}
    job = prepare_job(store, zone, until, effort=effort)
    version = Version(
        f"refit-{until}", job.until, job.unseen_from, stamp(now), tuple(trainers), True, job.perfect_weather
    )
    models = load_models(store, zone, request.models, {}, until, request.pslp_profiles)
    seconds = {}
    for name, trainer in trainers.items():
        started = time.perf_counter()
        models[name] = Model(open_predictor(name, trainer.train(job)), version.id, job.unseen_from)
        seconds[name] = time.perf_counter() - started
    return Fold(days, models, dict.fromkeys(trainers, version), seconds)
