"""The probability of rare days, read off the ensemble and its recent errors."""

import math

import numpy as np

from egf_batch.grid.arrays import Flags, Floats
from egf_batch.grid.quantities import GENERATION, SERIES, WIND_AND_SOLAR
from egf_batch.grid.thresholds import Thresholds
from egf_batch.signals.derived import UNITS
from egf_batch.signals.fleet import total_mw

EVENTS = ("dark_lull", "renewable_surplus")
_NAMES = (*SERIES, *UNITS)  # of a forecast's rows
_PRIOR_MISS, _PRIOR_DAYS = 0.15, 0.3


def margins(values: Floats, reported: Flags, thresholds: Thresholds) -> Floats:
    """[event, ...] from [name, ..., slot]: the log of how far a day is past each threshold, positive for an event."""
    load_mw = values[SERIES.index("load")]
    renewable_mw = values[_NAMES.index("renewable_share")] / 100 * total_mw(values, reported, GENERATION)
    # The hour that spring skips counts for nothing; a longer hole leaves the day undecided.
    whole = np.isnan(renewable_mw + load_mw).mean(axis=-1) < 0.05
    with np.errstate(invalid="ignore", divide="ignore"):
        weather_share = np.nansum(total_mw(values, reported, WIND_AND_SOLAR), axis=-1) / np.nansum(load_mw, axis=-1)
        slots = math.ceil(thresholds.surplus_hours * load_mw.shape[-1] / 24)
        held_share = np.sort(np.nan_to_num(renewable_mw / load_mw), axis=-1)[..., -slots]
    past = [
        thresholds.dark_lull_percent / 100 / np.maximum(weather_share, 1e-3),
        np.maximum(held_share, 1e-3) * 100 / thresholds.surplus_percent,
    ]
    return np.log(np.where(whole, past, np.nan))


def event_probabilities(
    median: Floats, hindcasts: tuple[Floats, ...], reported: Flags, thresholds: Thresholds
) -> Floats:
    """[event, lead] for the ensemble's median [name, lead, slot]. NaN in a zone without measured load.

    `hindcasts` are its medians of earlier days and how they came out, each [day, name, lead, slot].
    """
    expected = margins(median, reported, thresholds)
    then, outcome = (margins(np.moveaxis(days, 0, 1), reported, thresholds) for days in hindcasts)
    misses = outcome - then  # [event, day, lead]
    # A day of strong wind errs less, in proportion, than a calm one: days like this one count most.
    weights = np.nan_to_num(np.exp(-np.abs(then - expected[:, None]) / 0.7) * np.isfinite(misses))
    misses = np.nan_to_num(misses)
    total = weights.sum(axis=1)
    bias = (weights * misses).sum(axis=1) / (total + 10)
    spread = ((weights * np.abs(misses - bias[:, None])).sum(axis=1) + _PRIOR_MISS * _PRIOR_DAYS) / (
        total + _PRIOR_DAYS
    )
    # A logistic curve whose mean absolute deviation is that spread.
    return np.asarray(0.5 + 0.5 * np.tanh((expected + bias) / spread * math.log(2)))
