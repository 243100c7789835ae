"""The rival of reading rare days off the ensemble: a small LSTM that classifies the day directly."""

from collections.abc import Sequence
from datetime import date, time

import numpy as np
import polars as pl
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from egf_batch.features.drivers import residual_load
from egf_batch.features.inputs import Inputs
from egf_batch.graphs import open_graph
from egf_batch.grid.arrays import Floats, first_known
from egf_batch.grid.days import DAY, days_from
from egf_batch.grid.quantities import RENEWABLE, SERIES, WIND_AND_SOLAR
from egf_batch.grid.zones import Zone
from egf_batch.history.view import TODAY, Timeline
from egf_batch.signals.fleet import total_mw
from egf_batch.training.export import Mean, to_onnx
from egf_batch.training.loop import Recipe, Task, fit_networks

_HIDDEN = 24
_STEP_HOURS = 3
_CALIBRATION_DAYS = 365


class Classifier(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.lstm, self.head = nn.LSTM(features, _HIDDEN, batch_first=True), nn.Linear(2 * _HIDDEN, 2)

    def forward(self, steps: Tensor) -> Tensor:
        tomorrow = self.lstm(steps)[0][:, -24 // _STEP_HOURS :]
        return self.head(torch.cat([tomorrow.mean(dim=1), tomorrow.amax(dim=1)], dim=-1))


def classify(table: pl.DataFrame, zone: Zone, events: dict[date, Floats], days: Sequence[date]) -> Floats:
    """Probabilities [day, event] from the evening before. `events` has the truth, of which only earlier days are used.

    Class weights distort probabilities, so Platt's scaling is fitted on every third week of the last year, held out.
    """
    first = table["time"][0].date() + DAY * 15
    past = [day for day in days_from(first, (days[0] - DAY - first).days) if np.isfinite(events[day]).all()]
    timeline = Timeline(table, zone, first - DAY, days[-1])
    steps = torch.from_numpy(
        np.stack([_steps(Inputs(timeline.on(day - DAY, time(18, 30)), 1)) for day in (*past, *days)])
    )
    truth = torch.tensor(np.stack([events[day] for day in past]), dtype=torch.float32)
    age = np.arange(len(past))[::-1]
    held_out = torch.from_numpy((age < _CALIBRATION_DAYS) & (age // 7 % 3 == 0))
    positives = truth[~held_out].sum(dim=0) + 1
    weighted = nn.BCEWithLogitsLoss(pos_weight=(~held_out).sum() / positives - 1)
    task = Task(
        lambda: Classifier(steps.shape[-1]),
        lambda network, rows, _: weighted(network(steps[rows]), truth[rows]),
        (~held_out).float(),
        torch.where(held_out)[0],
    )
    recipe = Recipe(
        epochs=40, samples_per_epoch=len(past), seeds=3, batch_size=64, learning_rate=0.01, weight_decay=0.05
    )
    networks, _ = fit_networks(task, recipe, 0, "Training the classifier")
    logits = open_graph(to_onnx(Mean(networks), {"steps": steps[:64]}))({"steps": steps.numpy()})

    def calibrated(event: int) -> Floats:
        # One example of each class at the far ends keeps the fit defined when no event fell into those weeks.
        x = np.append(logits[: len(past)][held_out, event], [-10, 10])[:, None]
        y = np.append(truth[held_out, event], [0, 1])
        return LogisticRegression(C=10).fit(x, y).predict_proba(logits[len(past) :, event, None])[:, 1]

    return np.stack([calibrated(0), calibrated(1)], axis=1)


def _steps(inputs: Inputs) -> Floats:
    """The last seven days and tomorrow, as shares of load: what was measured, and what the drivers say."""
    days = slice(TODAY - 6, TODAY + 2)
    drivers = {name: hours.reshape(-1, 24)[days] for name, hours in inputs.hourly_drivers.items()}
    measured = inputs.hourly[:, days]
    load, weather = measured[SERIES.index("load")], total_mw(measured, inputs.reported, WIND_AND_SOLAR)
    renewable, expected = total_mw(measured, inputs.reported, RENEWABLE), drivers["tso_load"] - residual_load(drivers)
    steady = np.nanmean(renewable - weather)
    columns = [
        np.log(weather / load / 0.15),
        4 * (renewable / load - 1),
        np.isfinite(load),
        np.log(expected / drivers["tso_load"] / 0.15),
        np.broadcast_to(3 * np.log(expected.sum(axis=1) / drivers["tso_load"].sum(axis=1) / 0.15)[:, None], load.shape),
        4 * ((expected + steady) / drivers["tso_load"] - 1),
        np.tanh(drivers["price"] / 30),
    ]
    return first_known(np.stack(columns), 0).reshape(len(columns), -1, _STEP_HOURS).mean(axis=-1).T.copy()
