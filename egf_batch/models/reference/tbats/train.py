"""Fitting `tbats` by maximum likelihood, with its structure chosen by AIC (De Livera et al. 2011)."""

from dataclasses import asdict, replace

import numpy as np
from scipy.optimize import minimize

from egf_batch.grid.arrays import Floats
from egf_batch.grid.quantities import SERIES
from egf_batch.models.base import Files
from egf_batch.models.reference.fitting import learnable, notes_file, recent_windows
from egf_batch.models.reference.statespace import box_cox, relative
from egf_batch.models.reference.tbats.predict import PLAIN, Tbats
from egf_batch.progress import progress
from egf_batch.training.job import Job

# The weekly season stops short of its seventh harmonic, which is the day's first.
_HARMONICS = ([2, 0], [4, 0], [8, 0], [11, 0], [4, 3], [8, 3], [4, 6], [8, 6], [11, 6])
_EVALUATIONS = 300
_UNFIT = 1e12


def train(job: Job) -> Files:
    """One set of parameters for a piece of each of the last four seasons."""
    windows = [(window.history_mw, learnable(window)) for window in recent_windows(job, 4, spacing_days=91)]
    fits = {}
    for row, name in enumerate(progress(SERIES, "Training tbats")):
        if pieces := [history_mw[row] for history_mw, usable in windows if usable[row]]:
            fits[name] = asdict(fit_series(np.stack(pieces), max(round(_EVALUATIONS * job.effort), 20)))
    return notes_file("tbats", {"series": fits})


def fit_series(pieces_mw: Floats, evaluations: int = _EVALUATIONS) -> Tbats:
    """Stepwise, as in the paper: the harmonics first, then the ARMA errors and the trend."""

    def judged(fit: Tbats) -> float:
        return aic(fit, pieces_mw)

    best = min((replace(PLAIN, harmonics=list(counts)) for counts in _HARMONICS), key=judged)
    best = _optimised(best, pieces_mw, evaluations)
    richer = replace(best, ar=[*best.ar, 0], ma=[0])
    best = min(best, _optimised(richer, pieces_mw, evaluations), key=judged)
    return min(best, _optimised(replace(best, trend=[0, 0.9]), pieces_mw, evaluations), key=judged)


def aic(fit: Tbats, pieces_mw: Floats) -> float:
    space = fit.state_space()
    explosive = bool(fit.ar) and np.abs(np.roots([1, *(-term for term in fit.ar)])).max() > 0.995
    if explosive or not space.forecastable:
        return _UNFIT
    variances = (space.errors(box_cox(pieces_mw, fit.power)) ** 2).mean(axis=1) + 1e-12
    deviance = pieces_mw.shape[1] * np.log(variances).sum() - 2 * (fit.power - 1) * np.log(relative(pieces_mw)).sum()
    return float(deviance + 2 * (len(_packed(fit)) + len(pieces_mw) * len(space.gain)))


def _packed(fit: Tbats) -> list[float]:
    return [fit.power, fit.alpha, *fit.gammas, *fit.trend, *fit.ar, *fit.ma]


def _optimised(start: Tbats, pieces_mw: Floats, evaluations: int) -> Tbats:
    cuts = np.cumsum([2, 4, len(start.trend), len(start.ar)])

    def unpacked(vector: Floats) -> Tbats:
        (power, alpha), *lists = (part.tolist() for part in np.split(vector, cuts))
        # A power just above zero is a logarithm with rounding errors.
        return Tbats(power if power > 0.01 else 0, start.harmonics, alpha, *lists)

    arma = len(start.ar) + len(start.ma)
    bounds = [(0, 1), (0, 1.5), *[(-0.1, 0.1)] * 4, *[(-0.2, 0.2), (0.8, 0.98)][: len(start.trend)], *[(-2, 2)] * arma]
    first = np.array(_packed(start))
    sizes = [0.3 if start.power < 0.5 else -0.3, 0.05, *[0.002] * 4, *[0.005, 0.05][: len(start.trend)], *[-0.1] * arma]
    options = {"maxfev": evaluations, "initial_simplex": np.vstack([first, first + np.diag(sizes)]), "fatol": 0.1}
    found = minimize(lambda x: aic(unpacked(x), pieces_mw), first, method="Nelder-Mead", bounds=bounds, options=options)
    return unpacked(found.x)
