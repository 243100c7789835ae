"""The inputs of `lstm` and `trees`, built by this one piece of code for training and serving.

A sample is one series on one delivery day, as 24 hourly steps. Everything is relative to the last weeks, so that
one network serves all series and outlives changes of capacity and prices.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any

import numpy as np

from egf_batch.features.drivers import FORECAST_SERIES, LOAD, OFFSHORE, ONSHORE, PRICE, SOLAR, recency, residual_load
from egf_batch.features.inputs import Inputs
from egf_batch.features.kernels import GROUPS, Kernels, fit_processes
from egf_batch.features.profiles import latest_profile, type_profiles
from egf_batch.features.signature import check_inputs_version
from egf_batch.features.terms import standardised
from egf_batch.grid.arrays import Floats, by_hour, first_known, latest_known, mean_of_known, moving_mean, ridge
from egf_batch.grid.calendar import DayType, day_type, holiday_share
from egf_batch.grid.days import DAY
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.sun import sun_height
from egf_batch.grid.zones import Zone
from egf_batch.history.view import TODAY

# Stored models are bound to their inputs. A change needs a new number, and the old inputs kept for the old one.
FEATURES_VERSION = 1
# The first of `own` compare other simple forecasts with the anchor: asinh of the difference in units.
COMPARISONS = 44

_ONSHORE = SERIES.index("wind_onshore")
_WEATHER_SPREADS = np.array([3, 4, 100, 4], np.float32)  # about the day-to-day spread of each variable
_TREND_SLOTS = (2, 4, 10)
_LARGE = [SERIES.index(name) for name in ("load", "lignite", "hard_coal", "gas", "hydro", "solar", "wind_onshore")]


@dataclass(frozen=True)
class Features:
    """A forecast in MW is `anchor_mw + unit_mw * output`."""

    own: Floats  # [series, lead, hour, feature]
    shared: Floats  # [lead, hour, feature]
    anchor_mw: Floats  # [series, lead, hour]
    unit_mw: Floats  # [series, lead]


def stored_features(notes: Mapping[str, Any]) -> Callable[[Inputs], tuple[Inputs, Features]]:
    """What a stored model sees of some inputs, and its features of them. Models of one version share the work."""
    check_inputs_version(notes["features_version"], FEATURES_VERSION)
    kernels = Kernels(notes["kernels"])

    def build(inputs: Inputs) -> tuple[Inputs, Features]:
        seen = inputs if notes.get("learned_weather") else inputs.without_weather()
        return seen, seen.once(kernels.key, lambda: build_features(seen, kernels))

    return build


def build_features(inputs: Inputs, kernels: Kernels) -> Features:
    ahead, measured = inputs.ahead, inputs.hourly[:, : TODAY + 1]
    fits, processes = _regressions(inputs), fit_processes(inputs, kernels)
    anchor = np.empty_like(processes[0])
    for process, rows in zip(processes, GROUPS.values(), strict=True):
        anchor[rows] = np.maximum(process[rows], 0)

    trends_mw = _wind_trends(inputs)
    unforeseen = np.isnan(inputs.from_weather[1, ahead, ::4])
    anchor[_ONSHORE] = np.maximum(anchor[_ONSHORE] + trends_mw[0] * unforeseen, 0)

    def per_series(values: Floats) -> Floats:
        return values[:, None, None]

    level = first_known(mean_of_known(measured[:, -28:], (1, 2)), mean_of_known(measured, (1, 2)), 0)
    spread = np.sqrt(first_known(mean_of_known((measured[:, -28:] - per_series(level)) ** 2, (1, 2)), 0))
    spread += 0.01 * level + 1
    misses = measured - fits[0, :, : TODAY + 1]
    usual_miss = first_known(mean_of_known(np.abs(misses[:, -21:]), (1, 2)), 0)
    informed = inputs.published[ONSHORE, ahead] | np.isfinite(inputs.from_weather[1, ahead, 48])
    blind = np.repeat(~informed[None], len(SERIES), axis=0)
    blind[0] = False
    unit = usual_miss[:, None] + spread[:, None] * np.where(blind, np.float32(0.4), np.float32(0.1))

    operator = np.full_like(inputs.hourly, np.nan)
    operator[FORECAST_SERIES] = inputs.hourly_drivers[:PRICE]
    # Without an operator's forecast, the misses of the fit on the grid alone take the place of its errors.
    reference = first_known(operator, fits[2])
    errors = measured - reference[:, : TODAY + 1]

    levels = [
        *processes[:3],  # how the kernels of thermal plants, load and hydro see this series
        processes.mean(axis=0),
        *fits[:, :, ahead],
        reference[:, ahead],
        *_recent(inputs, measured),
        *inputs.by_the_sun(_bounds, measured),
        per_series(level),
    ]
    changes = [value - anchor for value in levels] + _recent(inputs, misses) + _recent(inputs, errors)
    changes.append(per_series(latest_known((measured - fits[1, :, : TODAY + 1]).reshape(len(SERIES), -1), 1)))
    flat = measured.reshape(len(SERIES), -1)
    age_hours = np.argmin(np.isnan(flat[:, ::-1]), axis=1).astype(np.float32)
    since_hours = per_series(age_hours) + np.arange(inputs.leads * 24, dtype=np.float32).reshape(-1, 24)
    total = level[1:].sum() + 1
    plain = [
        np.log1p(anchor / per_series(spread)),
        np.log(unit / spread[:, None])[:, :, None] + 1,
        per_series(np.log(spread / total)) / 2 + 1.5,
        np.exp(-since_hours / 12),
        np.log1p(since_hours / 24),
        changes[len(levels)] / unit[:, :, None] * np.exp(-since_hours / 12),
    ]
    own = np.empty((len(changes) + len(plain), *anchor.shape), np.float32)
    for row, value in enumerate(changes + plain):
        own[row] = value
    own[: len(changes)] = np.arcsinh(own[: len(changes)] / unit[:, :, None])
    own = np.clip(first_known(own, 0), -8, 8)

    # How the other series move and have lately missed: one plant's outage is another's output.
    others = own[[4, 8, len(levels) + 1]][:, _LARGE].reshape(-1, inputs.leads, 24)
    shared = np.concatenate(
        [
            _drivers(inputs, total),
            _calendar(inputs),
            _weather(inputs, total),
            _balance(inputs, anchor, total),
            15 * trends_mw / total,
            others * 0.5,
        ],
        dtype=np.float32,
    )
    return Features(np.moveaxis(own, 0, -1), np.moveaxis(np.clip(shared, -8, 8), 0, -1), anchor, unit)


def _regressions(inputs: Inputs) -> Floats:
    """Linear fits [fit, series, day, hour] over the whole view: on all terms, slow and quick, and without the price."""
    days, (price, grid, calendar) = len(inputs.view.days), inputs.term_groups
    measured, operator = inputs.hourly.reshape(len(SERIES), -1), inputs.operator_mw
    fits = [
        ridge(inputs.terms, measured - operator, recency(days, life), penalty) for life, penalty in ((10, 10), (2.5, 5))
    ]
    if inputs.published[PRICE, TODAY + 1] and not inputs.published[ONSHORE, TODAY + 1]:
        # Without a wind forecast, the price is the best sign of the wind itself.
        fits.append(ridge(np.concatenate([price, grid[:1], calendar]), measured, recency(days, 14), 10) - operator)
    else:
        fits.append(ridge(np.concatenate([grid, calendar]), measured - operator, recency(days, 10), 10))
    return np.asarray(np.stack(fits) + operator).reshape(len(fits), *inputs.hourly.shape)


def _recent(inputs: Inputs, values: Floats) -> list[Floats]:
    """Summaries of the past [series, day, hour], each to broadcast over [series, lead, hour]."""
    return inputs.by_the_sun(partial(_summaries, inputs), values)


def _summaries(inputs: Inputs, values: Floats) -> list[Floats]:
    latest = latest_profile(values)
    by_type = type_profiles(values, inputs.view.exists[:, ::4], inputs.day_types, count=3)
    last = latest_known(values.reshape(len(values), -1), axis=1)
    ahead = inputs.ahead
    weeks = np.stack([values[:, ahead.start - 7 * week : ahead.stop - 7 * week] for week in (1, 2, 3, 4)])
    return [
        last[:, None, None],
        latest.mean(axis=1)[:, None, None],
        latest[:, None],
        values[:, None, -2],
        weeks[0],
        mean_of_known(weeks, axis=0),
        by_type[:, inputs.day_types[ahead]],
        mean_of_known(values[:, -8:], axis=1, keepdims=True),
        mean_of_known(values[:, -4:], axis=(1, 2), keepdims=True),
    ]


def _bounds(measured: Floats) -> list[Floats]:
    """Recent floors and ceilings: what must run, and what is available."""
    hourly_ceiling = np.fmax.reduce(measured[:, -15:], axis=1, keepdims=True)
    windows = [measured[:, -days:] for days in (2, 8, 28)]
    return [hourly_ceiling, *(end.reduce(w, axis=(1, 2), keepdims=True) for w in windows for end in (np.fmin, np.fmax))]


def _drivers(inputs: Inputs, total_mw: float) -> Floats:
    ahead, hourly = inputs.ahead, inputs.hourly_drivers
    flat = hourly.reshape(len(hourly), -1)
    scaled = np.concatenate([standardised(flat), [standardised(residual_load(flat)), inputs.price_rank * 1.7]])
    scaled[PRICE] = np.arcsinh(scaled[PRICE])
    scaled = scaled.reshape(-1, *hourly.shape[1:])
    shape = scaled[:, ahead].shape
    today = scaled[:, TODAY, None]
    price = hourly[PRICE, ahead]
    usual_price = np.abs(hourly[PRICE, TODAY - 13 : TODAY + 1]).mean() + 5
    day_of_price = [price.min(axis=1), price.mean(axis=1), price.max(axis=1)]
    return np.concatenate(
        [
            scaled[:, ahead],
            scaled[:, ahead] - today,
            np.broadcast_to(today.mean(axis=2, keepdims=True), shape),
            np.broadcast_to(today[:, :, -1:], shape),
            np.broadcast_to(2 * (today[:, :, -1:] - today[:, :, -4:-3]), shape),
            2 * hourly[LOAD:PRICE, ahead] / total_mw,
            [2 * residual_load(hourly[:, ahead]) / total_mw, np.arcsinh(price / usual_price), np.tanh(price / 15)],
            [np.arcsinh(np.minimum(price, 0) / 10)],
            np.repeat(np.arcsinh(np.stack(day_of_price) / usual_price)[:, :, None], 24, axis=2),
            np.repeat(inputs.published[:, ahead, None], 24, axis=2),
        ],
        dtype=np.float32,
    )


def _wind_trends(inputs: Inputs) -> Floats:
    """[trend, lead, hour] in MW: where the wind is heading as the operators' forecast ends, carried on and damped.

    Their forecast is smooth, so its slope in the very last half hour is the best clue to the next twelve hours.
    """
    trends = np.zeros((2, len(_TREND_SLOTS), inputs.leads, 24), np.float32)
    for row, wind in enumerate((ONSHORE, OFFSHORE)):
        published = np.flatnonzero(inputs.published[wind])
        if len(published):
            root = np.sqrt(np.maximum(inputs.drivers[wind, published[-1]], 0))  # about a wind speed
            hours = np.arange(24 * inputs.ahead.start, 24 * inputs.ahead.stop) - 24 * (published[-1] + 1) + 0.5
            carried_slots = (4 * np.maximum(hours, 0) * np.exp(-((hours / 16) ** 2))).reshape(-1, 24)
            for column, slots in enumerate(_TREND_SLOTS):
                change = np.clip(
                    (root[-1] - root[-1 - slots]) / slots * carried_slots, -0.6 * root[-1], 0.6 * root[-1] + 10
                )
                trends[row, column] = (root[-1] + change) ** 2 - root[-1] ** 2
    return trends.reshape(-1, inputs.leads, 24)


def _balance(inputs: Inputs, anchor: Floats, total_mw: float) -> Floats:
    """What the anchors leave to the neighbours, and what the price says that the operators' forecasts do not."""
    ahead, (price, grid, calendar) = inputs.ahead, inputs.term_groups
    generation = 1 + np.flatnonzero(inputs.reported[1:])
    gap = inputs.hourly[0, : TODAY + 1] - inputs.hourly[generation, : TODAY + 1].sum(axis=0)
    implied = anchor[0] - anchor[generation].sum(axis=0)
    usual = [latest_profile(gap[None]), mean_of_known(gap[-15:], axis=0, keepdims=True)]
    level = price[1, None].copy()
    level[:, 24 * ahead.start :] = np.nan
    expected = ridge(np.concatenate([grid, calendar]), level, recency(len(inputs.view.days), 7), 10)[0]
    surprise = (price[1] - expected).reshape(-1, 24)[ahead]
    negative = (inputs.hourly_drivers[PRICE].ravel() < 0).astype(np.float32)
    spell = (negative * moving_mean(negative, 4, 4)).reshape(-1, 24)[ahead]
    gaps = [10 * (implied - each) / total_mw for each in usual]
    # A step at midnight shows that the operators have corrected their load forecast, so its recent error may be gone.
    load = inputs.drivers[LOAD, TODAY - 7 : TODAY + 2]
    steps = load[1:, 0] - 2 * load[:-1, -1] + load[:-1, -2]
    corrected = np.full_like(surprise, np.arcsinh(100 * (steps[-1] - np.median(steps[:-1])) / total_mw))
    corrected *= inputs.published[LOAD, ahead, None]
    return first_known(np.stack([*gaps, corrected, 2 * surprise, 2 * moving_mean(surprise, 24, 24), 2 * spell]), 0)


