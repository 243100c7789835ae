"""`sarima`: a regression on day type and drivers with seasonal ARIMA errors, by the hour.

Training stores coefficients. Here they are applied without a refit: the best linear prediction of an ARMA process
follows from its autocovariances alone, and equals what a Kalman filter gives.
"""

import json
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from egf_batch.features.drivers import PRICE
from egf_batch.features.inputs import Inputs
from egf_batch.features.shape import to_quarter_hours
from egf_batch.grid.arrays import Floats
from egf_batch.grid.calendar import DayType
from egf_batch.grid.quantities import DRIVERS, SERIES
from egf_batch.models.base import Files, Predictor

Doubles = NDArray[np.float64]

FILE = "sarima.json"
SEASON_HOURS = 24
REGRESSORS = ("saturday", "sunday", *DRIVERS)
_CONTEXT_HOURS = 14 * 24
_SPECTRUM_POINTS = 2**14


@dataclass(frozen=True)
class Coefficients:
    """Of one series, in statsmodels' signs. The model is (p,0,q)(P,1,Q) with a season of 24 hours."""

    regressors: dict[str, float]
    ar: list[float]
    ma: list[float]
    seasonal_ar: list[float]
    seasonal_ma: list[float]


def regressors(inputs: Inputs) -> Doubles:
    """[hour of the view, regressor]"""
    kinds = np.repeat([inputs.day_types == DayType.SATURDAY, inputs.day_types == DayType.SUNDAY], 24, axis=1)
    drivers = inputs.hourly_drivers.reshape(len(DRIVERS), -1).astype(np.float64)
    # As a rank, the price keeps its coefficient through spikes and changes of regime.
    drivers[PRICE] = inputs.price_rank
    return np.concatenate([kinds, drivers]).T


def prediction_weights(fit: Coefficients, known: int, ahead: int) -> Doubles:
    """[ahead, known]: the next seasonal differences of the regression's errors as sums of the known ones."""

    def spectrum(terms: list[float], seasonal_terms: list[float], sign: int) -> Doubles:
        seasonal = np.zeros(len(seasonal_terms) * SEASON_HOURS + 1)
        seasonal[::SEASON_HOURS] = [1, *(sign * term for term in seasonal_terms)]
        waves = np.fft.rfft(np.convolve([1, *(sign * term for term in terms)], seasonal), _SPECTRUM_POINTS)
        return np.asarray(waves.real**2 + waves.imag**2)

    autocovariance = np.fft.irfft(spectrum(fit.ma, fit.seasonal_ma, 1) / spectrum(fit.ar, fit.seasonal_ar, -1))
    by_lag = autocovariance[np.abs(np.arange(1 - known, known + ahead))]
    covariance = sliding_window_view(by_lag, known + ahead)[::-1]
    return np.asarray(np.linalg.solve(covariance[:, :known], covariance[:, known:]).T)


def extend(fit: Coefficients, known: Doubles, design: Doubles, weights: Doubles) -> Doubles:
    """Continue a series to the end of `design`, which has its regressors from the series' first hour on."""
    explained = design @ [fit.regressors.get(name, 0.0) for name in REGRESSORS]
    errors = known - explained[: len(known)]
    steps = weights @ (errors[SEASON_HOURS:] - errors[:-SEASON_HOURS])
    seasons = np.concatenate([steps, np.zeros(-len(steps) % SEASON_HOURS)]).reshape(-1, SEASON_HOURS)
    future = (errors[-SEASON_HOURS:] + seasons.cumsum(axis=0)).ravel()[: len(steps)]
    return np.asarray(future + explained[len(known) :])


def load(files: Files) -> Predictor:
    stored = json.loads(files[FILE])["series"]
    fits = {name: Coefficients(**fit) for name, fit in stored.items()}
    # A series that training never saw is a smoothed daily profile with a memory of some hours.
    plain = Coefficients({}, [0.95], [], [], [-0.8])
    weights: dict[tuple[str, int], Doubles] = {}

    def predict(inputs: Inputs) -> Floats:
        design, stop = regressors(inputs), 24 * inputs.ahead.stop
        flat = inputs.hourly.reshape(len(SERIES), -1)
        filled = inputs.filled.astype(np.float64)
        result = np.full((len(SERIES), inputs.leads * 24), np.nan, np.float32)
        for row in np.flatnonzero(inputs.reported):
            name, fit = SERIES[row], fits.get(SERIES[row], plain)
            end = max(int(np.flatnonzero(~np.isnan(flat[row]))[-1]) + 1, _CONTEXT_HOURS)
            if (name, stop - end) not in weights:
                weights[name, stop - end] = prediction_weights(fit, _CONTEXT_HOURS - SEASON_HOURS, stop - end)
            start = end - _CONTEXT_HOURS
            future = extend(fit, filled[row, start:end], design[start:stop], weights[name, stop - end])
            result[row] = future[-inputs.leads * 24 :]
        return to_quarter_hours(inputs, result.reshape(len(SERIES), inputs.leads, 24, 1))

    return predict
