"""How each series has lately answered the drivers, fitted afresh on every view.

Fuel prices, outages and capacity change faster than any network is retrained. These fits carry the present state
of the fleet, and the network learns when to trust which.
"""

import numpy as np

from egf_batch.grid.calendar import holiday_share
from egf_batch.history.view import TODAY, Floats
from egf_batch.models.arrays import moving_mean, ridge
from egf_batch.models.drivers import FORECAST_SERIES, LOAD, OFFSHORE, ONSHORE, PRICE, SOLAR, recency, residual_load
from egf_batch.models.inputs import Inputs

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


def fit_regressions(inputs: Inputs) -> Floats:
    """Several fits [fit, series, day, hour] over all the view's days. The first is the best on its own."""
    days = len(inputs.view.days)
    drivers = inputs.hourly_drivers.reshape(len(inputs.drivers), -1)
    targets = inputs.hourly.reshape(len(inputs.hourly), -1).copy()
    # Where an operator forecasts a series, what is left to learn is the operator's error.
    offset = np.zeros_like(targets)
    offset[FORECAST_SERIES] = drivers[:PRICE]
    targets -= offset

    calendar = _calendar_terms(inputs)
    price, grid = _price_terms(drivers[PRICE]), _grid_terms(drivers)
    everything = np.concatenate([price, grid, calendar]).T.copy()
    fits = [
        ridge(everything, targets, recency(days, 10), penalty=10),
        ridge(everything, targets, recency(days, 2.5), penalty=5),
        ridge(np.concatenate([grid, calendar]).T.copy(), targets, recency(days, 10), penalty=10),
        _analogues(inputs, price, grid, targets),
    ]
    if not inputs.published[ONSHORE, TODAY + 1] and inputs.published[PRICE, TODAY + 1]:
        # Without a wind forecast, the price is the best sign of the wind itself.
        known = np.concatenate([price, grid[:1], calendar]).T.copy()
        fits[2] = ridge(known, targets + offset, recency(days, 14), penalty=10) - offset
    return (np.stack(fits) + offset).reshape(len(fits), *inputs.hourly.shape)


def _price_terms(price: Floats) -> Floats:
    rank = price_rank(price)
    # A plant runs when the price passes its cost, and starts only if that will last: steps, and their means.
    steps = np.clip((rank - np.linspace(-0.8, 0.8, 6, dtype=np.float32)[:, None]) * 3, -1, 1)
    level = np.arcsinh(standardised(price))
    below_zero = np.clip(-price / 10 + 0.5, 0, 2)
    terms = np.concatenate([[rank * 1.7, level, below_zero], steps * 0.7])
    return np.concatenate(
        [terms, moving_mean(terms, 3, 2), moving_mean(terms[:2], 11, 11), moving_mean(terms[:1], 24, 0)]
    )


def _grid_terms(drivers: Floats) -> Floats:
    residual = standardised(residual_load(drivers))
    plain = standardised(drivers[[LOAD, SOLAR, ONSHORE, OFFSHORE]])
    bends = np.maximum(residual - np.array([-1, 0, 1], np.float32)[:, None], 0)
    smooth = [moving_mean(residual, 3, 2), moving_mean(residual, 11, 11), residual - moving_mean(residual, 1, 1)]
    return np.concatenate([plain, [residual], smooth, bends, np.maximum(plain[1:] - 1, 0)])


def _calendar_terms(inputs: Inputs) -> Floats:
    days = inputs.view.days
    angle = np.tile(np.arange(24) * 2 * np.pi / 24, len(days))
    waves = np.stack([wave(order * angle) for order in (1, 2, 3, 4) for wave in (np.sin, np.cos)])
    monday = [day.weekday() == 0 for day in days]
    holiday = [holiday_share(day, inputs.view.zone) for day in days]
    kinds = np.repeat([inputs.day_types == 1, inputs.day_types == 2, monday, holiday], 24, axis=1)
    return np.concatenate([waves, kinds, waves[:4] * (kinds[0] + kinds[1]), waves[:2] * kinds[2]], dtype=np.float32)


def _analogues(inputs: Inputs, price: Floats, grid: Floats, targets: Floats) -> Floats:
    """The mean over recent hours that looked most like each hour, for the last days and the days ahead."""
    angle = np.arange(targets.shape[1]) * 2 * np.pi / 24
    traits = np.stack(
        [price[0] * 1.5, price[9] * 1.5, price[18], grid[4], grid[6], np.sin(angle) * 0.7, np.cos(angle) * 0.7], axis=1
    )
    traits = traits.astype(np.float32)
    past, asked = slice(0, 24 * (TODAY + 1)), slice(24 * (TODAY + 1), 24 * inputs.ahead.stop)
    closeness = 2 * traits[asked] @ traits[past].T - (traits[past] ** 2).sum(axis=1)
    closeness = 2 * closeness + np.log(recency(TODAY + 1, 4))
    weights = np.exp(np.maximum(closeness - closeness.max(axis=1, keepdims=True), -40))
    known = ~np.isnan(targets[:, past])
    fitted = np.full_like(targets, np.nan)
    with np.errstate(invalid="ignore"):
        fitted[:, asked] = (np.where(known, targets[:, past], 0) @ weights.T) / (known.astype(np.float32) @ weights.T)
    return fitted
