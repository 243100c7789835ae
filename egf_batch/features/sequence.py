"""What the six networks are given, built by this one piece of code for training and serving."""

from dataclasses import dataclass

import numpy as np

from egf_batch.features.drivers import LOAD, ONSHORE, PRICE, recency, residual_load
from egf_batch.features.profiles import latest_profile
from egf_batch.features.terms import standardised
from egf_batch.features.window import Window
from egf_batch.grid.arrays import Floats, first_known, latest_known, mean_of_known, moving_mean, ridge
from egf_batch.grid.quantities import SERIES
from egf_batch.history.view import TODAY

CONTEXT_HOURS = 48
COMPARISONS = 9  # the first of `own` are other simple forecasts, as distances from the anchor
ERROR_INFLATION = COMPARISONS  # the next is the log of how much larger errors are for lack of a wind forecast


@dataclass(frozen=True)
class Encoding:
    """A value in MW is `anchor_mw + unit_mw * value`. A step is an hour, from `CONTEXT_HOURS` before now to the end."""

    past: Floats  # [series, CONTEXT_HOURS]
    own: Floats  # [series, step, feature]
    shared: Floats  # [step, feature]
    anchor_mw: Floats  # [series, hour from now]
    unit_mw: Floats  # [series]

    def in_mw(self, values: Floats) -> Floats:
        """[series, hour up to the end, level]"""
        return self.anchor_mw[:, -values.shape[1] :, None] + self.unit_mw[:, None, None] * values


def plain(window: Window) -> Encoding:
    """The measurements in MW, without holes, and the calendar."""
    calendar = window.calendar[:, window.now - CONTEXT_HOURS : window.end].T
    return Encoding(
        past=window.history_mw[:, -CONTEXT_HOURS:],
        own=np.zeros((len(SERIES), len(calendar), 0), np.float32),
        shared=calendar,
        anchor_mw=np.zeros((len(SERIES), window.horizon), np.float32),
        unit_mw=np.ones(len(SERIES), np.float32),
    )


def with_drivers(window: Window) -> Encoding:
    """Each series as its distance from a regression on the drivers, NaN in holes, with covariates.

    Prices and fleets change faster than a network is retrained, so all is relative to the view's own weeks.
    """
    inputs, measured = window.inputs, window.measured_mw
    steps = np.arange(window.now - CONTEXT_HOURS, window.end)
    drivers = inputs.hourly_drivers.reshape(len(inputs.drivers), -1)
    grid = np.stack([*standardised(drivers[:PRICE]), standardised(residual_load(drivers))])
    price = np.stack([inputs.price_rank * 1.7, np.arcsinh(standardised(drivers[PRICE]))])
    operator, design = inputs.operator_mw, _design(grid, price, window.calendar)
    anchor, quick = (
        np.maximum(first_known(operator + ridge(design, measured - operator, weights, penalty=8), 0), 0)
        for weights in (recency(len(inputs.view.days), half_life) for half_life in (8, 2))
    )

    history = window.history_mw
    spread = history.std(axis=1) + 0.01 * history.mean(axis=1) + 1
    misses = (measured - anchor)[:, : 24 * (TODAY + 1)]
    usual_miss = first_known(mean_of_known(np.abs(misses[:, -21 * 24 :]), 1), 0)
    unit = usual_miss + 0.1 * spread
    since = np.maximum(steps - window.now + 1, 0)
    published = inputs.published[[LOAD, ONSHORE, PRICE]][:, steps // 24]
    blind = np.outer(np.array(SERIES) != "load", ~published[1] & (since > 0))

    by_day, here, week = misses.reshape(len(SERIES), -1, 24), anchor[:, steps], history[:, -168:]
    comparisons = [
        latest_known(misses, 1)[:, None] * np.exp(-since / 12),
        latest_profile(by_day)[:, steps % 24],
        mean_of_known(by_day[:, -8:], 1)[:, steps % 24],
        quick[:, steps] - here,
        np.where(operator[:, steps] > 0, operator[:, steps] - here, 0),
        history[:, -24:][:, (steps - window.now) % 24] - here,
        week[:, (steps - window.now) % 168] - here,
        week.min(axis=1, keepdims=True) - here,
        week.max(axis=1, keepdims=True) - here,
    ]
    own = [
        *(np.arcsinh(distance / unit[:, None]) for distance in comparisons),
        np.log1p(blind * (0.3 * spread / unit)[:, None]),
        np.log1p(here / spread[:, None]),
        np.broadcast_to(np.log(unit / spread)[:, None] + 1, here.shape),
    ]
    driven = np.concatenate([grid, price])
    shared = [
        driven[:, steps],
        driven[:, steps] - driven[:, window.now - 24 + (steps - window.now) % 24],
        window.calendar[:, steps],
        published,
        np.stack([np.tanh(drivers[PRICE, steps] / 15), since > 0, np.exp(-since / 12), np.log1p(since / 24)]),
    ]
    return Encoding(
        past=np.clip(misses[:, window.now - CONTEXT_HOURS : window.now] / unit[:, None], -20, 20),
        own=np.clip(first_known(np.stack(own, axis=-1), 0), -8, 8),
        shared=np.clip(np.concatenate(shared, dtype=np.float32).T, -8, 8),
        anchor_mw=here[:, CONTEXT_HOURS:],
        unit_mw=unit,
    )


def _design(grid: Floats, price: Floats, calendar: Floats) -> Floats:
    """[term, hour]. Bends let a plant switch on, and means over hours let it do so slowly."""
    bent = np.concatenate(
        [price, *(np.maximum(term - np.array([[-0.8], [0], [0.8]]), 0) for term in (price[0], grid[-1]))]
    )
    slow = [moving_mean(bent, 3, 2), moving_mean(np.stack([price[0], grid[-1]]), 11, 11)]
    sine, cosine = calendar[:2]
    clock = np.stack([sine, cosine, 2 * sine * cosine, cosine**2 - sine**2])
    kinds = [calendar[4:], clock * calendar[4:6].sum(axis=0)]
    return np.concatenate([grid, bent, *slow, clock, *kinds], dtype=np.float32)
