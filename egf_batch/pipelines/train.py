"""`train`: fit, export and store a model version."""

import logging
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime

from egf_batch.cpus import one_blas_thread
from egf_batch.grid.days import DAY, day_start, local_day, stamp
from egf_batch.grid.editions import EVENING
from egf_batch.grid.errors import InputError
from egf_batch.grid.zones import Zone
from egf_batch.history.archive import read_history, read_index
from egf_batch.history.view import period_needed
from egf_batch.models.base import Files
from egf_batch.models.catalogue import DEFAULT_MODELS, FAMILIES, check_names, trained_among
from egf_batch.models.trainers import trainer_of
from egf_batch.pipelines.fetch import Update, refetch_lost
from egf_batch.pipelines.issuing import FILL_HISTORY
from egf_batch.pipelines.refresh import blaming_the_source, refresh
from egf_batch.pipelines.service import check_version, put_in_service
from egf_batch.pipelines.trial import judge
from egf_batch.registry.versions import Registry, Version, change_registry, read_registry, write_files
from egf_batch.settings import Settings
from egf_batch.store.documents import Document, unique_id
from egf_batch.training.job import MAX_DAYS, Job, plan_job

log = logging.getLogger(__name__)

FETCHED_DAYS = 5 * 365 + 1


@dataclass(frozen=True)
class Trained:
    version: Version
    seconds: dict[str, float]  # by model
    in_service: bool
    token_rejected: bool
    decision: Document = field(default_factory=dict)  # why it is in service or is not


@one_blas_thread()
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
    names = trained_among(DEFAULT_MODELS if models is None else check_names(models))
    if not names:
        trainable = ", ".join(name for name, family in FAMILIES.items() if family.trainer)
        raise InputError(f"None of those models needs training. Choose from: {trainable}.")
    trainers = {name: trainer_of(name) for name in names}
    end = min(until or date.max, settings.today())
    update = Update()
    if not offline:
        update += refetch_lost(settings, *_period_learned(settings.zone, end, end))
        update += refresh(settings, end - DAY * FETCHED_DAYS, end)
    with blaming_the_source(update):
        job = prepare_job(settings, end, seed=seed, search=search, effort=effort)
    for problem in update.problems:
        log.warning("%s", problem)
    files: dict[str, Files] = {}
    seconds = {}
    for name, trainer in trainers.items():
        log.info("Training %s on %s to %s", name, job.first, job.unseen_from - DAY)
        started = time.perf_counter()
        files[name] = trainer.train(job)
        seconds[name] = round(time.perf_counter() - started, 1)

    version, decision = store_version(settings, job, files, bool(until or models), {"training_seconds": seconds})
    return Trained(version, seconds, decision["accepted"], update.token_rejected, decision)


def store_version(
    settings: Settings, job: Job, files: Mapping[str, Files], experiment: bool, notes: Document
) -> tuple[Version, Document]:
    """Store what a job has made, check it, and decide on its service. Until the last write, nothing has changed."""
    store, zone, now = settings.store, settings.zone, settings.now()
    version = Version(
        unique_id(now), job.until, job.unseen_from, stamp(now), tuple(files), experiment, job.perfect_weather
    )
    write_files(store, zone, version, files, {"seed": job.seed, **notes})
    check_version(settings, version, job.timeline.on(job.until - DAY, EVENING))
    judged = None
    if not (version.experiment or version.perfect_weather):
        judged = judge(settings, version, read_registry(store, zone))
    decision: Document = {}

    def enter(registry: Registry) -> Registry:
        nonlocal decision
        if version.id in registry.decisions:  # an earlier try went through, and only its answer was lost
            decision = registry.decisions[version.id]
            return registry
        decision = judged or _without_trial(version, registry)
        listed = Registry((*registry.versions, version), registry.service, registry.decisions | {version.id: decision})
        return put_in_service(listed, version) if decision["accepted"] else listed

    change_registry(store, zone, enter)
    return version, decision


def _without_trial(version: Version, registry: Registry) -> Document:
    if version.perfect_weather:
        return {"accepted": False, "reason": "it learned from weather as it turned out, so it is only for backtests"}
    if any(not other.perfect_weather for other in registry.versions):
        return {"accepted": False, "reason": "it is an experiment, made with --until or --models"}
    return {"accepted": True, "reason": "it is the store's first version"}


def prepare_job(settings: Settings, until: date, *, seed: int = 0, search: bool = False, effort: float = 1.0) -> Job:
    """Read the years before `until`, and nothing from that day on."""
    store, zone = settings.store, settings.zone
    spans = read_index(store, zone).spans
    if not spans:
        raise InputError(f"{store.address()} has no history of {zone.name}. {FILL_HISTORY} first.")
    newest = min(until, local_day(max(last for _, last in spans.values()), zone))
    table, _ = read_history(store, zone, *_period_learned(zone, newest, until))
    return plan_job(table, zone, until, seed=seed, search=search, effort=effort)


def _period_learned(zone: Zone, newest: date, until: date) -> tuple[datetime, datetime]:
    return period_needed(zone, newest - DAY * (MAX_DAYS + 3), newest)[0], day_start(until, zone)
