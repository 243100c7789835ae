"""Training `lstm`: one small network for all series, a sample being one series on one day."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import silu, softplus

from egf_batch.grid.series import SERIES
from egf_batch.grid.tables import LEVELS, MEDIAN
from egf_batch.models.base import Files
from egf_batch.models.features import COMPARISONS, FEATURES_VERSION, build_features
from egf_batch.models.kernels import Kernel, as_kernels
from egf_batch.models.lstm import ANY_SERIES, GRAPH_FILE, NOTES_FILE
from egf_batch.store.documents import to_json
from egf_batch.training.export import Mean, to_onnx
from egf_batch.training.job import Job
from egf_batch.training.kernels import learn_kernels
from egf_batch.training.loop import Recipe, Task, dropped, fit_networks, pinball
from egf_batch.training.occasions import SHARES, occasions

_WIDTH = 64
_HIDDEN = 48
_EPOCHS = 30
_SEEDS = 4
_SAMPLES_PER_DAY_AND_EPOCH = 12
_DOUBLING_DAYS = 4 * 365  # recent days are drawn more often
_ANONYMOUS_SHARE = 0.03


class Network(nn.Module):
    def __init__(self, own_features: int, shared_features: int) -> None:
        super().__init__()
        self.own, self.shared = nn.Linear(own_features, _WIDTH), nn.Linear(shared_features, _WIDTH)
        self.traits = nn.Embedding(ANY_SERIES + 1, 4 * _WIDTH)
        self.mixer = nn.Linear(_WIDTH, _WIDTH)
        self.lstm = nn.LSTM(_WIDTH, _HIDDEN, batch_first=True, bidirectional=True)
        self.hidden = nn.Linear(2 * _HIDDEN + _WIDTH, _WIDTH)
        self.head = nn.Linear(_WIDTH, len(LEVELS) + COMPARISONS)
        for zeroed in (self.traits.weight, self.head.weight, self.head.bias):
            nn.init.zeros_(zeroed)  # so that training starts from the regression's forecast

    def forward(self, own: Tensor, shared: Tensor, series: Tensor, noise: torch.Generator | None = None) -> Tensor:
        own_gain, shared_gain, bias, late_bias = self.traits(series)[:, None].split(_WIDTH, dim=-1)
        hours = silu(
            self.own(own) * (1 + own_gain) + self.shared(dropped(shared, 0.2, noise)) * (1 + shared_gain) + bias
        )
        hours = hours + silu(self.mixer(dropped(hours, 0.1, noise)))
        hours = torch.cat([self.lstm(hours)[0], hours], dim=-1)
        output = self.head(silu(self.hidden(dropped(hours, 0.1, noise)) + late_bias))

        # The median leans towards the simple forecasts among the inputs, which carries over to levels never seen.
        growth = own[..., :COMPARISONS].clamp(-3, 3).exp()
        leaning = 0.1 * (output[..., len(LEVELS) :] * (growth - 1 / growth)).sum(dim=-1, keepdim=True)
        median = output[..., MEDIAN : MEDIAN + 1] + leaning
        below = 0.6 * softplus(output[..., :MEDIAN]).cumsum(dim=-1).flip(-1)
        above = 0.6 * softplus(output[..., MEDIAN + 1 : len(LEVELS)]).cumsum(dim=-1)
        return torch.cat([median - below, median, median + above], dim=-1)


@dataclass(frozen=True)
class _Samples:
    own: Tensor  # in half precision, which halves the memory that training needs
    shared: Tensor  # one for each lesson, which all its series use
    lesson: Tensor
    series: Tensor
    outcome: Tensor  # in the sample's unit, from its anchor
    unit_mw: Tensor
    kind: Tensor
    days_to_stopping: Tensor  # positive for the days that are fitted

    def inputs(self, rows: Tensor) -> dict[str, Tensor]:
        return {"own": self.own[rows].float(), "shared": self.shared[self.lesson[rows]], "series": self.series[rows]}


def train(job: Job) -> Files:
    kernels = learn_kernels(job)
    samples = _collect(job, as_kernels(kernels))
    fitted = samples.days_to_stopping > 0
    # An error counts by its megawatts: half of that through how often a sample is drawn, half through its weight.
    importance, odds = torch.ones(len(fitted)), torch.zeros(len(fitted))
    for kind, share in enumerate(SHARES.values()):
        chosen = samples.kind == kind
        importance[chosen] = (samples.unit_mw[chosen] / samples.unit_mw[chosen].mean()).sqrt()
        chosen &= fitted
        draws = importance[chosen] * 0.5 ** (samples.days_to_stopping[chosen] / _DOUBLING_DAYS)
        odds[chosen] = share * draws / draws.sum()

    def loss(network: nn.Module, rows: Tensor, noise: torch.Generator | None) -> Tensor:
        inputs, weight = samples.inputs(rows), importance[rows]
        if noise is None:
            weight = weight**2
        else:
            inputs["series"][torch.rand(len(rows), generator=noise) < _ANONYMOUS_SHARE] = ANY_SERIES
        return (pinball(network(**inputs, noise=noise), samples.outcome[rows]) * weight[:, None]).mean()

    stopping_rows = torch.where(~fitted)[0]
    task = Task(lambda: Network(samples.own.shape[-1], samples.shared.shape[-1]), loss, odds, stopping_rows)
    days = (job.stopping_from - job.first).days
    recipe = Recipe(max(round(_EPOCHS * job.effort), 1), _SAMPLES_PER_DAY_AND_EPOCH * days, _SEEDS)
    networks, curves = fit_networks(task, recipe, job.seed, "Training lstm")
    learned = [SERIES[row] for row in np.unique(samples.series[fitted].numpy())]
    return {
        GRAPH_FILE: to_onnx(Mean(networks), samples.inputs(stopping_rows[:256])),
        NOTES_FILE: to_json(
            {"features_version": FEATURES_VERSION, "series": learned, "kernels": kernels, "curves": curves}
        ),
    }


def _collect(job: Job, kernels: Mapping[str, Kernel]) -> _Samples:
    parts: list[tuple[NDArray[Any], ...]] = []
    for occasion in occasions(job):
        features = build_features(occasion.inputs, kernels)
        for lead, kind, day in occasion.lessons:
            outcome_mw, unit_mw = occasion.outcome_mw[:, lead], features.unit_mw[:, lead]
            running = (outcome_mw > 0).any(axis=1) | (features.anchor_mw[:, lead] > 0).any(axis=1)
            rows = np.flatnonzero(occasion.inputs.reported & running & np.isfinite(outcome_mw).any(axis=1))
            outcome = (outcome_mw - features.anchor_mw[:, lead]) / unit_mw[:, None]
            parts.append(
                (
                    features.own[rows, lead].astype(np.float16),
                    features.shared[lead, None].copy(),
                    np.full(len(rows), len(parts)),
                    rows,
                    outcome[rows],
                    unit_mw[rows],
                    np.full(len(rows), list(SHARES).index(kind)),
                    np.full(len(rows), (job.stopping_from - day).days),
                )
            )
    return _Samples(*(torch.from_numpy(np.concatenate(column)) for column in zip(*parts, strict=True)))
