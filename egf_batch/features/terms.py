"""Drivers and calendar as the terms of the daily fits: by name, [..., hour of the view], each of about unit size.

Terms come in four groups, since some fits leave a group out. The factors only even out their sizes for the ridge
penalty, and were guessed.
"""

from collections.abc import Mapping
from functools import cache

import numpy as np
from numpy.typing import NDArray

from egf_batch.features.drivers import Named, residual_load
from egf_batch.grid.arrays import Flags, Floats, moving_mean
from egf_batch.grid.calendar import DayType
from egf_batch.grid.quantities import DRIVERS
from egf_batch.history.view import TODAY

# The operators' forecasts by the short names that terms and features carry.
OPERATORS = {"load": "tso_load", "solar": "tso_solar", "onshore": "tso_wind_onshore", "offshore": "tso_wind_offshore"}

_RECENT = slice(24 * (TODAY - 27), 24 * (TODAY + 1))


def standardised(hours: Floats) -> Floats:
    """Each row against its own last four weeks."""
    recent = hours[..., _RECENT]
    scaled: Floats = (hours - recent.mean(axis=-1, keepdims=True)) / (recent.std(axis=-1, keepdims=True) + 1)
    return scaled


def price_rank(price: Floats) -> Floats:
    """From -1 to 1 among the last four weeks' prices, which no spike and no change of regime can stretch."""
    recent = np.sort(price[_RECENT])
    rank = np.searchsorted(recent, price, "left") + np.searchsorted(recent, price, "right")
    return (rank / len(recent) - 1).astype(np.float32)


def daily_waves(orders: tuple[int, ...]) -> Named:
    """Each [hour of the day]."""
    angle = np.arange(24) * 2 * np.pi / 24
    return {f"{wave.__name__}_{order}": wave(order * angle) for order in orders for wave in (np.sin, np.cos)}


def price_terms(price: Floats, rank: Floats) -> Named:
    level = np.arcsinh(standardised(price))
    terms = {"price_rank": rank * 1.7, "price_level": level, "price_near_zero": np.clip(-price / 10 + 0.5, 0, 2)}
    # A plant runs when the price passes its cost, and starts only if that will last: steps, and their means.
    for number, cost in enumerate(np.linspace(-0.8, 0.8, 6, dtype=np.float32), 1):
        terms[f"price_step_{number}"] = np.clip((rank - cost) * 3, -1, 1) * 0.7
    lasting = {f"{name}_6h": moving_mean(term, 3, 2) for name, term in terms.items()}
    lasting |= {f"{name}_23h": moving_mean(terms[name], 11, 11) for name in ("price_rank", "price_level")}
    lasting["price_rank_last_25h"] = moving_mean(terms["price_rank"], 24, 0)
    # Storage sells in the dearest hours of a day, whatever their price.
    days = price.reshape(*price.shape[:-1], -1, 24)
    spread = days.std(axis=-1, keepdims=True)
    within_day = (days - days.mean(axis=-1, keepdims=True)) / (spread + 5)
    below_peak = np.exp((days - days.max(axis=-1, keepdims=True)) / (0.5 * spread + 3))
    return {
        **terms,
        **lasting,
        "price_within_day": within_day.reshape(price.shape),
        "price_near_peak": 2 * below_peak.reshape(price.shape),
        "price_peak_5h": 3 * (level - moving_mean(level, 2, 2)),
        "price_ramp": 2 * np.gradient(level, axis=-1),
        "price_negative": np.arcsinh(np.minimum(price, 0) / 10),
    }


def grid_terms(drivers: Mapping[str, Floats]) -> Named:
    """The operators' forecasts, with bends where plants come in or wind and sun are curtailed."""
    plain = {name: standardised(drivers[driver]) for name, driver in OPERATORS.items()}
    residual = standardised(residual_load(drivers))
    return {
        **plain,
        "residual": residual,
        "residual_6h": moving_mean(residual, 3, 2),
        "residual_23h": moving_mean(residual, 11, 11),
        "residual_peak_3h": residual - moving_mean(residual, 1, 1),
        **{
            f"residual_above_{name}": np.maximum(residual - at, 0)
            for name, at in {"low": -1, "mean": 0, "high": 1}.items()
        },
        **{f"{name}_above_high": np.maximum(term - 1, 0) for name, term in plain.items() if name != "load"},
        **{f"{name}_ramp": 4 * np.gradient(term, axis=-1) for name, term in plain.items()},
    }


def calendar_terms(day_types: NDArray[np.int64], mondays: Flags, holiday_shares: Floats) -> Named:
    """From [..., day]. Days off have another shape, and a Monday's night still is Sunday's."""
    waves = {name: np.tile(wave, day_types.shape) for name, wave in daily_waves((1, 2, 3, 4)).items()}
    daily = {
        "saturday": day_types == DayType.SATURDAY,
        "sunday": day_types == DayType.SUNDAY,
        "monday": mondays,
        "holiday_share": holiday_shares,
    }
    kinds = {name: np.repeat(values * 1.0, 24, axis=-1) for name, values in daily.items()}
    return {
        **waves,
        **kinds,
        **{f"{name}_day_off": waves[name] * (kinds["saturday"] + kinds["sunday"]) for name in daily_waves((1, 2))},
        **{f"{name}_monday": waves[name] * kinds["monday"] for name in daily_waves((1,))},
    }


def joint_terms(price: Named, grid: Named) -> Named:
    """Prices near or below zero curtail a share of whatever sun and wind there is."""
    pairs = {"price_near_zero": ("solar", "onshore", "offshore"), "price_rank": ("solar", "onshore", "residual")}
    return {f"{first}_x_{name}": price[first] * grid[name] / 2 for first, names in pairs.items() for name in names}


def all_terms(
    drivers: Mapping[str, Floats], rank: Floats, day_types: NDArray[np.int64], mondays: Flags, holiday_shares: Floats
) -> dict[str, Named]:
    """By group."""
    price, grid = price_terms(drivers["price"], rank), grid_terms(drivers)
    calendar = calendar_terms(day_types, mondays, holiday_shares)
    return {"price": price, "grid": grid, "calendar": calendar, "joint": joint_terms(price, grid)}


@cache
def term_names() -> tuple[str, ...]:
    """All that this release can build, found by building them for an empty view."""
    hours, days = np.zeros(24 * (TODAY + 1), np.float32), np.zeros(TODAY + 1, np.int64)
    groups = all_terms(dict.fromkeys(DRIVERS, hours), hours, days, days > 0, days * 1.0)
    return tuple(name for group in groups.values() for name in group)
