"""Drivers for every day of a view: the published ones where they are out, and a plain estimate where not.

With estimates in place, a model has the same inputs in the morning, in the evening and a week ahead, and flags
tell it which of them are real.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from egf_batch.features.power_curves import power_from_weather
from egf_batch.features.profiles import type_profiles
from egf_batch.features.solar_time import later
from egf_batch.grid.arrays import Flags, Floats, by_hour, first_known, interpolated, last_few, mean_of_known, ridge
from egf_batch.grid.days import SLOTS
from egf_batch.grid.quantities import DRIVERS, OPERATOR_FORECASTS, SERIES
from egf_batch.history.view import TODAY, View

LOAD, SOLAR, ONSHORE, OFFSHORE, PRICE = range(len(DRIVERS))
FORECAST_SERIES = [SERIES.index(series) for series in OPERATOR_FORECASTS]  # in the order of their drivers

# How long the weather's departure from the usual lasts.
_WIND_MEMORY_SLOTS = 30 * 4
_SUN_MEMORY_DAYS = 1.5


class Drivers(NamedTuple):
    values: Floats  # [driver, day, slot], with no hole
    published: Flags  # [driver, day]
    from_weather: Floats  # [solar, onshore, offshore; day, slot]: a second opinion, NaN without weather


def complete_drivers(view: View, day_types: NDArray[np.int64], hours_off: NDArray[np.int64]) -> Drivers:
    published = np.isfinite(view.drivers).sum(axis=2) >= SLOTS // 2
    values = interpolated(view.drivers.reshape(len(DRIVERS), -1)).reshape(view.drivers.shape)
    values[~published] = np.nan
    # Where an operator published nothing, what was then measured stands in.
    values[:PRICE, : TODAY + 1] = first_known(values[:PRICE, : TODAY + 1], view.measured[FORECAST_SERIES])

    usual_load = type_profiles(values[LOAD, None], view.exists, day_types, count=3)[0, day_types]
    values[LOAD] = first_known(values[LOAD], usual_load, 0)
    from_weather = power_from_weather(view, values[SOLAR:PRICE], recency(len(view.days), 21))
    values[SOLAR:PRICE] = first_known(values[SOLAR:PRICE], from_weather)
    values[SOLAR] = first_known(values[SOLAR], later(_solar_estimate(later(values[SOLAR], -hours_off)), hours_off), 0)
    for wind in (ONSHORE, OFFSHORE):
        values[wind] = first_known(values[wind], _wind_estimate(values[wind]), 0)
    values[PRICE] = first_known(values[PRICE], _price_estimate(values), 0)
    return Drivers(values, published, from_weather)


def residual_load(drivers: Floats) -> Floats:
    residual: Floats = drivers[LOAD] - drivers[SOLAR:PRICE].sum(axis=0)
    return residual


def recency(days: int, half_life_days: float) -> Floats:
    """A weight for each hour of a view that halves with age, counted from today."""
    age_days = np.maximum(TODAY - np.arange(days * 24, dtype=np.float32) / 24, 0)
    return np.exp2(-age_days / half_life_days, dtype=np.float32)


def _solar_estimate(solar: Floats) -> Floats:
    whole = np.flatnonzero(last_few(np.isnan(solar).sum(axis=1) <= 4, 10))
    if not len(whole):
        return np.broadcast_to(mean_of_known(solar, axis=0), solar.shape)
    usual = mean_of_known(solar[whole], axis=0)
    fading = np.exp(-np.abs(np.arange(len(solar)) - whole[-1]) / _SUN_MEMORY_DAYS)[:, None]
    return first_known(usual + fading * (solar[whole[-1]] - usual), usual)


def _wind_estimate(wind: Floats) -> Floats:
    flat = wind.ravel()
    known = np.flatnonzero(~np.isnan(flat))
    if not len(known):
        return wind
    usual = flat[known].mean()
    fading = np.exp(-np.abs(np.arange(len(flat)) - known[-1]) / _WIND_MEMORY_SLOTS)
    estimate: Floats = (usual + fading * (flat[known[-1]] - usual)).reshape(wind.shape)
    return estimate


def _price_estimate(drivers: Floats) -> Floats:
    hourly = by_hour(drivers).reshape(len(DRIVERS), -1)
    terms = np.stack([residual_load(hourly), hourly[LOAD], hourly[SOLAR]])
    design = terms / (terms[0, : 24 * TODAY].std() + 1)
    fitted = ridge(design, hourly[PRICE, None], recency(drivers.shape[1], 7), penalty=3)
    return np.repeat(fitted, 4).reshape(drivers.shape[1:])
