"""The operators' forecasts and the price on the delivery day. All without a unit."""

import numpy as np

from egf_batch.features.blocks import Block, Kind
from egf_batch.features.drivers import Named, residual_load
from egf_batch.features.fits import Fits
from egf_batch.features.terms import OPERATORS, standardised
from egf_batch.grid.quantities import DRIVERS
from egf_batch.history.view import TODAY

# A driver that is new to the table of quantities gets its features from this module without further ado.
_FURTHER = tuple(name for name in DRIVERS if name not in (*OPERATORS.values(), "price"))
_SCALED = (*OPERATORS, "price", "residual", "price_rank", *_FURTHER)
_ASPECTS = ("ahead", "since_today", "today_mean", "today_end", "today_last_ramp")


def against_recent_weeks(fits: Fits) -> Named:
    """Each driver in standard deviations of its last four weeks: ahead, and today, from where the plants start."""
    flat = {name: hours.reshape(len(hours), -1) for name, hours in fits.drivers.items()}
    scaled = {name: standardised(flat[driver]) for name, driver in OPERATORS.items()} | {
        "price": np.arcsinh(standardised(flat["price"])),
        "residual": standardised(residual_load(flat)),
        "price_rank": fits.batch.stack(lambda inputs: inputs.price_rank) * 1.7,
    }
    scaled |= {name: standardised(flat[name]) for name in _FURTHER}
    features: Named = {}
    for name, hours in scaled.items():
        days = hours.reshape(len(hours), -1, 24)
        ahead, today = days[:, fits.batch.ahead], days[:, TODAY, None]
        features |= {
            f"{name}_ahead": ahead,
            f"{name}_since_today": ahead - today,
            f"{name}_today_mean": today.mean(axis=2, keepdims=True),
            f"{name}_today_end": today[..., -1:],
            f"{name}_today_last_ramp": 2 * (today[..., -1:] - today[..., -4:-3]),
        }
    return features


def against_generation(fits: Fits) -> Named:
    """Twice their share of the zone's generation, which says how much is left to the plants."""
    ahead = {driver: hours[:, fits.batch.ahead] for driver, hours in fits.drivers.items()}
    levels_mw = {name: ahead[driver] for name, driver in OPERATORS.items()} | {"residual": residual_load(ahead)}
    return {f"{name}_share": 2 * mw / fits.generation_mw for name, mw in levels_mw.items()}


def price_levels(fits: Fits) -> Named:
    """The price against the last two weeks' usual one, and against zero, where wind and sun are curtailed."""
    price = fits.drivers["price"][:, fits.batch.ahead]
    usual = np.abs(fits.drivers["price"][:, TODAY - 13 : TODAY + 1]).mean(axis=(1, 2), keepdims=True) + 5
    return {
        "price_over_usual": np.arcsinh(price / usual),
        "price_sign": np.tanh(price / 15),
        "price_below_zero": np.arcsinh(np.minimum(price, 0) / 10),
        "price_day_min": np.arcsinh(price.min(axis=2, keepdims=True) / usual),
        "price_day_mean": np.arcsinh(price.mean(axis=2, keepdims=True) / usual),
        "price_day_max": np.arcsinh(price.max(axis=2, keepdims=True) / usual),
    }


def published(fits: Fits) -> Named:
    """One where a driver is real, and zero where it is our estimate."""
    return {f"{name}_published": fits.published[name][:, fits.batch.ahead, None] * np.float32(1) for name in DRIVERS}


_PRICES = ("over_usual", "sign", "below_zero", "day_min", "day_mean", "day_max")
BLOCKS = (
    Block(Kind.SHARED, against_recent_weeks, tuple(f"{name}_{aspect}" for aspect in _ASPECTS for name in _SCALED)),
    Block(Kind.SHARED, against_generation, tuple(f"{name}_share" for name in (*OPERATORS, "residual"))),
    Block(Kind.SHARED, price_levels, tuple(f"price_{name}" for name in _PRICES)),
    Block(Kind.SHARED, published, tuple(f"{name}_published" for name in DRIVERS)),
)
