"""Learning the kernels of the Gaussian processes, by the error of the day-ahead forecasts that they give."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from egf_batch.cpus import in_threads, usable_cpus
from egf_batch.features.inputs import Inputs
from egf_batch.features.kernels import GROUPS, apart_hours, by_time, context, posterior
from egf_batch.grid.arrays import Floats, by_hour
from egf_batch.grid.days import DAY
from egf_batch.grid.editions import EVENING
from egf_batch.progress import progress
from egf_batch.training.job import Job

_MAX_DAYS = 900
_STEPS = 400
_DAYS_PER_STEP = 4
_LEARNING_RATE = 0.08
_START = {
    "sizes": [1.0, 0.2, 0.3, 0.1, 1.5, 0.05, 0.5],
    "memory_hours": [4.0, 200.0, 50.0, 2000.0, 50.0],
    "margins": [0.1, 0.2],
}
_START_WEIGHT = 0.1


def learn_kernels(job: Job) -> dict[str, dict[str, list[float]]]:
    random = np.random.default_rng(job.seed)
    days = [day for day in job.issue_days if day + DAY < job.stopping_from]
    examples = []
    for index in random.permutation(len(days))[:_MAX_DAYS]:
        inputs = Inputs(job.timeline.on(days[index], EVENING), leads=1)
        if inputs.reported.any():
            seen, ahead = context(inputs), slice(24 * inputs.ahead.start, 24 * inputs.ahead.stop)
            outcome_mw = by_hour(job.timeline.outcome(days[index] + DAY, 1))[:, 0] - inputs.operator_mw[:, ahead]
            examples.append((seen.terms, seen.ahead_hours, seen.noise, seen.values_mw, outcome_mw.T))
    steps = max(round(min(_STEPS, len(examples)) * min(job.effort, 1)), 1)

    draws = dict(zip(GROUPS, random.integers(len(examples), size=(len(GROUPS), steps, _DAYS_PER_STEP)), strict=True))

    def learn(group: str) -> dict[str, list[float]]:
        torch.set_num_threads(1)  # more would change the order of sums, and with it the model
        columns = GROUPS[group]
        weights = [_START_WEIGHT] * examples[0][0].shape[1]
        logs = {
            name: torch.tensor(start).log().requires_grad_()
            for name, start in (_START | {"linear": weights, "smooth": weights}).items()
        }
        optimiser = torch.optim.Adam(logs.values(), _LEARNING_RATE)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
        for drawn in draws[group]:
            batch = [examples[index] for index in drawn]
            terms, hours, noise, values, outcome = zip(*batch, strict=True)
            # Nearly all evenings lie alike in time, and then one stands for the batch.
            apart = _stacked([apart_hours(each) for each in hours[: 1 if len(set(hours)) == 1 else None]])
            kernel = {name: log.exp() for name, log in logs.items()}
            seen = _stacked(terms), _stacked(noise), _stacked(values)
            expected = posterior(torch, kernel, by_time(torch, kernel, apart), *seen)[..., columns]
            optimiser.zero_grad()
            _mean_error(expected, _stacked(outcome)[..., columns]).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            schedule.step()
        return {name: [float(f"{value:.4g}") for value in log.exp().tolist()] for name, log in logs.items()}

    learned = progress(in_threads(learn, GROUPS, usable_cpus()), "Learning kernels", len(GROUPS))
    return dict(zip(GROUPS, learned, strict=True))


def _stacked(arrays: Sequence[Floats]) -> Tensor:
    return torch.from_numpy(np.stack(arrays))


def _mean_error(expected: Tensor, outcome: Tensor) -> Tensor:
    return ((expected - outcome.nan_to_num()).abs() * outcome.isfinite()).mean()