def _weather(inputs: Inputs, total_mw: float) -> Floats:
    """All zero without weather."""
    ahead, weather = inputs.ahead, by_hour(inputs.view.weather)
    usual = mean_of_known(weather[:, TODAY - 13 : TODAY + 1], axis=1, keepdims=True)
    unusual = (weather[:, ahead] - usual) / _WEATHER_SPREADS[:, None, None]
    second_opinion = by_hour(inputs.from_weather[:, ahead]) - inputs.hourly_drivers[SOLAR:PRICE, ahead]
    cold = np.maximum(15 - weather[-1, ahead], 0) / 10
    return first_known(
        np.concatenate([unusual, 20 * second_opinion / total_mw, [cold, np.isfinite(second_opinion[1])]]), 0
    )


def _calendar(inputs: Inputs) -> Floats:
    zone, days = inputs.view.zone, inputs.view.days[inputs.ahead]
    today = inputs.view.days[TODAY]
    daily = np.array([[*_day_traits(day, zone), *_day_traits(today, zone)[:4], (day - today).days / 4] for day in days])
    angle = np.arange(24) * 2 * np.pi / 24
    waves = np.stack([wave(order * angle) for order in (1, 2) for wave in (np.sin, np.cos)])
    sun = by_hour(np.stack([sun_height(day, zone) for day in days]))
    return np.concatenate(
        [
            np.repeat(daily.T[:, :, None], 24, axis=2),
            np.repeat(waves[:, None], len(days), axis=1),
            [2 * np.maximum(sun, -0.1)],
        ],
        dtype=np.float32,
    )


def _day_traits(day: date, zone: Zone) -> list[float]:
    before, kind, after = (day_type(day + DAY * offset, zone) for offset in (-1, 0, 1))
    working = kind == DayType.WEEKDAY
    season = 2 * np.pi * day.timetuple().tm_yday / 365.25
    return [
        kind == DayType.SATURDAY,
        kind == DayType.SUNDAY,
        holiday_share(day, zone),
        (day.month, day.day) >= (12, 23) or (day.month, day.day) <= (1, 2),
        before != DayType.WEEKDAY,
        after != DayType.WEEKDAY,
        working and before != DayType.WEEKDAY and after != DayType.WEEKDAY,  # a bridge day
        holiday_share(day - DAY, zone),
        np.sin(season),
        np.cos(season),
    ]
