"""`sarima`: a regression on day type and drivers with seasonal ARIMA errors, by the hour.

Training stores coefficients. Here they are applied without a refit: the best linear prediction of an ARMA process
follows from its autocovariances alone, and equals what a Kalman filter gives.
"""

import json
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from egf_batch.features.inputs import Inputs
from egf_batch.features.shape import to_quarter_hours
from egf_batch.features.signature import Signature
from egf_batch.grid.arrays import Floats, stacked
from egf_batch.grid.calendar import DayType
from egf_batch.grid.quantities import DRIVERS
from egf_batch.models.base import Files, Predictor, as_signed, one_by_one

Doubles = NDArray[np.float64]

FILE = "sarima.json"
SEASON_HOURS = 24
REGRESSORS = ("saturday", "sunday", *DRIVERS)
SIGNATURE = Signature(shared=REGRESSORS)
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


def regressors(inputs: Inputs, names: tuple[str, ...] = REGRESSORS) -> Doubles:
    """[hour of the view, regressor]"""
    kinds = {"saturday": DayType.SATURDAY, "sunday": DayType.SUNDAY}
    by_name = {name: np.repeat(inputs.day_types == kind, 24) for name, kind in kinds.items()}
    # As a rank, the price keeps its coefficient through spikes and changes of regime.
    return stacked(by_name | inputs.hourly_drivers | {"price": inputs.price_rank}, names).astype(np.float64).T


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


def extend(slopes: Doubles, known: Floats, design: Doubles, weights: Doubles) -> Doubles:
    """Continue series [series, hour] to the end of `design`, which has the regressors from their first hour on.

    `slopes` is [series, regressor], and `weights` has each series' `prediction_weights`.
    """
    explained, hours = slopes @ design.T, known.shape[1]
    errors = known - explained[:, :hours]
    steps = (weights @ (errors[:, SEASON_HOURS:] - errors[:, :-SEASON_HOURS])[..., None])[..., 0]
    padding = np.zeros((len(steps), -steps.shape[1] % SEASON_HOURS))
    seasons = np.concatenate([steps, padding], axis=1).reshape(len(steps), -1, SEASON_HOURS)
    future = (errors[:, None, -SEASON_HOURS:] + seasons.cumsum(axis=1)).reshape(len(steps), -1)[:, : steps.shape[1]]
    return np.asarray(future + explained[:, hours:])


def load(files: Files) -> Predictor:
    notes = json.loads(files[FILE])
    signature = Signature.stored(notes, "sarima", SIGNATURE)
    # A series that training never saw is a smoothed daily profile with a memory of some hours.
    plain = Coefficients({}, [0.95], [], [], [-0.8])
    fits = [Coefficients(**notes["series"][name]) if name in notes["series"] else plain for name in signature.targets]
    slopes = np.array([[fit.regressors.get(name, 0.0) for name in signature.shared] for fit in fits])

    @cache
    def weights_of(row: int, ahead_hours: int) -> Doubles:
        return prediction_weights(fits[row], _CONTEXT_HOURS - SEASON_HOURS, ahead_hours)

    def predict(inputs: Inputs) -> Floats:
        design, stop = regressors(inputs, signature.shared), 24 * inputs.ahead.stop
        unknown = np.isnan(inputs.hourly.reshape(len(fits), -1))
        ends = np.maximum(unknown.shape[1] - np.argmin(unknown[:, ::-1], axis=1), _CONTEXT_HOURS)
        result = np.full((len(fits), inputs.leads * 24), np.nan, np.float32)
        for end in set(ends[inputs.reported].tolist()):  # nearly always one
            rows, start = np.flatnonzero(inputs.reported & (ends == end)), end - _CONTEXT_HOURS
            weights = np.array([weights_of(row, stop - end) for row in rows.tolist()])
            future = extend(slopes[rows], inputs.filled[rows, start:end], design[start:stop], weights)
            result[rows] = future[:, -inputs.leads * 24 :]
        return to_quarter_hours(inputs, result.reshape(len(fits), inputs.leads, 24, 1))

    return as_signed(signature, one_by_one(predict))
