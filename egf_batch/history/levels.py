"""Values laid out by day, for asking what is usual at and around some days."""

import numpy as np
from numpy.typing import NDArray

from egf_batch.grid.days import SLOTS
from egf_batch.grid.quantities import GENERATION

Values = NDArray[np.float32]  # [UTC day, quarter hour], NaN where there is none
Days = NDArray[np.intp]  # sorted rows of those

LOADS = ("load", "tso_load")
MIX_TYPES = 3  # so many types show the size of a grid
SMALL_MW = 10  # below this a ratio says nothing
WEEK = 7
_USUAL_DAYS = 56


class Levels:
    def __init__(self, days: int) -> None:
        self._days = days
        self.values: dict[str, Values] = {}
        self.means: dict[str, Values] = {}  # [day], of the absolute values

    def add(self, name: str, first: int, new: Values) -> None:
        if name not in self.values:
            self.values[name] = np.full((self._days, SLOTS), np.nan, np.float32)
            self.means[name] = np.full(self._days, np.nan, np.float32)
        rows = slice(first, first + len(new))
        np.copyto(self.values[name][rows], new, where=~np.isnan(new))
        self.means[name][rows] = daily_means(self.values[name][rows])

    def nearest(self, name: str, days: Days, without: Days | None = None) -> Days:
        """The eight weeks' worth of days with values that lie nearest to these, the nearest first."""
        filled = ~np.isnan(self.means.get(name, np.full(self._days, np.nan)))
        if without is not None:
            filled[without] = False
        found = np.flatnonzero(filled)
        return found[np.argsort(distance(found, days), kind="stable")[:_USUAL_DAYS]]

    def usual(self, name: str, days: Days) -> float:
        """The median daily mean near these days, leaving out days of zeros. 0 if there is none."""
        near = self.nearest(name, days)
        return middle(self.means[name][near]) if len(near) else 0.0

    def size_mw(self, days: Days) -> float:
        """The grid's usual load near these days, or else its usual generation. 0 if neither is known."""
        types = [name for name in GENERATION if name in self.values]
        load_mw = next(filter(None, (self.usual(name, days) for name in LOADS)), 0.0)
        return load_mw or (sum(self.usual(name, days) for name in types) if len(types) >= MIX_TYPES else 0.0)


def daily_means(values: Values) -> Values:
    count = (~np.isnan(values)).sum(axis=1)
    return np.asarray(np.nansum(np.abs(values), axis=1) / np.where(count, count, np.nan), np.float32)


def middle(values: Values) -> float:
    """The median of those above zero, or 0."""
    found = np.sort(values[values > 0])
    return float(found[len(found) // 2]) if len(found) else 0.0


def weeks(days: Days) -> list[Days]:
    """In parts of a week. The last takes the rest, so that no part is short unless the whole is."""
    return np.split(days, np.arange(WEEK, len(days) - WEEK + 1, WEEK)) if len(days) else []


def distance(days: Days, period: Days) -> Days:
    return np.asarray(np.maximum(np.maximum(period[0] - days, days - period[-1]), 0))


def factor(one: float, other: float) -> float:
    """How many times the larger is the smaller."""
    small, large = sorted((abs(one), abs(other)))
    return large / small if small else np.inf
