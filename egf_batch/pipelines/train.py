"""`train`: fit, export and store a model version."""

import logging
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date

from egf_batch.cpus import one_blas_thread
from egf_batch.evaluation.trial import judge
from egf_batch.grid.days import DAY, stamp
from egf_batch.grid.editions import EVENING
from egf_batch.grid.errors import InputError
from egf_batch.history.fetching import Update, refetch_lost
from egf_batch.history.refresh import blaming_the_source, refresh
from egf_batch.models.base import Files
from egf_batch.models.catalogue import DEFAULT_MODELS, FAMILIES, check_names, trained_among
from egf_batch.models.trainers import trainer_of
from egf_batch.registry.jobs import period_learned, prepare_job
from egf_batch.registry.service import check_version, enter_version
from egf_batch.registry.versions import Decision, Version, read_registry, write_files
from egf_batch.settings import Settings
from egf_batch.store.documents import Document, unique_id
from egf_batch.training.job import Job

log = logging.getLogger(__name__)

FETCHED_DAYS = 5 * 365 + 1


@dataclass(frozen=True)
class Trained:
    version: Version
    seconds: dict[str, float]  # by model
    in_service: bool
    token_rejected: bool
    decision: Decision  # why it is in service or is not

    @property
    def verdict(self) -> str:
        return f"It is {'in' if self.in_service else 'not in'} service: {self.decision['reason']}."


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
    store, zone, update = settings.store, settings.zone, Update()
    if not offline:
        update += refetch_lost(store, zone, settings.access, *period_learned(zone, end, end))
        update += refresh(store, zone, settings.access, (end - DAY * FETCHED_DAYS, end), weather=settings.weather)
    with blaming_the_source(update):
        job = prepare_job(store, zone, end, seed=seed, search=search, effort=effort)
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
) -> tuple[Version, Decision]:
    """Store what a job has made, check it, and decide on its service. Until the last write, nothing has changed."""
    store, zone, now = settings.store, settings.zone, settings.now()
    version = Version(
        unique_id(now), job.until, job.unseen_from, stamp(now), tuple(files), experiment, job.perfect_weather
    )
    write_files(store, zone, version, files, {"seed": job.seed, **notes})
    check_version(store, zone, version, job.timeline.on(job.until - DAY, EVENING))
    judged = None
    if not (version.experiment or version.perfect_weather):
        registry = read_registry(store, zone)
        judged = judge(store, zone, version, registry, settings.choices, settings.weather, settings.threads)
    return version, enter_version(store, zone, version, judged)
