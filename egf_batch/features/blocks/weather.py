"""The weather forecast. All without a unit, and zero without weather."""

import numpy as np

from egf_batch.features.blocks import Block, Kind
from egf_batch.features.drivers import Named
from egf_batch.features.fits import Fits
from egf_batch.grid.arrays import by_hour, mean_of_known
from egf_batch.grid.quantities import OPERATOR_FORECASTS
from egf_batch.history.view import TODAY

# About the day-to-day spread of each, in its own unit.
_SPREADS = {"wind_land": 3, "wind_sea": 4, "radiation": 100, "temperature": 4}
_POWERS = ("solar", "wind_onshore", "wind_offshore")
_HEATING_BELOW_C = 15


def weather(fits: Fits) -> Named:
    """How it departs from the last two weeks, where it contradicts the operators, and how much heating it takes."""
    ahead = fits.batch.ahead
    hourly = fits.batch.stack_named(lambda inputs: {name: by_hour(inputs.view[name]) for name in _SPREADS})
    usual = {name: mean_of_known(values[:, TODAY - 13 : TODAY + 1], 1, True) for name, values in hourly.items()}
    second_opinion_mw = {
        name: by_hour(fits.from_weather[name]) - fits.drivers[OPERATOR_FORECASTS[name]][:, ahead] for name in _POWERS
    }
    return {
        **{f"{name}_unusual": (hourly[name][:, ahead] - usual[name]) / spread for name, spread in _SPREADS.items()},
        **{f"{name}_second_opinion": 20 * mw / fits.generation_mw for name, mw in second_opinion_mw.items()},
        "cold": np.maximum(_HEATING_BELOW_C - hourly["temperature"][:, ahead], 0) / 10,
        "has_weather": np.isfinite(second_opinion_mw["wind_onshore"]) * np.float32(1),
    }


_NAMES = (*(f"{name}_unusual" for name in _SPREADS), *(f"{name}_second_opinion" for name in _POWERS))
BLOCKS = (Block(Kind.SHARED, weather, (*_NAMES, "cold", "has_weather")),)
