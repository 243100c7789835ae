"""Drivers and calendar as terms for the daily fits: [term, hour of the view], each of about unit size."""

import numpy as np
from numpy.typing import NDArray

from egf_batch.features.drivers import PRICE, residual_load
from egf_batch.grid.arrays import Floats, moving_mean
from egf_batch.grid.calendar import DayType, holiday_share
from egf_batch.history.view import TODAY, View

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


def price_terms(price: Floats, rank: Floats) -> Floats:
    level = np.arcsinh(standardised(price))
    # A plant runs when the price passes its cost, and starts only if that will last: steps, and their means.
    steps = np.clip((rank - np.linspace(-0.8, 0.8, 6, dtype=np.float32)[:, None]) * 3, -1, 1)
    terms = np.concatenate([[rank * 1.7, level, np.clip(-price / 10 + 0.5, 0, 2)], steps * 0.7])
    lasting = [moving_mean(terms, 3, 2), moving_mean(terms[:2], 11, 11), moving_mean(terms[:1], 24, 0)]
    # Storage sells in the dearest hours of a day, whatever their price.
    days = price.reshape(-1, 24)
    within_day = ((days - days.mean(axis=1, keepdims=True)) / (days.std(axis=1, keepdims=True) + 5)).ravel()
    below_peak = np.exp((days - days.max(axis=1, keepdims=True)) / (0.5 * days.std(axis=1, keepdims=True) + 3)).ravel()
    storage = [within_day, 2 * below_peak, 3 * (level - moving_mean(level, 2, 2)), 2 * np.gradient(level)]
    return np.concatenate([terms, *lasting, storage, [np.arcsinh(np.minimum(price, 0) / 10)]])


def grid_terms(drivers: Floats) -> Floats:
    """The operators' load comes first."""
    residual, plain = standardised(residual_load(drivers)), standardised(drivers[:PRICE])
    bends = np.maximum(residual - np.array([-1, 0, 1], np.float32)[:, None], 0)
    smooth = [moving_mean(residual, 3, 2), moving_mean(residual, 11, 11), residual - moving_mean(residual, 1, 1)]
    return np.concatenate(
        [plain, [residual], smooth, bends, np.maximum(plain[1:] - 1, 0), 4 * np.gradient(plain, axis=1)]
    )


def calendar_terms(view: View, day_types: NDArray[np.int64]) -> Floats:
    angle = np.arange(24) * 2 * np.pi / 24
    waves = np.tile([wave(order * angle) for order in (1, 2, 3, 4) for wave in (np.sin, np.cos)], len(view.days))
    monday = [day.weekday() == 0 for day in view.days]
    holiday = [holiday_share(day, view.zone) for day in view.days]
    kinds = np.repeat([day_types == DayType.SATURDAY, day_types == DayType.SUNDAY, monday, holiday], 24, axis=1)
    return np.concatenate([waves, kinds, waves[:4] * (kinds[0] + kinds[1]), waves[:2] * kinds[2]], dtype=np.float32)


def joint_terms(price: Floats, grid: Floats) -> Floats:
    """Prices near or below zero curtail a share of whatever sun and wind there is."""
    rank, below_zero, sun_and_wind, residual = price[0], price[2], grid[1:4], grid[4]
    terms: Floats = np.concatenate([below_zero * sun_and_wind, rank * sun_and_wind[:2], [rank * residual]]) / 2
    return terms
