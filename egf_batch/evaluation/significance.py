"""Whether one forecast is really better than another, or only lucky."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

MIN_DAYS = 10  # fewer cannot tell the variance of the difference


class Significance(NamedTuple):
    statistic: float  # negative where the first forecast has the lower loss
    p_value: float  # two-sided; half of it is the one-sided value in the direction of `statistic`
    days: int


def diebold_mariano(losses: ArrayLike, other_losses: ArrayLike, lead_days: int = 1) -> Significance:
    """The test of Diebold and Mariano (1995) that two forecasts have the same expected loss.

    Takes each forecast's loss on the same days, in order of time. Days on which either is NaN are left out, and with
    fewer than `MIN_DAYS` the result is NaN. Weather lasts, so the variance is Newey and West's (1987), over the cube
    root of the days and the overlap of the forecasts. Small samples are corrected as by Harvey et al. (1997).
    """
    difference = np.asarray(losses, np.float64) - np.asarray(other_losses, np.float64)
    difference = difference[~np.isnan(difference)]
    days = len(difference)
    if days < max(MIN_DAYS, 2 * lead_days):
        return Significance(math.nan, math.nan, days)
    mean = float(difference.mean())
    lags = min(round(days ** (1 / 3)) + lead_days - 1, days - 1)
    autocovariance = np.correlate(difference - mean, difference - mean, "full")[days - 1 : days + lags] / days
    variance = 2 * (1 - np.arange(lags + 1) / (lags + 1)) @ autocovariance - autocovariance[0]
    if variance <= 0:  # the same difference on every day
        return Significance(math.copysign(math.inf, mean), 0.0, days) if mean else Significance(0.0, 1.0, days)
    statistic = mean * math.sqrt((days + 1 - 2 * lead_days + lead_days * (lead_days - 1) / days) / variance)
    return Significance(statistic, _student_tails(statistic, days - 1), days)


def _student_tails(statistic: float, freedom: int) -> float:
    """Both tails of Student's t, as an integral over an angle: the daily job has no scipy."""

    def area_from(angle: float) -> float:
        angles = np.linspace(angle, np.pi / 2, 4001)
        return float(np.trapezoid(np.cos(angles) ** (freedom - 1), angles))

    return min(area_from(math.atan(abs(statistic) / math.sqrt(freedom))) / area_from(0), 1.0)
