"""Training `lstm`: one small network for all series, a sample being one series on one day."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import silu, softplus

from egf_batch.features.blocks import Kind
from egf_batch.features.build import names_of
from egf_batch.grid.arrays import Floats
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.tables import LEVELS
from egf_batch.models.base import Files
from egf_batch.models.lstm.predict import GRAPH_FILE, NOTES_FILE
from egf_batch.store.documents import to_json
from egf_batch.training.export import Mean, to_onnx
from egf_batch.training.job import Job
from egf_batch.training.loop import Recipe, Task, dropped, fit_networks, pinball, quantiles
from egf_batch.training.origins import SHARES
from egf_batch.training.samples import Samples, samples_of

_ANY_SERIES = len(SERIES)  # the id of a sample whose series is hidden
_COMPARISONS = len(names_of(Kind.COMPARISON))  # the first of a series' own features
_WIDTH = 64
_HIDDEN = 48
_EPOCHS = 20
_SEEDS = 4
_SAMPLES_PER_DAY_AND_EPOCH = 12
_ANONYMOUS_SHARE = 0.03


class Network(nn.Module):
    def __init__(self, own_features: int, shared_features: int) -> None:
        super().__init__()
        self.own, self.shared = nn.Linear(own_features, _WIDTH), nn.Linear(shared_features, _WIDTH)
        self.traits = nn.Embedding(_ANY_SERIES + 1, 4 * _WIDTH)
        self.mixer = nn.Linear(_WIDTH, _WIDTH)
        self.lstm = nn.LSTM(_WIDTH, _HIDDEN, batch_first=True, bidirectional=True)
        self.hidden = nn.Linear(2 * _HIDDEN + _WIDTH, _WIDTH)
        self.head = nn.Linear(_WIDTH, len(LEVELS) + _COMPARISONS)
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
        growth = own[..., :_COMPARISONS].clamp(-3, 3).exp()
        leaning = 0.1 * (output[..., len(LEVELS) :] * (growth - 1 / growth)).sum(dim=-1, keepdim=True)
        return quantiles(output[..., :1] + leaning, softplus(output[..., 1 : len(LEVELS)]))


def train(job: Job) -> Files:
    samples = samples_of(job)
    own, shared, lesson, series, outcome = map(
        torch.from_numpy, (samples.own, samples.shared, samples.lesson, samples.series, samples.outcome)
    )
    importance, odds = map(torch.from_numpy, _importance_and_odds(samples))

    def inputs_of(rows: Tensor) -> dict[str, Tensor]:
        return {"own": own[rows].float(), "shared": shared[lesson[rows]], "series": series[rows]}

    def loss(network: nn.Module, rows: Tensor, noise: torch.Generator | None) -> Tensor:
        inputs, weight = inputs_of(rows), importance[rows]
        if noise is None:
            weight = weight**2
        else:
            inputs["series"][torch.rand(len(rows), generator=noise) < _ANONYMOUS_SHARE] = _ANY_SERIES
        return (pinball(network(**inputs, noise=noise), outcome[rows]) * weight[:, None]).mean()

    stopping_rows = torch.from_numpy(np.flatnonzero(~samples.fitted))
    task = Task(lambda: Network(own.shape[-1], shared.shape[-1]), loss, odds, stopping_rows)
    days = (job.stopping_from - job.first).days
    recipe = Recipe(max(round(_EPOCHS * job.effort), 1), _SAMPLES_PER_DAY_AND_EPOCH * days, _SEEDS, weight_decay=0.25)
    networks, curves = fit_networks(task, recipe, job.seed, "Training lstm")
    learned = [SERIES[row] for row in np.unique(samples.series[samples.fitted])]
    return {
        GRAPH_FILE: to_onnx(Mean(networks), inputs_of(stopping_rows[:256])),
        NOTES_FILE: to_json(samples.notes | {"series": learned, "curves": curves}),
    }


def _importance_and_odds(samples: Samples) -> tuple[Floats, Floats]:
    """An error counts by its megawatts: half through the weight of its sample, half through how often that is drawn."""
    # Most of the wind's error is the weather's, and a network that tries hard on it learns noise.
    windy = np.isin(SERIES, ("wind_onshore", "wind_offshore"))[samples.series]
    size_mw = samples.unit_mw * np.where(windy, 0.4, 1)
    importance, odds = np.ones((2, len(size_mw)), np.float32)
    for kind, share in enumerate(SHARES.values()):
        chosen = samples.kind == kind
        importance[chosen] = np.sqrt(size_mw[chosen] / size_mw[chosen].mean())
        draws = (importance * samples.recency * samples.fitted)[chosen]
        odds[chosen] = share * draws / draws.sum()
    return importance, odds
