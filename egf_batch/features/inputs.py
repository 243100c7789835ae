"""What all models start from: a view, with what several of them need worked out once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from egf_batch.features.drivers import FORECAST_SERIES, PRICE, Drivers, complete_drivers
from egf_batch.features.profiles import latest_profile
from egf_batch.features.solar_time import by_the_sun, hours_off
from egf_batch.features.terms import calendar_terms, grid_terms, joint_terms, price_rank, price_terms
from egf_batch.grid.arrays import Flags, Floats, by_hour, first_known, interpolated
from egf_batch.grid.calendar import day_type
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.weather import VARIABLES as WEATHER
from egf_batch.history.view import TODAY, View

T = TypeVar("T")


@dataclass(frozen=True)
class Inputs:
    view: View
    leads: int  # days to forecast, from tomorrow on
    _worked_out: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)

    def once(self, key: str, work: Callable[[], T]) -> T:
        """For what several models would each work out."""
        if key not in self._worked_out:
            self._worked_out[key] = work()
        return cast(T, self._worked_out[key])

    def without_weather(self) -> "Inputs":
        if np.isnan(self.view.weather).all():
            return self
        return self.once("without weather", lambda: Inputs(self.view.without(frozenset(WEATHER)), self.leads))

    @property
    def ahead(self) -> slice:
        """The days to forecast, on the view's day axis."""
        return slice(TODAY + 1, TODAY + 1 + self.leads)

    @cached_property
    def day_types(self) -> NDArray[np.int64]:
        return np.array([day_type(day, self.view.zone) for day in self.view.days])

    @cached_property
    def hours_off(self) -> NDArray[np.int64]:
        return hours_off(self.view.days, self.view.zone)

    def by_the_sun(self, summaries: Callable[[Floats], list[Floats]], past: Floats) -> list[Floats]:
        return by_the_sun(summaries, past, self.hours_off, self.leads)

    @cached_property
    def reported(self) -> Flags:
        """[series]: whether the view has a whole hour of it. Other series get no forecast."""
        return np.asarray(np.isfinite(self.hourly).any(axis=(1, 2)))

    @cached_property
    def hourly(self) -> Floats:
        """Measurements [series, day, hour] over all the view's days, so NaN from the newest one on."""
        measured = by_hour(self.view.measured)
        future = np.full((len(measured), len(self.view.days) - TODAY - 1, 24), np.nan, np.float32)
        return np.concatenate([measured, future], axis=1)

    @cached_property
    def _drivers(self) -> Drivers:
        return complete_drivers(self.view, self.day_types, self.hours_off)

    @property
    def drivers(self) -> Floats:
        """[driver, day, slot], with estimates where none was published."""
        return self._drivers.values

    @property
    def published(self) -> Flags:
        """[driver, day]: real, and not an estimate."""
        return self._drivers.published

    @property
    def from_weather(self) -> Floats:
        """[solar, onshore, offshore; day, slot]: what the weather says of them, NaN without weather."""
        return self._drivers.from_weather

    @cached_property
    def hourly_drivers(self) -> Floats:
        return by_hour(self.drivers)

    @cached_property
    def price_rank(self) -> Floats:
        """[hour of the view]"""
        return price_rank(self.hourly_drivers[PRICE].ravel())

    @cached_property
    def filled(self) -> Floats:
        """Measurements [series, hour of the view] with holes bridged along the daily profile."""
        profile = latest_profile(self.hourly)[:, None]
        departures = interpolated((self.hourly - profile).reshape(len(SERIES), -1)).reshape(self.hourly.shape)
        return first_known(self.hourly, profile + departures).reshape(len(SERIES), -1)

    @cached_property
    def operator_mw(self) -> Floats:
        """[series, hour of the view]: the operators' forecast, and zero for series that have none."""
        forecast = np.zeros((len(SERIES), self.hourly[0].size), np.float32)
        forecast[FORECAST_SERIES] = self.hourly_drivers[:PRICE].reshape(PRICE, -1)
        return forecast

    @cached_property
    def term_groups(self) -> tuple[Floats, Floats, Floats]:
        """The terms of price, grid and calendar, each [term, hour of the view]."""
        drivers = self.hourly_drivers.reshape(len(self.drivers), -1)
        price = price_terms(drivers[PRICE], self.price_rank)
        return price, grid_terms(drivers), calendar_terms(self.view, self.day_types)

    @cached_property
    def terms(self) -> Floats:
        price, grid, calendar = self.term_groups
        return np.concatenate([price, grid, calendar, joint_terms(price, grid)])
