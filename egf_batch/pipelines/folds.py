"""The models that a backtest runs: stored versions that never saw its days, or ones trained afresh as it goes."""

import logging
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from itertools import groupby

from egf_batch.evaluation.conditions import Conditions
from egf_batch.grid.days import DAY, stamp
from egf_batch.grid.errors import InputError, UnknownNameError
from egf_batch.models.base import Model
from egf_batch.models.catalogue import trained_among
from egf_batch.models.trainers import trainer_of
from egf_batch.pipelines.issuing import Request
from egf_batch.registry.choice import load_models, newest_able, open_predictor
from egf_batch.registry.versions import Version, read_notes, read_registry, versions_by_id
from egf_batch.settings import Settings

log = logging.getLogger(__name__)

MAX_REFITS = 120


@dataclass(frozen=True)
class Fold:
    """Days that are forecast by the same models."""

    days: list[date]
    models: Mapping[str, Model]
    versions: dict[str, Version]  # by model
    training_s: Mapping[str, float]  # by model, where known


def folds(
    settings: Settings, first: date, last: date, request: Request, version_id: str | None, conditions: Conditions
) -> Iterator[Fold]:
    days, interval = conditions.days(first, last), conditions.refit_every
    if interval is None:
        yield _stored(settings, request, first, days, version_id)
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
        yield _refitted(settings, request, until, part, conditions.effort)


def _stored(settings: Settings, request: Request, first: date, days: list[date], version_id: str | None) -> Fold:
    store, zone = settings.store, settings.zone
    versions = _choose_versions(settings, request, first, version_id)
    models = load_models(store, zone, request.models, versions, first - DAY, request.pslp_profiles)
    noted = {name: read_notes(store, zone, version).get("training_seconds", {}) for name, version in versions.items()}
    return Fold(days, models, versions, {name: seconds[name] for name, seconds in noted.items() if name in seconds})


def _refitted(settings: Settings, request: Request, until: date, days: list[date], effort: float) -> Fold:
    """As `train --until` would train them, but stored nowhere."""
    from egf_batch.pipelines.train import prepare_job

    trainers = {name: trainer_of(name) for name in trained_among(request.models)}
    job = prepare_job(settings, until, effort=effort)
    version = Version(
        f"refit-{until}", job.until, job.unseen_from, stamp(settings.now()), tuple(trainers), True, job.perfect_weather
    )
    models = load_models(settings.store, settings.zone, request.models, {}, until, request.pslp_profiles)
    seconds = {}
    for name, trainer in trainers.items():
        started = time.perf_counter()
        models[name] = Model(open_predictor(name, trainer.train(job)), version.id, job.unseen_from)
        seconds[name] = time.perf_counter() - started
    return Fold(days, models, dict.fromkeys(trainers, version), seconds)


def _choose_versions(settings: Settings, request: Request, first: date, version_id: str | None) -> dict[str, Version]:
    zone, issue_day = settings.zone, first - DAY
    registry = read_registry(settings.store, zone)
    known = versions_by_id(registry, zone)
    if version_id and version_id not in known:
        raise UnknownNameError("model version", version_id, known)
    versions = {}
    for name in trained_among(request.models):
        named = known[version_id] if version_id and name in known[version_id].models else None
        version = named or newest_able(registry, zone, name, issue_day)
        member = name in trained_among(["ensemble"])
        mend = f"Run `egf-batch train --until {issue_day}{'' if member else f' --models {name}'}`"
        if version and version.until <= issue_day:
            versions[name] = version
        elif not version and (able := [v.id for v in known.values() if name in v.models and v.until <= issue_day]):
            raise InputError(
                f"The versions of {name} that could be scored from {first} on were rolled back or held back. "
                f"{mend} first, or name one: --model-version {able[-1]}."
            )
        elif any(name in other.models for other in known.values()):
            raise InputError(
                f"{f'Version {version.id}' if version else 'Every version'} of {name} has seen days from {issue_day} "
                f"on, so it cannot be scored from {first} on. {mend} first, or choose a later --from."
            )
        elif "ensemble" in request.models and member:
            log.warning("%s is not trained, so it is left out. %s for it.", name, mend)
        else:
            raise InputError(f"{zone.name} has no trained {name}. {mend} first.")
    return versions
