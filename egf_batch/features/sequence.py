"""The features of the six networks that continue a sequence, for training and serving alike."""

from dataclasses import dataclass

import numpy as np

from egf_batch.features.blocks import bounded
from egf_batch.features.drivers import Named, recency, residual_load
from egf_batch.features.profiles import latest_profile
from egf_batch.features.signature import Signature
from egf_batch.features.terms import OPERATORS, standardised
from egf_batch.features.window import Window
from egf_batch.grid.arrays import Floats, first_known, latest_known, mean_of_known, moving_mean, ridge, stacked
from egf_batch.history.view import TODAY

CONTEXT_HOURS = 48
# Other simple forecasts, as distances from the anchor. They come first among a series' own features.
COMPARISONS = (
    "fading_miss",
    "miss_latest_day",
    "miss_last_8_days",
    "regression_quick",
    "operators",
    "measured_latest_day",
    "measured_last_week",
    "floor_7_days",
    "ceiling_7_days",
)
_DAY_KINDS = ("saturday", "sunday", "after_saturday", "after_sunday", "holiday_share")
_CALENDAR = ("day_sin", "day_cos", "week_sin", "week_cos", *_DAY_KINDS)
_DRIVEN = (*OPERATORS, "residual", "price_rank", "price")
_FLAGGED = ("tso_load", "tso_wind_onshore", "price")

# All that each of the two encodings can build.
PLAIN = Signature(shared=_CALENDAR)
WITH_DRIVERS = Signature(
    own=(*COMPARISONS, "error_inflation", "anchor_over_spread", "unit_over_spread"),
    shared=(
        *_DRIVEN,
        *(f"{name}_since_latest_day" for name in _DRIVEN),
        *_CALENDAR,
        *(f"{name}_published" for name in _FLAGGED),
        *("price_sign", "ahead", "freshness", "log_age_days"),
    ),
)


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


def plain(window: Window, signature: Signature = PLAIN) -> Encoding:
    """The measurements in MW, without holes, and the calendar."""
    calendar = stacked(window.calendar, signature.shared)[:, window.now - CONTEXT_HOURS : window.end].T
    series = len(window.inputs.targets)
    return Encoding(
        past=window.history_mw[:, -CONTEXT_HOURS:],
        own=np.zeros((series, len(calendar), 0), np.float32),
        shared=calendar,
        anchor_mw=np.zeros((series, window.horizon), np.float32),
        unit_mw=np.ones(series, np.float32),
    )


def with_drivers(window: Window, signature: Signature = WITH_DRIVERS) -> Encoding:
    """Each series as its distance from a regression on the drivers, NaN in holes, with covariates.

    Prices and fleets change faster than a network is retrained, so all is relative to the view's own weeks.
    """
    inputs, measured = window.inputs, window.measured_mw
    steps, drivers = np.arange(window.now - CONTEXT_HOURS, window.end), inputs.hourly_drivers
    driven = {name: standardised(drivers[driver]) for name, driver in OPERATORS.items()} | {
        "residual": standardised(residual_load(drivers)),
        "price_rank": inputs.price_rank * 1.7,
        "price": np.arcsinh(standardised(drivers["price"])),
    }
    operator, design = inputs.operator_mw, _design(driven, window.calendar)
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
    published = {name: inputs.published[name][steps // 24] for name in _FLAGGED}
    blind = np.outer(np.array(inputs.targets) != "load", ~published["tso_wind_onshore"] & (since > 0))

    by_day, here, week = misses.reshape(len(misses), -1, 24), anchor[:, steps], history[:, -168:]
    distances_mw = {
        "fading_miss": latest_known(misses, 1)[:, None] * np.exp(-since / 12),
        "miss_latest_day": latest_profile(by_day)[:, steps % 24],
        "miss_last_8_days": mean_of_known(by_day[:, -8:], 1)[:, steps % 24],
        "regression_quick": quick[:, steps] - here,
        "operators": np.where(operator[:, steps] > 0, operator[:, steps] - here, 0),
        "measured_latest_day": history[:, -24:][:, (steps - window.now) % 24] - here,
        "measured_last_week": week[:, (steps - window.now) % 168] - here,
        "floor_7_days": week.min(axis=1, keepdims=True) - here,
        "ceiling_7_days": week.max(axis=1, keepdims=True) - here,
    }
    own = {name: np.arcsinh(mw / unit[:, None]) for name, mw in distances_mw.items()} | {
        # The log of how much larger errors are for lack of a wind forecast.
        "error_inflation": np.log1p(blind * (0.3 * spread / unit)[:, None]),
        "anchor_over_spread": np.log1p(here / spread[:, None]),
        "unit_over_spread": np.broadcast_to(np.log(unit / spread)[:, None] + 1, here.shape),
    }
    latest_day = window.now - 24 + (steps - window.now) % 24
    shared = {
        **{name: values[steps] for name, values in (driven | window.calendar).items()},
        **{f"{name}_since_latest_day": values[steps] - values[latest_day] for name, values in driven.items()},
        **{f"{name}_published": flags for name, flags in published.items()},
        "price_sign": np.tanh(drivers["price"][steps] / 15),
        "ahead": since > 0,
        "freshness": np.exp(-since / 12),
        "log_age_days": np.log1p(since / 24),
    }
    return Encoding(
        past=np.clip(misses[:, window.now - CONTEXT_HOURS : window.now] / unit[:, None], -20, 20),
        own=bounded(stacked(own, signature.own, axis=-1)),
        shared=bounded(stacked(shared, signature.shared, axis=-1)),
        anchor_mw=here[:, CONTEXT_HOURS:],
        unit_mw=unit,
    )


def _design(driven: Named, calendar: Named) -> Floats:
    """[term, hour]. Bends let a plant switch on, and means over hours let it do so slowly."""
    costs = stacked(driven, ("price_rank", "residual"))
    bends = (np.maximum(term - np.array([[-0.8], [0], [0.8]]), 0) for term in costs)
    bent = np.concatenate([stacked(driven, ("price_rank", "price")), *bends])
    slow = [moving_mean(bent, 3, 2), moving_mean(costs, 11, 11)]
    sine, cosine = calendar["day_sin"], calendar["day_cos"]
    clock = np.stack([sine, cosine, 2 * sine * cosine, cosine**2 - sine**2])
    kinds = [stacked(calendar, _DAY_KINDS), clock * (calendar["saturday"] + calendar["sunday"])]
    return np.concatenate([stacked(driven, (*OPERATORS, "residual")), bent, *slow, clock, *kinds], dtype=np.float32)
