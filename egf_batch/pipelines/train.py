"""`train`: fit, export and store a model version."""

import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from importlib import import_module
from types import ModuleType

from egf_batch.grid.days import DAY, day_start, local_day
from egf_batch.grid.errors import InputError
from egf_batch.history.archive import read_history, read_index
from egf_batch.history.view import period_needed
from egf_batch.models.base import Files
from egf_batch.models.catalogue import DEFAULT_MODELS, FAMILIES, check_names, trained_among
from egf_batch.models.versions import Registry, Version, change_registry, write_files
from egf_batch.pipelines.issuing import FILL_HISTORY
from egf_batch.pipelines.refresh import refresh
from egf_batch.publishing.manifest import stamp
from egf_batch.settings import Settings
from egf_batch.store.documents import unique_id
from egf_batch.training.job import MAX_DAYS, Job, plan_job

log = logging.getLogger(__name__)

FETCHED_DAYS = 5 * 365 + 1


@dataclass(frozen=True)
class Trained:
    version: Version
    seconds: dict[str, float]  # by model
    in_service: bool
    token_rejected: bool


def train(
    settings: Settings,
    until: date | None = None,
    models: Iterable[str] | None = None,
    *,
    offline: bool = False,
    search: bool = False,
    seed: int = 0,
    effort: float = 1.0,
) -> Trained:
    """Fit on the days before `until` (default: all). With `until` or `models`, the version is an experiment."""
    store, zone = settings.store, settings.zone
    names = trained_among(DEFAULT_MODELS if models is None else check_names(models))
    if not names:
        trainable = ", ".join(name for name, family in FAMILIES.items() if family.trainer)
        raise InputError(f"None of those models needs training. Choose from: {trainable}.")
    trainers = {name: trainer_of(name) for name in names}
    end = min(until or date.max, settings.today())
    token_rejected = False
    if not offline:
        update = refresh(settings, end - DAY * FETCHED_DAYS, end)
        token_rejected = update.token_rejected

    job = prepare_job(settings, end, seed=seed, search=search, effort=effort)
    files: dict[str, Files] = {}
    seconds = {}
    for name, trainer in trainers.items():
        log.info("Training %s on %s to %s", name, job.first, job.unseen_from - DAY)
        started = time.perf_counter()
        files[name] = trainer.train(job)
        seconds[name] = round(time.perf_counter() - started, 1)

    now = settings.now()
    version = Version(unique_id(now), job.until, job.unseen_from, stamp(now), names, bool(until or models))
    write_files(store, zone, version, files, {"seed": seed, "training_seconds": seconds})
    serving = False

    def enter(registry: Registry) -> Registry:
        nonlocal serving
        others = tuple(known for known in registry.versions if known.id != version.id)
        serving = not version.experiment or not others
        service = tuple(id_ for id_ in registry.service if id_ != version.id) + ((version.id,) if serving else ())
        return replace(registry, versions=(*others, version), service=service)

    change_registry(store, zone, enter)
    return Trained(version, seconds, serving, token_rejected)


def trainer_of(model: str) -> ModuleType:
    try:
        return import_module(f"egf_batch.training.{FAMILIES[model].trainer}")
    except ModuleNotFoundError as error:
        raise InputError(
            f"Training {model} needs {error.name}, which is not installed. Install the `train` extra: "
            "`pip install '.[train]'` in the project's folder, or use `make train`."
        ) from error


def prepare_job(settings: Settings, until: date, *, seed: int = 0, search: bool = False, effort: float = 1.0) -> Job:
    """Read the years before `until`, and nothing from that day on."""
    store, zone = settings.store, settings.zone
    spans = read_index(store, zone).spans
    if not spans:
        raise InputError(f"{store.address()} has no history of {zone.name}. {FILL_HISTORY} first.")
    newest = min(until, local_day(max(last for _, last in spans.values()), zone))
    start, _ = period_needed(zone, newest - DAY * (MAX_DAYS + 3), newest)
    table, _ = read_history(store, zone, start, day_start(until, zone))
    return plan_job(table, zone, until, seed=seed, search=search, effort=effort)
