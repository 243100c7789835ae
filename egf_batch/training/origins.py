"""The origins that networks learn from: every day in the evening, in the morning, and once augmented."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, time

import numpy as np

from egf_batch.features.inputs import Inputs
from egf_batch.grid.arrays import Floats, by_hour
from egf_batch.grid.days import DAY
from egf_batch.grid.editions import EVENING, MORNING
from egf_batch.grid.quantities import DRIVERS, OPERATOR_FORECASTS, SERIES, WEATHER
from egf_batch.history.view import MAX_LEAD_DAYS, Shortfall, View
from egf_batch.progress import progress
from egf_batch.training.job import Job

# How much of training goes to each kind of forecast.
SHARES = {"evening": 0.4, "morning": 0.2, "augmented": 0.2, "later days": 0.2}
DOUBLING_DAYS = 14 * 365  # a day this much newer counts twice; inputs are relative, so old years still teach

_WEATHERLESS_SHARE = 0.15
_OPERATORS = frozenset(OPERATOR_FORECASTS.values())
_LOSSES = [frozenset({"price"}), _OPERATORS, _OPERATORS - {"tso_load"}, frozenset({"tso_load"}), frozenset(DRIVERS)]


@dataclass(frozen=True)
class Origin:
    inputs: Inputs
    outcome_mw: Floats  # [series, lead, hour]
    lessons: list[tuple[int, str, date]]  # the leads to learn from (0 is tomorrow), each with its kind and its day


def origins(job: Job) -> Iterator[Origin]:
    random = np.random.default_rng(job.seed)
    for day in progress(job.issue_days, "Building inputs"):
        views = {
            "evening": job.timeline.on(day, EVENING),
            "morning": job.timeline.on(day, MORNING),
            "augmented": _augmented_view(job, day, random),
        }
        for kind, view in views.items():
            if random.random() < _WEATHERLESS_SHARE:
                view = view.lacking(Shortfall(drivers=frozenset(WEATHER)))
            later = int(random.integers(1, MAX_LEAD_DAYS))
            lessons = [(0, kind, day + DAY), (later, "later days", day + DAY * (later + 1))]
            lessons = [lesson for lesson in lessons if lesson[2] < job.unseen_from]
            inputs = Inputs(view, lessons[-1][0] + 1)
            if inputs.reported.any():
                yield Origin(inputs, by_hour(job.timeline.outcome(day + DAY, inputs.leads)), lessons)


def _augmented_view(job: Job, day: date, random: np.random.Generator) -> View:
    """Any time of day, or an evening on which drivers are missing or measurements late."""
    draw = random.random()
    if draw < 0.3:
        return job.timeline.on(day, time(int(random.integers(24)), 15 * int(random.integers(4))))
    view = job.timeline.on(day, EVENING)
    lost = _LOSSES[random.choice(len(_LOSSES), p=[0.35, 0.25, 0.25, 0.1, 0.05])]
    if draw < 0.6:
        return view.lacking(Shortfall(drivers=lost))
    if draw < 0.8:
        return view.without(lost)
    hours = int(random.integers(3, 72))
    return view.lacking(Shortfall(late_hours=tuple((name, hours) for name in SERIES)))
