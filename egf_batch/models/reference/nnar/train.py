"""Training `nnar`: NNAR(p,P,k) as in Hyndman and Athanasopoulos (2018), section 11.3, all networks in one tensor."""

import numpy as np
import torch
from statsmodels.tsa.stattools import levinson_durbin
from torch import Tensor, nn

from egf_batch.grid.arrays import Floats
from egf_batch.grid.quantities import SERIES
from egf_batch.models.base import Files
from egf_batch.models.reference.fitting import learnable, notes_file, recent_windows
from egf_batch.models.reference.nnar.predict import LAGS_HOURS, MAX_ORDER, SEASONAL_ORDER, scaled
from egf_batch.training.export import to_onnx
from egf_batch.training.job import Job
from egf_batch.training.loop import Recipe, Task, fit_networks

_REPEATS = 8
_EPOCHS = 20
_PIECE_DAYS = 28
_PIECES = 39  # three years
_STOPPING_HOURS = 7 * 24


class Networks(nn.Module):
    """For each series, `_REPEATS` networks with one hidden layer of logistic nodes. Masks give each its p and k."""

    def __init__(self, orders: list[int]) -> None:
        super().__init__()
        lags, nodes = torch.from_numpy(LAGS_HOURS), torch.tensor([hidden_nodes(order) for order in orders])
        self.width = int(nodes.max())
        self.lags_used = ((lags <= torch.tensor(orders)[:, None]) | (lags % 24 == 0)).float()
        self.nodes_used = (torch.arange(self.width) < nodes[:, None]).float()[:, None]
        self.first = nn.Parameter(0.1 * torch.randn(len(SERIES), len(lags), _REPEATS * self.width))
        self.first_bias = nn.Parameter(0.3 * torch.randn(len(SERIES), 1, _REPEATS * self.width))
        self.second = nn.Parameter(0.3 * torch.randn(len(SERIES), _REPEATS, self.width))
        self.second_bias = nn.Parameter(torch.zeros(len(SERIES), _REPEATS))

    def forward(self, lags: Tensor) -> Tensor:
        """[sample, series, lag] to [sample, series, repeat]"""
        hidden = torch.sigmoid((lags * self.lags_used).transpose(0, 1) @ self.first + self.first_bias) - 0.5
        hidden = hidden.reshape(len(SERIES), -1, _REPEATS, self.width)
        return 4 * (hidden * (self.second * self.nodes_used)[:, None]).sum(dim=-1).transpose(0, 1) + self.second_bias


def hidden_nodes(order: int) -> int:
    return round((order + SEASONAL_ORDER + 1) / 2)


def best_order(values: Floats) -> int:
    """p: the order of the linear autoregression with the least AIC, on whole days less their mean day."""
    days = values.reshape(-1, 24)
    # A little noise, since a series that repeats itself exactly has no autocorrelation left.
    adjusted = (days - days.mean(axis=0)).ravel() + np.random.default_rng(0).normal(0, 1e-4, len(values))
    variances = levinson_durbin(adjusted, MAX_ORDER)[3][1:]
    return int(np.argmin(len(values) * np.log(variances) + 2 * np.arange(MAX_ORDER))) + 1


def train(job: Job) -> Files:
    windows = list(recent_windows(job, _PIECES, _PIECE_DAYS))[::-1]
    hours = np.arange(-24 * _PIECE_DAYS, 0)
    histories = [scaled(window)[0] for window in windows]
    lags = torch.from_numpy(np.concatenate([past[:, hours[:, None] - LAGS_HOURS] for past in histories], axis=1))
    lags = lags.transpose(0, 1).contiguous()
    outcome = torch.from_numpy(np.concatenate([past[:, hours] for past in histories], axis=1).T)
    known = [np.isfinite(window.measured_mw[:, window.now + hours]) & learnable(window)[:, None] for window in windows]
    measured = torch.from_numpy(np.concatenate(known, axis=1).T)
    learned = np.flatnonzero(measured[:-_STOPPING_HOURS].any(dim=0))
    orders = [best_order(outcome[:, row].numpy()) if row in learned else 1 for row in range(len(SERIES))]

    def loss(network: nn.Module, rows: Tensor, noise: torch.Generator | None) -> Tensor:
        misses: Tensor = network(lags[rows]) - outcome[rows, :, None]
        return (misses**2 * measured[rows, :, None]).mean()

    rows = torch.arange(len(lags))
    task = Task(lambda: Networks(orders), loss, (rows < len(rows) - _STOPPING_HOURS).float(), rows[-_STOPPING_HOURS:])
    recipe = Recipe(max(round(_EPOCHS * job.effort), 1), 200 * 64, batch_size=64, learning_rate=1e-2, weight_decay=0.01)
    (network,), curves = fit_networks(task, recipe, job.seed, "Training nnar")

    with torch.no_grad():
        misses = torch.cat([network(part).mean(dim=-1) for part in torch.split(lags, 1024)]) - outcome
    clock = torch.from_numpy(np.concatenate([(window.now + hours) % 24 for window in windows]))
    squares = [
        ((misses**2 * measured)[clock == hour].sum(0) + 0.01) / (measured[clock == hour].sum(0) + 1)
        for hour in range(24)
    ]
    notes = {
        "series": {
            SERIES[row]: {"p": orders[row], "P": SEASONAL_ORDER, "k": hidden_nodes(orders[row])} for row in learned
        },
        "error_by_hour": torch.stack(squares).sqrt().tolist(),
        "curves": curves,
    }
    return {"nnar.onnx": to_onnx(network, {"lags": lags[-64:]}), **notes_file("nnar", notes)}
