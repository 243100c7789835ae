"""The kind of day, the season, the hour and the sun. All without a unit."""

from datetime import date
from functools import lru_cache

import numpy as np

from egf_batch.features.blocks import Block, Kind
from egf_batch.features.drivers import Named
from egf_batch.features.fits import Fits
from egf_batch.features.inputs import Inputs
from egf_batch.features.terms import daily_waves
from egf_batch.grid.arrays import Floats, by_hour
from egf_batch.grid.calendar import DayType, day_type, holiday_share
from egf_batch.grid.days import DAY
from egf_batch.grid.sun import sun_height
from egf_batch.grid.zones import Zone
from egf_batch.history.view import TODAY

_OF_TODAY = ("saturday", "sunday", "holiday_share", "christmas")
_TRAITS = (
    *_OF_TODAY,
    "after_day_off",
    "before_day_off",
    "bridge_day",
    "after_holiday_share",
    "season_sin",
    "season_cos",
)


def days(fits: Fits) -> Named:
    """The delivery day's traits, and some of today's, since the newest measurements are of that kind of day."""

    def of_origin(inputs: Inputs) -> Named:
        ahead = [day_traits(day, inputs.view.zone) for day in inputs.view.days[inputs.ahead]]
        today = day_traits(inputs.view.days[TODAY], inputs.view.zone)
        traits = {name: np.array([[day[name]] for day in ahead]) for name in _TRAITS}
        return traits | {f"today_{name}": np.array([[today[name]]]) for name in _OF_TODAY}

    return fits.batch.stack_named(of_origin) | {"lead": np.arange(1, fits.batch.leads + 1)[:, None] / 4}


def hours(fits: Fits) -> Named:
    """Two daily waves, and twice the sine of the sun's elevation, cut off in twilight."""

    def sun(inputs: Inputs) -> Floats:
        return np.stack([sun_height(day, inputs.view.zone) for day in inputs.view.days[inputs.ahead]])

    waves = {f"hour_{name}": wave for name, wave in daily_waves((1, 2)).items()}
    return waves | {"sun": 2 * np.maximum(by_hour(fits.batch.stack(sun)), -0.1)}


@lru_cache(maxsize=512)
def day_traits(day: date, zone: Zone) -> dict[str, float]:
    before, kind, after = (day_type(day + DAY * offset, zone) for offset in (-1, 0, 1))
    season = 2 * np.pi * day.timetuple().tm_yday / 365.25
    traits = {
        "saturday": kind == DayType.SATURDAY,
        "sunday": kind == DayType.SUNDAY,
        "holiday_share": holiday_share(day, zone),
        "christmas": (day.month, day.day) >= (12, 23) or (day.month, day.day) <= (1, 2),
        "after_day_off": before != DayType.WEEKDAY,
        "before_day_off": after != DayType.WEEKDAY,
        "bridge_day": kind == DayType.WEEKDAY and DayType.WEEKDAY not in (before, after),
        "after_holiday_share": holiday_share(day - DAY, zone),
        "season_sin": np.sin(season),
        "season_cos": np.cos(season),
    }
    return {name: float(value) for name, value in traits.items()}


BLOCKS = (
    Block(Kind.SHARED, days, (*_TRAITS, *(f"today_{name}" for name in _OF_TODAY), "lead")),
    Block(Kind.SHARED, hours, (*(f"hour_{name}" for name in daily_waves((1, 2))), "sun")),
)
