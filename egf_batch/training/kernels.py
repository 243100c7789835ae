"""Learning the kernels of the Gaussian processes, by the error of the day-ahead forecasts that they give."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from egf_batch.cpus import in_threads, usable_cpus
from egf_batch.features.batch import Batch
from egf_batch.features.design import design_of
from egf_batch.features.inputs import Inputs
from egf_batch.features.kernels import (
    GROUPS,
    Context,
    Kernel,
    Margins,
    Memories,
    Sizes,
    apart_hours,
    by_time,
    context,
    fleets,
    group_of,
    posterior,
)
from egf_batch.grid.arrays import Floats, by_hour
from egf_batch.grid.days import DAY
from egf_batch.grid.editions import EVENING
from egf_batch.grid.quantities import SERIES
from egf_batch.history.view import TODAY
from egf_batch.progress import progress
from egf_batch.training.job import Job

_MAX_DAYS = 900
_STEPS = 400
_DAYS_PER_STEP = 4
_LEARNING_RATE = 0.08
# Guessed: where learning begins.
_START = {
    "sizes": Sizes(
        lasting_likeness=1.0,
        hours=0.2,
        days=0.3,
        time_of_day=0.1,
        time_of_day_sharpness=1.5,
        noise=0.05,
        recent_likeness=0.5,
    ),
    "memory_hours": Memories(hours=4.0, days=200.0, time_of_day=50.0, everything=2000.0, recent_likeness=50.0),
    "margins": Margins(below=0.1, above=0.2),
}
_START_WEIGHT = 0.1


class _Example(NamedTuple):
    context: Context
    outcome_mw: Floats  # [hour, series], less the operators' forecast


def learn_kernels(job: Job, terms: tuple[str, ...]) -> dict[str, dict[str, list[float]]]:
    random = np.random.default_rng(job.seed)
    days = [day for day in job.issue_days if day + DAY < job.stopping_from]
    views = (job.timeline.on(days[index], EVENING) for index in random.permutation(len(days))[:_MAX_DAYS])
    examples = [example for view in views if (example := _example(job, Inputs(view, leads=1), terms))]
    steps = max(round(min(_STEPS, len(examples)) * min(job.effort, 1)), 1)

    draws = dict(zip(GROUPS, random.integers(len(examples), size=(len(GROUPS), steps, _DAYS_PER_STEP)), strict=True))

    def learn(group: str) -> dict[str, list[float]]:
        torch.set_num_threads(1)  # more would change the order of sums, and with it the model
        columns = [row for row, series in enumerate(SERIES) if group_of(series) == group]
        weights = [_START_WEIGHT] * len(terms)
        logs = {
            name: torch.tensor(start).log().requires_grad_()
            for name, start in (_START | {"linear": weights, "smooth": weights}).items()
        }
        optimiser = torch.optim.Adam(logs.values(), _LEARNING_RATE)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
        for drawn in draws[group]:
            batch = [examples[index] for index in drawn]
            # Nearly all evenings lie alike in time, and then one stands for the batch.
            hours = [each.context.ahead_hours for each in batch]
            apart = _stacked([apart_hours(each) for each in hours[: 1 if len(set(hours)) == 1 else None]])
            kernel = Kernel.of({name: log.exp() for name, log in logs.items()})
            expected = posterior(
                torch,
                kernel,
                by_time(torch, kernel, apart),
                _stacked([each.context.terms for each in batch]),
                _stacked([each.context.noise for each in batch]),
                _stacked([each.context.values_mw for each in batch]),
                fleets(SERIES),
            )[..., columns]
            outcome = [each.outcome_mw for each in batch]
            optimiser.zero_grad()
            _mean_error(expected, _stacked(outcome)[..., columns]).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            schedule.step()
        return {name: [float(f"{value:.4g}") for value in log.exp().tolist()] for name, log in logs.items()}

    learned = progress(in_threads(learn, GROUPS, usable_cpus()), "Learning kernels", len(GROUPS))
    return dict(zip(GROUPS, learned, strict=True))


def _example(job: Job, inputs: Inputs, terms: tuple[str, ...]) -> _Example | None:
    if not inputs.reported.any():
        return None
    ahead = slice(24 * inputs.ahead.start, 24 * inputs.ahead.stop)
    outcome_mw = by_hour(job.timeline.outcome(inputs.view.days[TODAY + 1], 1))[:, 0] - inputs.operator_mw[:, ahead]
    return _Example(context(inputs, design_of(Batch((inputs,)), terms).values[0]), outcome_mw.T)


def _stacked(arrays: Sequence[Floats]) -> Tensor:
    return torch.from_numpy(np.stack(arrays))


def _mean_error(expected: Tensor, outcome: Tensor) -> Tensor:
    return ((expected - outcome.nan_to_num()).abs() * outcome.isfinite()).mean()
