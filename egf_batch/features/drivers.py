"""Drivers for every day of a view: the published ones where they are out, and a plain estimate where not.

With estimates in place, a model has the same inputs in the morning, in the evening and a week ahead, and flags
tell it which of them are real.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from egf_batch.features.power_curves import power_from_weather
from egf_batch.features.profiles import type_profiles
from egf_batch.features.solar_time import later
from egf_batch.grid.arrays import Flags, Floats, by_hour, first_known, interpolated, last_few, mean_of_known, ridge
from egf_batch.grid.days import SLOTS
from egf_batch.grid.quantities import DRIVERS, OPERATOR_FORECASTS, WIND_AND_SOLAR
from egf_batch.history.view import TODAY, View

Named = dict[str, Floats]

# How long the weather's departure from the usual lasts.
_WIND_MEMORY_SLOTS = 30 * 4
_SUN_MEMORY_DAYS = 1.5


class Drivers(NamedTuple):
    values: Named  # by driver, [day, slot] with no hole
    published: dict[str, Flags]  # by driver, [day]
    from_weather: Named  # by series of wind and solar, [day, slot]: a second opinion, NaN without weather


def complete_drivers(view: View, day_types: NDArray[np.int64], hours_off: NDArray[np.int64]) -> Drivers:
    given = view.stack(DRIVERS)
    published = np.isfinite(given).sum(axis=2) >= SLOTS // 2
    bridged = interpolated(given.reshape(len(DRIVERS), -1)).reshape(given.shape)
    bridged[~published] = np.nan
    values = dict(zip(DRIVERS, bridged, strict=True))

    def fill(driver: str, *estimates: Floats | float) -> None:
        values[driver] = first_known(values[driver], *estimates)

    for series, driver in OPERATOR_FORECASTS.items():  # where an operator published nothing, the measurement stands in
        fill(driver, view[series])
    fill("tso_load", _usual_days(values["tso_load"], view, day_types), 0)
    known_mw = {series: values[OPERATOR_FORECASTS[series]] for series in WIND_AND_SOLAR}
    from_weather = power_from_weather(view, known_mw, recency(len(view.days), 21))
    for series, mw in from_weather.items():
        fill(OPERATOR_FORECASTS[series], mw)
    fill("tso_solar", later(_solar_estimate(later(values["tso_solar"], -hours_off)), hours_off), 0)
    for wind in ("tso_wind_onshore", "tso_wind_offshore"):
        fill(wind, _wind_estimate(values[wind]), 0)
    fill("price", _price_estimate(values), 0)
    for driver in DRIVERS:
        if np.isnan(values[driver]).any():  # it has no estimate of its own
            fill(driver, _usual_days(values[driver], view, day_types), 0)
    return Drivers(values, dict(zip(DRIVERS, published, strict=True)), from_weather)


def residual_load(drivers: Mapping[str, Floats]) -> Floats:
    """The operators' load less their wind and solar [MW]."""
    residual: Floats = drivers["tso_load"] - (
        drivers["tso_solar"] + drivers["tso_wind_onshore"] + drivers["tso_wind_offshore"]
    )
    return residual


def recency(days: int, half_life_days: float) -> Floats:
    """A weight for each hour of a view that halves with age, counted from today."""
    age_days = np.maximum(TODAY - np.arange(days * 24, dtype=np.float32) / 24, 0)
    return np.exp2(-age_days / half_life_days, dtype=np.float32)


def _usual_days(values: Floats, view: View, day_types: NDArray[np.int64]) -> Floats:
    """For each day, the mean of the last three of its type."""
    return np.asarray(type_profiles(values[None], view.exists, day_types, count=3)[0, day_types])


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


def _price_estimate(drivers: Named) -> Floats:
    """A regression of the last weeks' prices on the operators' forecasts."""
    hourly = {name: by_hour(values).ravel() for name, values in drivers.items()}
    residual_mw = residual_load(hourly)
    design = np.stack([residual_mw, hourly["tso_load"], hourly["tso_solar"]]) / (residual_mw[: 24 * TODAY].std() + 1)
    fitted = ridge(design, hourly["price"][None], recency(len(drivers["price"]), 7), penalty=3)
    return np.repeat(fitted, 4).reshape(drivers["price"].shape)
