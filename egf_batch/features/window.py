"""A view as one run of hours, which is how models that continue a sequence see it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from egf_batch.features.drivers import Named
from egf_batch.features.inputs import Inputs
from egf_batch.features.shape import to_quarter_hours
from egf_batch.grid.arrays import Floats, first_known
from egf_batch.grid.calendar import DayType
from egf_batch.grid.tables import LEVELS
from egf_batch.history.view import TODAY

# What every window has before `now`. Measurements that end earlier are continued along their daily profile.
HISTORY_HOURS = 35 * 24


@dataclass(frozen=True)
class Window:
    """Hours count from the view's first midnight, by the local clock."""

    inputs: Inputs

    @cached_property
    def measured_mw(self) -> Floats:
        """[series, hour], NaN in holes and from `now` on."""
        return self.inputs.hourly.reshape(len(self.inputs.targets), -1)

    @cached_property
    def now(self) -> int:
        """The hour after the newest measurement of any series."""
        measured = np.flatnonzero(np.isfinite(self.measured_mw).any(axis=0))
        return int(measured.max(initial=HISTORY_HOURS - 1)) + 1

    @property
    def end(self) -> int:
        return 24 * (TODAY + 1 + self.inputs.leads)

    @property
    def horizon(self) -> int:
        """Hours to forecast: the rest of today, then the delivery days."""
        return self.end - self.now

    @cached_property
    def history_mw(self) -> Floats:
        """[series, HISTORY_HOURS] up to `now`, with holes bridged, and zero for a series that is not reported."""
        return np.maximum(first_known(self.inputs.filled[:, self.now - HISTORY_HOURS : self.now], 0), 0)

    @cached_property
    def calendar(self) -> Named:
        """Each [hour]: the clock, the day of the week, and the kind of this day and of the one before."""
        kinds, days = self.inputs.day_types, self.inputs.view.days
        hours = np.arange(24 * len(days)) + 24 * days[0].weekday()
        periods = {"day": 24, "week": 168}
        waves = {
            f"{name}_{f.__name__}": f(2 * np.pi * hours / n) for name, n in periods.items() for f in (np.sin, np.cos)
        }
        off = {"saturday": kinds == DayType.SATURDAY, "sunday": kinds == DayType.SUNDAY}
        daily = off | {f"after_{name}": np.roll(flags, 1) for name, flags in off.items()}
        by_hour = {
            name: np.repeat(each, 24) for name, each in (daily | {"holiday_share": self.inputs.holiday_shares}).items()
        }
        return {name: values.astype(np.float32) for name, values in (waves | by_hour).items()}

    def random(self) -> np.random.Generator:
        """Noise that depends on the moment of issue alone, so that a forecast can be repeated."""
        return np.random.default_rng(abs(int(self.inputs.view.issued_at.timestamp())))

    def forecast(self, path_mw: Floats) -> Floats:
        """[series, hour up to `end`, level] as a `Predictor` gives it."""
        days = path_mw[:, 24 * (TODAY + 1) - self.end :].reshape(len(self.inputs.targets), self.inputs.leads, 24, -1)
        return to_quarter_hours(self.inputs, days.astype(np.float32))


def mirrored(noise: Floats) -> Floats:
    """Each draw along the last axis, and its opposite: the median of the paths then has hardly any sampling error."""
    return np.concatenate([noise, -noise], axis=-1, dtype=np.float32)


def quantiles_of(paths: Floats) -> Floats:
    """[..., path] to [..., level]"""
    ranks = np.array(LEVELS) * (paths.shape[-1] + 1) - 1
    shares = np.maximum(1 - np.abs(np.arange(paths.shape[-1])[:, None] - ranks), 0)
    return np.asarray(np.sort(paths, axis=-1) @ shares, np.float32)
