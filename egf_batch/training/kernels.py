"""Learning the kernels of the Gaussian processes, by the error of the day-ahead forecasts that they give."""

from datetime import time

import numpy as np
import torch
from torch import Tensor

from egf_batch.grid.days import DAY
from egf_batch.models.arrays import by_hour
from egf_batch.models.inputs import Inputs
from egf_batch.models.kernels import GROUPS, apart_hours, context, posterior
from egf_batch.progress import progress
from egf_batch.training.job import Job

_MAX_DAYS = 900
_STEPS = 400
_DAYS_PER_STEP = 4
_LEARNING_RATE = 0.08
_START = {"sizes": [1.0, 0.2, 0.3, 0.1, 1.5, 0.05], "memory_hours": [4.0, 200.0, 50.0, 2000.0]}
_START_WEIGHT = 0.1


def learn_kernels(job: Job) -> dict[str, dict[str, list[float]]]:
    random = np.random.default_rng(job.seed)
    days = [day for day in job.issue_days if day + DAY < job.stopping_from]
    examples = []
    for index in random.permutation(len(days))[:_MAX_DAYS]:
        inputs = Inputs(job.timeline.on(days[index], time(18, 30)), leads=1)
        if inputs.reported.any():
            seen, ahead = context(inputs), slice(24 * inputs.ahead.start, 24 * inputs.ahead.stop)
            outcome_mw = by_hour(job.timeline.outcome(days[index] + DAY, 1))[:, 0] - inputs.operator_mw[:, ahead]
            examples.append((seen.terms, seen.hours, seen.noise, seen.values_mw, outcome_mw.T))
    steps = max(round(min(_STEPS, len(examples)) * min(job.effort, 1)), 1)

    def learn(columns: list[int]) -> dict[str, list[float]]:
        weights = [_START_WEIGHT] * examples[0][0].shape[1]
        logs = {
            name: torch.tensor(start).log().requires_grad_()
            for name, start in (_START | {"linear": weights, "smooth": weights}).items()
        }
        optimiser = torch.optim.Adam(logs.values(), _LEARNING_RATE)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
        for _ in range(steps):
            batch = [examples[index] for index in random.integers(len(examples), size=_DAYS_PER_STEP)]
            terms, hours, noise, values, outcome = (np.stack(part) for part in zip(*batch, strict=True))
            tensors = map(
                torch.from_numpy, (terms, np.stack([apart_hours(each) for each in hours]), noise, values[..., columns])
            )
            expected = posterior(torch, {name: log.exp() for name, log in logs.items()}, *tensors)
            optimiser.zero_grad()
            _mean_error(expected, torch.from_numpy(outcome[..., columns])).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            schedule.step()
        return {name: [float(f"{value:.4g}") for value in log.exp().tolist()] for name, log in logs.items()}

    torch.set_num_threads(1)  # more would change the order of sums, and with it the model
    return {group: learn(GROUPS[group]) for group in progress(GROUPS, "Learning kernels")}


def _mean_error(expected: Tensor, outcome: Tensor) -> Tensor:
    return ((expected - outcome.nan_to_num()).abs() * outcome.isfinite()).mean()
