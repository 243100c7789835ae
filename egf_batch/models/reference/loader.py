"""The one data loader of the six networks: every training view, encoded as it is when serving, with its outcome."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from egf_batch.features.sequence import CONTEXT_HOURS, Encoding
from egf_batch.features.window import Window
from egf_batch.grid.arrays import by_hour
from egf_batch.grid.errors import InputError
from egf_batch.grid.quantities import SERIES
from egf_batch.history.view import TODAY
from egf_batch.training.job import Job
from egf_batch.training.origins import DOUBLING_DAYS, SHARES, origins

_MORE = "Run `egf-batch fetch --from DATE` or `egf-batch import FILE` for more, or choose another --until."


@dataclass(frozen=True)
class Lessons:
    """A lesson is one delivery day as seen from one view. The views' steps lie end to end, each held once."""

    own: Tensor  # [step, series, feature], in half precision
    shared: Tensor  # [step, feature]
    values: Tensor  # [step, series]: the view's own over the context, and from then on the outcome
    # By lesson:
    first_step: Tensor
    steps: Tensor  # how many its view has
    day_step: Tensor  # where its day begins, from `first_step`
    day: Tensor  # as an ordinal
    kind: Tensor  # its place in `SHARES`
    tomorrow: Tensor  # whether it is its view's first delivery day
    unit_mw: Tensor  # [lesson, series]
    running: Tensor  # [lesson, series]: whether there is anything to learn

    def take(self, lessons: Tensor, steps: Tensor, series: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """`values`, `own` and `shared` as [sample, step, ...], of one series or all. Past a view's end is no value."""
        last = self.steps[lessons, None] - 1
        at = self.first_step[lessons, None] + torch.minimum(steps, last)
        if series is None:
            values = self.values[at].masked_fill((steps > last)[..., None], torch.nan)
            return values, self.own[at].float(), self.shared[at]
        values = self.values[at, series[:, None]].masked_fill(steps > last, torch.nan)
        return values, self.own[at, series[:, None]].float(), self.shared[at]

    def split(self, lessons: Tensor, weights: Tensor, border: date, reach_days: int = 0) -> tuple[Tensor, Tensor]:
        """For samples of these lessons: the odds of those that end before `border`, and the rows of those after it."""
        day, kind, odds = self.day[lessons], self.kind[lessons], torch.zeros(len(lessons))
        draws = weights * (day + reach_days < border.toordinal()) * 0.5 ** ((border.toordinal() - day) / DOUBLING_DAYS)
        for place, share in enumerate(SHARES.values()):
            odds[kind == place] = share * draws[kind == place] / draws[kind == place].sum().clamp(min=1e-9)
        later = torch.where(day >= border.toordinal())[0]
        if not odds.any() or not len(later):
            raise InputError(
                f"The history has too few measurements {'from' if odds.any() else 'before'} {border} to train on. "
                + _MORE
            )
        return odds, later


def load_lessons(job: Job, encode: Callable[[Window], Encoding]) -> Lessons:
    columns: dict[str, list[NDArray[Any]]] = defaultdict(list)
    first_step = 0
    for origin in origins(job):
        window = Window(origin.inputs)
        encoding, days = encode(window), origin.inputs.view.days[window.now // 24 : window.end // 24]
        outcome_mw = by_hour(job.timeline.outcome(days[0], len(days))).reshape(len(SERIES), -1)[:, -window.horizon :]
        outcome_mw[~origin.inputs.reported] = np.nan
        outcome = (outcome_mw - encoding.anchor_mw) / encoding.unit_mw[:, None]
        columns["own"].append(encoding.own.swapaxes(0, 1).astype(np.float16))
        columns["shared"].append(encoding.shared.copy())
        columns["values"].append(np.concatenate([encoding.past, outcome], axis=1, dtype=np.float32).T)
        for lead, kind, day in origin.lessons:
            start = 24 * (TODAY + 1 + lead) - window.now
            lesson = {
                "first_step": first_step,
                "steps": len(encoding.shared),
                "day_step": CONTEXT_HOURS + start,
                "day": day.toordinal(),
                "kind": list(SHARES).index(kind),
                "tomorrow": lead == 0,
                "unit_mw": encoding.unit_mw,
                "running": (outcome_mw[:, start : start + 24] > 0).any(axis=1) & window.history_mw.any(axis=1),
            }
            for name, value in lesson.items():
                columns[name].append(np.array([value]))
        first_step += len(encoding.shared)
    if not any(running.any() for running in columns["running"]):
        raise InputError(f"No series is above zero from {job.first} to {job.unseen_from}. {_MORE}")
    return Lessons(**{name: torch.from_numpy(np.concatenate(columns.pop(name))) for name in list(columns)})
