"""What all models start from: the view of one origin, with what several of them need worked out once."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from egf_batch.features.drivers import Drivers, Named, complete_drivers
from egf_batch.features.profiles import latest_profile
from egf_batch.features.solar_time import Summaries, Summarise, by_the_sun, hours_off
from egf_batch.features.terms import price_rank
from egf_batch.grid.arrays import Flags, Floats, by_hour, first_known, interpolated
from egf_batch.grid.calendar import day_type, holiday_share
from egf_batch.grid.quantities import OPERATOR_FORECASTS, SERIES, WEATHER
from egf_batch.history.view import TODAY, View

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Memo:
    _worked_out: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def once(self, key: Hashable, work: Callable[[], T]) -> T:
        """For what several models would each work out."""
        if key not in self._worked_out:
            self._worked_out[key] = work()
        return cast(T, self._worked_out[key])


@dataclass(frozen=True, eq=False)
class Inputs(Memo):
    view: View
    leads: int  # days to forecast, from tomorrow on
    targets: tuple[str, ...] = SERIES  # what the axis of series holds. A stored model brings its own.

    def of_targets(self, targets: tuple[str, ...]) -> "Inputs":
        return self if targets == self.targets else self.once(targets, lambda: Inputs(self.view, self.leads, targets))

    def without_weather(self) -> "Inputs":
        if not self.has_weather:
            return self
        return self.once("no weather", lambda: Inputs(self.view.without(frozenset(WEATHER)), self.leads, self.targets))

    def row(self, series: str) -> int:
        return self.targets.index(series)

    def by_series(self, drivers: Named, otherwise: float) -> Floats:
        """[series, ...]: for each series the operators' forecast among `drivers`, or a value where it has none."""
        absent = np.full_like(next(iter(drivers.values())), otherwise)
        return np.stack([drivers.get(OPERATOR_FORECASTS.get(series, ""), absent) for series in self.targets])

    def by_the_sun(self, summarise: Summarise, past: Floats) -> Summaries:
        return by_the_sun(summarise, past, self.row("solar"), self.hours_off, self.leads)

    @property
    def ahead(self) -> slice:
        """The days to forecast, on the view's day axis."""
        return slice(TODAY + 1, TODAY + 1 + self.leads)

    @cached_property
    def has_weather(self) -> bool:
        return not all(np.isnan(self.view[name]).all() for name in WEATHER)

    @cached_property
    def day_types(self) -> NDArray[np.int64]:
        return np.array([day_type(day, self.view.zone) for day in self.view.days])

    @cached_property
    def holiday_shares(self) -> Floats:
        return np.array([holiday_share(day, self.view.zone) for day in self.view.days])

    @cached_property
    def hours_off(self) -> NDArray[np.int64]:
        return hours_off(self.view.days, self.view.zone)

    @cached_property
    def measured(self) -> Floats:
        """[series, day up to today, slot]"""
        return self.view.measured if self.targets == SERIES else self.view.stack(self.targets)[:, : TODAY + 1]

    @cached_property
    def reported(self) -> Flags:
        """[series]: whether the view has a whole hour of it. Other series get no forecast."""
        return np.asarray(np.isfinite(self.hourly).any(axis=(1, 2)))

    @cached_property
    def hourly(self) -> Floats:
        """Measurements [series, day, hour] over all the view's days, so NaN from the newest one on."""
        future = np.full((len(self.targets), len(self.view.days) - TODAY - 1, 24), np.nan, np.float32)
        return np.concatenate([by_hour(self.measured), future], axis=1)

    @cached_property
    def filled(self) -> Floats:
        """Measurements [series, hour of the view] with holes bridged along the daily profile."""
        profile = latest_profile(self.hourly)[:, None]
        departures = interpolated((self.hourly - profile).reshape(len(self.targets), -1)).reshape(self.hourly.shape)
        return first_known(self.hourly, profile + departures).reshape(len(self.targets), -1)

    @cached_property
    def _drivers(self) -> Drivers:
        return complete_drivers(self.view, self.day_types, self.hours_off)

    @property
    def drivers(self) -> Named:
        """Each [day, slot], with estimates where none was published."""
        return self._drivers.values

    @property
    def published(self) -> dict[str, Flags]:
        """By driver, [day]: real, and not an estimate."""
        return self._drivers.published

    @property
    def from_weather(self) -> Named:
        """For each of wind and solar, [day, slot]: what the weather says of it, NaN without weather."""
        return self._drivers.from_weather

    @cached_property
    def hourly_drivers(self) -> Named:
        """Each [hour of the view]."""
        return {name: by_hour(values).ravel() for name, values in self.drivers.items()}

    @cached_property
    def price_rank(self) -> Floats:
        """[hour of the view]"""
        return price_rank(self.hourly_drivers["price"])

    @cached_property
    def operator_mw(self) -> Floats:
        """[series, hour of the view]: the operators' forecast, and zero for series that have none."""
        return self.by_series(self.hourly_drivers, 0)
