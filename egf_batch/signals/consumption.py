"""Forecasts of net import and of the CO2 intensity of consumption, from the forecast mix and the traced history."""

from collections.abc import Callable

import numpy as np

from egf_batch.features.inputs import Inputs
from egf_batch.grid.arrays import Floats, first_known, mean_of_known
from egf_batch.grid.days import SLOTS
from egf_batch.history.view import TODAY

_MIN_SLOTS = 3 * SLOTS


def consumption_formula(inputs: Inputs, gap_mw: Floats, intensity: Floats) -> Callable[[Floats, Floats], Floats]:
    """From a forecast's gap (load less generation) and production intensity to [net import, consumed intensity].

    The arguments are the same two as measured, [day, slot]. Net import follows the gap. Consumption differs from
    production in step with the imports, and the more so the further production is from the neighbours' intensity.
    """
    net_mw = inputs.view.past("net_import")

    def trade_terms(net: Floats, produced: Floats) -> list[Floats]:
        return [produced, net, np.maximum(net, 0), np.maximum(net, 0) * produced]

    net_import = _fitted([first_known(gap_mw, 0) if np.isnan(gap_mw).all() else gap_mw], net_mw)
    shift = _fitted(trade_terms(net_mw, intensity), inputs.view.past("co2_intensity_consumed") - intensity)

    def apply(gap: Floats, produced: Floats) -> Floats:
        net = net_import([first_known(gap, 0)])
        return np.stack([net, produced + shift(trade_terms(net, produced))])

    return apply


def _fitted(terms: list[Floats], target: Floats) -> Callable[[list[Floats]], Floats]:
    """A least-squares fit on [day, slot] that favours recent days, plus its last week's miss at each clock time."""
    design = np.stack(terms, axis=-1).astype(np.float64)
    known = np.isfinite(design).all(axis=-1) & np.isfinite(target)
    if known.sum() < _MIN_SLOTS:
        return lambda ahead: np.full_like(ahead[0], np.nan)
    mean, spread = design[known].mean(axis=0), design[known].std(axis=0) + 1e-6
    root = np.broadcast_to(0.5 ** (np.arange(TODAY, -1, -1)[:, None] / 28), known.shape)[known]
    x, y = (design[known] - mean) / spread * root[:, None], (target[known] - target[known].mean()) * root
    slopes = np.linalg.solve(x.T @ x + np.eye(len(terms)), x.T @ y) / spread
    misses = target - design @ slopes
    usual = first_known(mean_of_known(misses[-8:], axis=0), mean_of_known(misses, axis=(0, 1)))

    def predict(ahead: list[Floats]) -> Floats:
        # Hindcasts come thinned to every few slots.
        stride = SLOTS // ahead[0].shape[-1]
        return np.asarray(np.stack(ahead, axis=-1) @ slopes + usual[stride // 2 :: stride], np.float32)

    return predict
