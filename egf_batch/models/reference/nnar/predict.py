"""`nnar`: NNAR(p,P,k), the mean of small networks on a series' own lags, with intervals from simulated paths."""

import numpy as np

from egf_batch.features.inputs import Inputs
from egf_batch.features.window import Window, mirrored, quantiles_of
from egf_batch.graphs import open_graph
from egf_batch.grid.arrays import Floats
from egf_batch.grid.tables import MEDIAN
from egf_batch.models.base import Files, Predictor, as_signed, one_by_one
from egf_batch.models.reference.stored import file_ending, notes_of

MAX_ORDER = 26  # p, which each series chooses for itself
SEASONAL_ORDER = 7  # P: a week of days
LAGS_HOURS = np.union1d(np.arange(1, MAX_ORDER + 1), 24 * np.arange(1, SEASONAL_ORDER + 1))
_PATHS = 20


def scaled(window: Window) -> tuple[Floats, Floats, Floats]:
    """The history [series, hour] against its own mean and spread [series, 1] in MW."""
    history = window.history_mw
    mean = history.mean(axis=1, keepdims=True)
    spread = history.std(axis=1, keepdims=True) + 0.01 * mean + 1
    return (history - mean) / spread, mean, spread


def load(files: Files) -> Predictor:
    (notes, signature), graph = notes_of(files), open_graph(file_ending(files, ".onnx"))
    error_sizes = np.array(notes["error_by_hour"], np.float32)  # [hour of the day, series]
    unlearned = np.array([name not in notes["series"] for name in signature.targets])
    longest = int(LAGS_HOURS[-1])

    def predict(inputs: Inputs) -> Floats:
        window = Window(inputs)
        history, mean_mw, spread_mw = scaled(window)
        # The first path has no noise, and is the point forecast.
        noise = mirrored(window.random().normal(size=(window.horizon, len(signature.targets), _PATHS // 2)))
        noise = np.pad(noise, ((0, 0), (0, 0), (1, 0))).swapaxes(1, 2)
        paths = np.zeros((1 + _PATHS, len(signature.targets), longest + window.horizon), np.float32)
        paths[..., :longest] = history[:, -longest:]
        floor = (-mean_mw / spread_mw)[:, 0]
        for hour in range(window.horizon):
            at = longest + hour
            expected = graph({"lags": paths[..., at - LAGS_HOURS]}).mean(axis=-1)
            expected[:, unlearned] = paths[:, unlearned, at - 24]
            paths[..., at] = np.maximum(expected + noise[hour] * error_sizes[(window.now + hour) % 24], floor)
        levels = quantiles_of(np.moveaxis(paths[1:, :, longest:], 0, -1))
        levels += (paths[0, :, longest:] - levels[..., MEDIAN])[..., None]
        return window.forecast(mean_mw[..., None] + spread_mw[..., None] * levels)

    return as_signed(signature, one_by_one(predict))
