"""Fitting `var` with statsmodels, on the last year."""

import numpy as np
from statsmodels.tsa.vector_ar.var_model import VAR

from egf_batch.grid.quantities import SERIES
from egf_batch.models.base import Files
from egf_batch.models.reference.fitting import learnable, notes_file, recent_windows
from egf_batch.models.reference.var.predict import stationary
from egf_batch.training.job import Job

_PIECE_DAYS = 28
_PIECES = 13
_ORDERS = (1, 2, 3, 4, 6, 12, 24, 25, 26)
_HOURS_PER_COEFFICIENT = 10


def train(job: Job) -> Files:
    windows = list(recent_windows(job, _PIECES, _PIECE_DAYS))
    rows = np.flatnonzero(learnable(windows[0]))
    if len(rows) < 2:  # no vector to regress
        return notes_file("var", {"series": [], "lag_order": 1})
    # Each piece is as its own view has it. The few hours at their seams do no harm among thousands.
    values = np.concatenate([stationary(window)[0][rows, -24 * _PIECE_DAYS :] for window in windows[::-1]], axis=1).T
    # Series that move in exact step would make the errors' covariance singular.
    values = values + np.random.default_rng(job.seed).normal(0, 0.01, values.shape)
    orders = [order for order in _ORDERS if order * len(rows) * _HOURS_PER_COEFFICIENT <= len(values)]
    # All orders are judged on the same hours.
    fits = [VAR(values[orders[-1] - order :]).fit(order, trend="n") for order in orders]
    best = min((fit for fit in fits if fit.is_stable()), key=lambda fit: fit.aic, default=fits[0])
    notes = {
        "series": [SERIES[row] for row in rows],
        "lag_order": best.k_ar,
        "aic_by_order": {str(fit.k_ar): float(fit.aic) for fit in fits},
        "coefficients": best.coefs.round(6).tolist(),
    }
    return notes_file("var", notes)
