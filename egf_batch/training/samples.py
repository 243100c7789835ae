"""The samples that `lstm` and `trees` learn from: one series on one day, as `build_features` sees it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from egf_batch.cpus import in_threads, numpy_threads
from egf_batch.features.batch import Batch
from egf_batch.features.build import Features, build_features, full_signature
from egf_batch.features.kernels import Kernels
from egf_batch.features.signature import Signature
from egf_batch.grid.arrays import Flags, Floats
from egf_batch.store.documents import Document
from egf_batch.training.job import Job
from egf_batch.training.kernels import learn_kernels
from egf_batch.training.origins import DOUBLING_DAYS, SHARES, Origin, origins

KINDS = tuple(SHARES)
_MIN_WEATHER_ORIGINS = 60
_ORIGINS_AT_ONCE = 30


@dataclass(frozen=True)
class Samples:
    notes: Document  # what a model has to store to build the same features again
    own: Floats  # in half precision, which halves the memory that training needs
    shared: Floats  # one for each lesson, which all its series use
    lesson: NDArray[np.int64]
    series: NDArray[np.int64]
    outcome: Floats  # in the sample's unit, from its anchor
    unit_mw: Floats
    kind: NDArray[np.int64]  # into `KINDS`
    days_to_stopping: NDArray[np.int64]

    @property
    def fitted(self) -> Flags:
        """The others say when to stop."""
        return self.days_to_stopping > 0

    @property
    def recency(self) -> Floats:
        return 0.5 ** (self.days_to_stopping / DOUBLING_DAYS)


_collected: WeakKeyDictionary[Job, Samples] = WeakKeyDictionary()


def samples_of(job: Job) -> Samples:
    """Collected once for all the models of a job."""
    if job not in _collected:
        _collected[job] = _collect(job)
    return _collected[job]


def _collect(job: Job) -> Samples:
    signature = full_signature()
    learned = learn_kernels(job, signature.terms)
    parts: list[tuple[NDArray[Any], ...]] = []
    with_weather = 0
    for origin, features in _with_features(origins(job), signature, Kernels(learned)):
        with_weather += any(np.isfinite(mw[origin.inputs.ahead]).any() for mw in origin.inputs.from_weather.values())
        for lead, kind, day in origin.lessons:
            outcome_mw, unit_mw = origin.outcome_mw[:, lead], features.unit_mw[:, lead, 0]
            running = (outcome_mw > 0).any(axis=1) | (features.anchor_mw[:, lead] > 0).any(axis=1)
            rows = np.flatnonzero(origin.inputs.reported & running & np.isfinite(outcome_mw).any(axis=1))
            outcome = (outcome_mw - features.anchor_mw[:, lead]) / unit_mw[:, None]
            parts.append(
                (
                    features.own[rows, lead].astype(np.float16),
                    features.shared[lead, None].copy(),
                    np.full(len(rows), len(parts)),
                    rows,
                    outcome[rows],
                    unit_mw[rows],
                    np.full(len(rows), KINDS.index(kind)),
                    np.full(len(rows), (job.stopping_from - day).days),
                )
            )
    notes: Document = signature.to_notes() | {"kernels": learned}
    if with_weather >= _MIN_WEATHER_ORIGINS:  # other models are served without it
        notes["learned_weather"] = True
    return Samples(notes, *(np.concatenate(column) for column in zip(*parts, strict=True)))


def _with_features(
    stream: Iterator[Origin], signature: Signature, kernels: Kernels
) -> Iterator[tuple[Origin, Features]]:
    """In their order, each with its own features. They are built in batches of equal leads."""

    def build(chunk: list[Origin]) -> list[tuple[Origin, Features]]:
        built = {}
        for leads in {origin.inputs.leads for origin in chunk}:
            batch = Batch(tuple(origin.inputs for origin in chunk if origin.inputs.leads == leads))
            features = vars(build_features(batch, signature, kernels))
            for row, inputs in enumerate(batch.each):
                built[inputs] = Features(**{name: values[row] for name, values in features.items()})
        return [(origin, built[origin.inputs]) for origin in chunk]

    chunks = iter(lambda: list(islice(stream, _ORIGINS_AT_ONCE)), [])
    return chain.from_iterable(in_threads(build, chunks, numpy_threads()))
