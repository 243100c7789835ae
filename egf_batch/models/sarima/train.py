"""Fitting `sarima` with pmdarima, on the six weeks before the held-out days."""

import warnings
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pmdarima

from egf_batch.cpus import one_blas_thread
from egf_batch.features.inputs import Inputs
from egf_batch.grid.days import day_start
from egf_batch.grid.quantities import OPERATOR_FORECASTS, SERIES, WIND_AND_SOLAR
from egf_batch.history.view import TODAY
from egf_batch.models.base import Files
from egf_batch.models.sarima.predict import FILE, REGRESSORS, SEASON_HOURS, SIGNATURE, Coefficients, Doubles, regressors
from egf_batch.progress import progress
from egf_batch.store.documents import to_json
from egf_batch.training.job import Job

Orders = tuple[int, int, int, int]  # p, q, P, Q

_USUAL_ORDERS: Orders = (1, 1, 0, 1)
_SEARCHED_ORDERS: tuple[Orders, ...] = (
    _USUAL_ORDERS,
    (1, 0, 0, 1),
    (2, 0, 0, 1),
    (2, 1, 0, 1),
    (1, 2, 0, 1),
    (1, 1, 1, 1),
)
_MIN_HOURS = 10 * 24


def train(job: Job) -> Files:
    inputs = Inputs(job.timeline.as_of(day_start(job.unseen_from, job.timeline.zone)), leads=1)
    measured = np.isfinite(inputs.hourly).reshape(len(SERIES), -1)
    values, design = inputs.filled.astype(np.float64), regressors(inputs)
    published = {name for name, days in inputs.published.items() if days[TODAY - 14 : TODAY].mean() > 0.5}
    fits = {}
    for row, name in enumerate(progress(SERIES, "Training sarima")):
        hours = np.flatnonzero(measured[row])
        if len(hours) >= _MIN_HOURS:
            span = slice(hours[0], hours[-1] + 1)
            orders = _SEARCHED_ORDERS if job.search else (_USUAL_ORDERS,)
            # Where the operators forecast a series, only their error is modelled. Left free, the slope on their
            # forecast follows its hourly wiggles, comes out well below one, and misses every storm.
            fixed = {driver: 1.0 for driver in published if driver == OPERATOR_FORECASTS.get(name)}
            rest = values[row] - design @ [fixed.get(regressor, 0.0) for regressor in REGRESSORS]
            free = [*(() if name in WIND_AND_SOLAR else ("saturday", "sunday")), *(() if fixed else published)]
            if fit := fit_series(rest[span], design[span], free, orders):
                fits[name] = asdict(replace(fit, regressors=fit.regressors | fixed))
    return {FILE: to_json(SIGNATURE.to_notes() | {"series": fits})}


def fit_series(values: Doubles, design: Doubles, names: list[str], orders: tuple[Orders, ...]) -> Coefficients | None:
    """The fit of least AIC among `orders`, or None for a series that repeats itself exactly."""
    # Differencing here halves the state that pmdarima filters, and units of spread help its optimiser.
    y, x = (part[SEASON_HOURS:] - part[:-SEASON_HOURS] for part in (values, design))
    columns = [column for column, name in enumerate(REGRESSORS) if name in names and x[:, column].std() > 0]
    if y.std() == 0:
        return None
    scales = x[:, columns].std(axis=0)
    exogenous = x[:, columns] / scales if columns else None
    with warnings.catch_warnings(), one_blas_thread():
        warnings.simplefilter("ignore")  # about start values and the last digits of convergence
        arima = partial(pmdarima.ARIMA, with_intercept=False, maxiter=25, concentrate_scale=True)
        models = (arima((p, 0, q), (sp, 0, sq, SEASON_HOURS)) for p, q, sp, sq in orders)
        fits = [model.fit(y / y.std(), exogenous, cov_type="none") for model in models]
    best = min(fits, key=lambda fit: fit.aic()).arima_res_
    terms = dict(zip(best.param_names, best.params.tolist(), strict=True))
    if not np.isfinite(best.params).all():
        return None
    slopes = best.params[: len(columns)] * y.std() / scales

    def lags(prefix: str) -> list[float]:
        return [value for name, value in terms.items() if name.startswith(prefix)]

    by_name = {REGRESSORS[column]: slope for column, slope in zip(columns, slopes.tolist(), strict=True)}
    return Coefficients(by_name, lags("ar.L"), lags("ma.L"), lags("ar.S"), lags("ma.S"))
