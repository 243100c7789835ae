"""Intervals that hold: conformal calibration on a model's recent out-of-sample errors.

A model says how wide its errors are likely to be, if it can. Recent errors, measured in those widths, then give the
quantiles by series and lead, with a correction by time of day.
"""

import numpy as np

from egf_batch.forecasting.seams import joined
from egf_batch.grid.arrays import Floats, first_known, moving_mean
from egf_batch.grid.days import SLOTS
from egf_batch.grid.tables import LEVELS, MEDIAN

# Neighbouring errors are nearly the same, so every third slot tells as much as all, and meets each quarter equally.
STRIDE = 3
SAMPLED = slice(1, None, STRIDE)

_LEVELS = np.array(LEVELS, np.float32)
# The quantiles of a usual error, in widths from the median to the 10 % or 90 % level.
_USUAL_SHAPE = np.array([-1.36, -1, -0.5, 0, 0.5, 1, 1.36], np.float32)
_PRIOR = 1.1 * _USUAL_SHAPE  # before any error is seen: a little wider than claimed
_PRIOR_DAYS = 2
_HALF_LIFE_DAYS = 21  # counted in hindcasts
_SAMPLES_PER_DAY = 3  # how many independent errors a day is worth
_TIME_OF_DAY_PRIOR_DAYS = 20
_WIDTH_PER_MEAN_ERROR = 1.6


def calibrate(
    median: Floats, widths: Floats | None, errors: Floats, past_widths: Floats | None, usual: Floats
) -> Floats:
    """Quantiles [series, lead, slot, level] around a median [series, lead, slot].

    `widths` [2, series, lead, slot] are the model's own, below and above. `errors` [day, series, lead, slot / STRIDE]
    are measured less forecast, oldest day first and NaN where unknown, with `past_widths` [day, 2, ...] beside them.
    `usual` [series] is the size of error to expect of a model that has neither widths nor errors.
    """
    age_days = np.arange(len(errors), 0, -1, dtype=np.float32)[:, None, None, None]
    weights = np.exp2(-age_days / _HALF_LIFE_DAYS) * ~np.isnan(errors)
    errors = first_known(errors, 0)
    if widths is None or past_widths is None:
        # With no word from the model, its errors by time of day are its widths.
        overall = _shrunk_mean(np.abs(errors), weights, usual[:, None, None], 0.01)
        by_time = _WIDTH_PER_MEAN_ERROR * _by_time_of_day(np.abs(errors), weights, overall, 0.5) + 1e-3
        scores: Floats = errors / by_time
        widths = np.stack([_on_all_slots(by_time)] * 2)
    else:
        scores = first_known(errors / np.where(errors < 0, past_widths[:, 0], past_widths[:, 1]), 0)
        sizes, overall = _sizes(scores, weights)
        by_time = _by_time_of_day(sizes, weights, overall, _TIME_OF_DAY_PRIOR_DAYS) / overall
        scores = scores / by_time
        widths = widths * _on_all_slots(by_time)

    factors = _score_quantiles(scores, weights)[:, :, None]
    offsets: Floats = np.where(factors < 0, widths[0, ..., None], widths[1, ..., None]) * factors
    # The band widens from one day to the next, but not in one step.
    offsets = np.moveaxis(joined(np.moveaxis(offsets, -1, 0)), 0, -1)
    offsets = np.sort(np.where(_LEVELS < 0.5, np.minimum(offsets, 0), np.maximum(offsets, 0)), axis=-1)
    return median[..., None] + offsets


def _sizes(scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each score's size, capped so that one wild day counts little, and their mean."""
    sizes = np.abs(scores)
    sizes = np.minimum(sizes, 5 * _shrunk_mean(sizes, weights, np.float32(0.6), 1))
    return sizes, _shrunk_mean(sizes, weights, np.float32(0.6), 1)


def _shrunk_mean(values: Floats, weights: Floats, prior: Floats | np.float32, prior_weight: float) -> Floats:
    """[series, lead, 1]"""
    total = (values * weights).sum(axis=(0, 3))[..., None] + prior * prior_weight
    return np.asarray(total / (weights.sum(axis=(0, 3))[..., None] + prior_weight))


def _by_time_of_day(values: Floats, weights: Floats, overall: Floats, prior_days: float) -> Floats:
    total, weight = (moving_mean(part.sum(axis=0), 2, 2) for part in (values * weights, weights))
    return np.asarray((total + overall * prior_days) / (weight + prior_days))


def _on_all_slots(sampled: Floats) -> Floats:
    return np.repeat(sampled, STRIDE, axis=-1)


def _score_quantiles(scores: Floats, weights: Floats) -> Floats:
    """[series, lead, level]: weighted quantiles, in order and with the median held at zero."""
    days = (weights > 0).any(axis=3).sum(axis=0, dtype=np.float32)[..., None]
    by_size = _USUAL_SHAPE * _WIDTH_PER_MEAN_ERROR * _sizes(scores, weights)[1]
    shape = (*scores.shape[1:3], len(scores) * SLOTS // STRIDE)
    scores, weights = (np.moveaxis(part, 0, 2).reshape(shape) for part in (scores, weights))
    order = np.argsort(scores, axis=-1)
    cumulative = np.take_along_axis(weights, order, -1).cumsum(axis=-1)
    # A quantile of few samples covers less than its level, by about the conformal (n + 1) / n at each end.
    # Forecasts of later days overlap, and so share more of their errors.
    samples = _SAMPLES_PER_DAY * days / np.sqrt(np.arange(1, days.shape[1] + 1, dtype=np.float32))[:, None]
    levels = np.clip(0.5 + (_LEVELS - 0.5) * (1 + 2 / (samples + 1)), 0.005, 0.995)
    ranks = np.argmax(cumulative[:, :, None] >= (levels * cumulative[..., -1:])[..., None], axis=-1)
    seen = np.take_along_axis(scores, np.take_along_axis(order, ranks, -1), -1)
    # A few weeks tell the size of the errors much better than their tails, so the usual shape has half the say.
    factors = (days * (seen + by_size) / 2 + _PRIOR_DAYS * _PRIOR) / (days + _PRIOR_DAYS)
    # A model that has lately been off to one side keeps its median, so its band still has to reach the other side.
    factors[..., :MEDIAN] = np.minimum(factors[..., :MEDIAN], 0.1 * _PRIOR[:MEDIAN])
    factors[..., MEDIAN:] = np.maximum(factors[..., MEDIAN:], 0.1 * _PRIOR[MEDIAN:])
    factors[..., MEDIAN] = 0
    return np.asarray(factors, np.float32)
