"""Fitting `bagged-ets` with statsmodels: Box-Cox, STL, and one ETS for each bootstrapped copy of a series."""

import warnings
from dataclasses import asdict

import numpy as np
import polars as pl
from statsmodels.base.transform import BoxCox
from statsmodels.tsa.holtwinters import ExponentialSmoothing
from statsmodels.tsa.seasonal import STL

from egf_batch.features.window import HISTORY_HOURS
from egf_batch.grid.arrays import Floats
from egf_batch.grid.quantities import SERIES
from egf_batch.models.base import Files
from egf_batch.models.reference.bagged_ets.predict import SEASON_HOURS, Ets, bootstrapped
from egf_batch.models.reference.fitting import learnable, notes_file, recent_windows
from egf_batch.models.reference.statespace import box_cox, relative
from egf_batch.progress import progress
from egf_batch.store.documents import to_parquet
from egf_batch.training.job import Job


def train(job: Job) -> Files:
    window = next(recent_windows(job, 1, spacing_days=0))
    random, to_remainder, fits = np.random.default_rng(job.seed), remainder_matrix(), {}
    for row in progress(np.flatnonzero(learnable(window)), "Training bagged-ets"):
        history_mw = window.history_mw[row]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about the last digits of convergence
            _, power = BoxCox().transform_boxcox(relative(history_mw), bounds=(0, 1), window_length=SEASON_HOURS)
            power = round(float(power), 2)
            values = box_cox(history_mw, power)
            members = [fit_ets(copy) for copy in bootstrapped(values, values @ to_remainder, random)]
        fits[SERIES[row]] = {"power": power, "members": [asdict(member) for member in members]}
    table = to_parquet(pl.DataFrame({"weight": to_remainder.ravel()}))
    return {"bagged-ets.parquet": table, **notes_file("bagged-ets", {"series": fits})}


def remainder_matrix() -> Floats:
    """[hour, hour]: a series times this is its STL remainder, so that serving needs no statsmodels."""
    impulses = np.eye(HISTORY_HOURS)
    remainders = [STL(impulse, SEASON_HOURS, seasonal=13).fit(inner_iter=2).resid for impulse in impulses]
    return np.array(remainders, np.float32)


def fit_ets(values: Floats) -> Ets:
    """With or without a damped trend, by AICc. The one without is always forecastable."""
    fits = {}
    for trend in (None, "add"):
        fit = ExponentialSmoothing(
            values,
            trend=trend,
            damped_trend=bool(trend),
            seasonal="add",
            seasonal_periods=SEASON_HOURS,
            initialization_method="heuristic",
        ).fit(use_brute=False)
        alpha, gamma, share, damping = (
            float(np.nan_to_num(fit.params[name]))
            for name in ("smoothing_level", "smoothing_seasonal", "smoothing_trend", "damping_trend")
        )
        fits[Ets(alpha, gamma, alpha * share, damping)] = fit.aicc
    return min(fits, key=lambda ets: (not ets.state_space().forecastable, fits[ets]))
