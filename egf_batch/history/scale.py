"""Whether new values can be of the same grid, in the same unit, as the stored ones.

The limits were set on ENTSO-E's and SMARD's tables of 31 areas, 2018 to 2024: wide enough for their revisions, seasons
and fleets. Every rule goes by whole days or weeks, since faults of some hours are for the quality checks.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from egf_batch.grid.days import SLOTS
from egf_batch.grid.quantities import GENERATION, series_of
from egf_batch.history.levels import (
    LOADS,
    MIX_TYPES,
    SMALL_MW,
    WEEK,
    Days,
    Levels,
    Values,
    daily_means,
    distance,
    factor,
    middle,
    weeks,
)

UNIT = 150.0  # a wrong unit is a factor of 1,000, of which weather and season can hide a part
_FAR = 3.0  # a factor that no revision and no season's load reaches

# Where both have a value. A gap is the sum of |new - old| over the sum of the larger of the two.
_DIFFERS = 0.05
_LOAD_GAP = 0.14
_LOAD_SHAPE_GAP = 0.05  # what is left of it once both are on one level
_MIX_GAP = 0.25
_SERIES_GAP = 0.55
_MATTERS = 0.02  # of the grid's size
_MENDS = 0.75  # a mend is at most this share as far from the usual day as what it replaces

# Where only the new table has one.
_NEAR_DAYS = 60
_NEAR_LOAD = 0.3  # beyond the lowest or the highest of the nearest days
_NEAR_MIX = 0.35  # of the grid's size, beyond those days' range, summed over the types
_BEYOND_GRID = 10.0  # times its size
_FLEET_MW = 100  # a series of this size does not grow a thousandfold
_BY_THE_HOUR = ("solar", "tso_solar", "price")  # some hours of these say nothing of their level


@dataclass(frozen=True)
class Mismatch:
    column: str
    first: int  # days
    last: int
    new: float  # means
    old: float
    gap: float | None = None  # None: `old` is of the nearest days, not of the same ones
    of_grid: bool = False  # `old` is the size of the whole grid


def mismatches(stored: Levels, first: int, table: Mapping[str, Values]) -> list[Mismatch]:
    """What in a table, whose first day is `first`, cannot go with the stored values. At most one for each column."""
    columns = [_Column(stored, name, first, values) for name, values in table.items()]
    if not any(column.has_news for column in columns):
        return []
    size_mw = stored.size_mw(first + np.arange(len(columns[0].new)))
    mix = [column for column in columns if column.generation]
    found = [
        *(each for column in columns for each in _other_values(column, size_mw)),
        *_other_mix(mix),
        *(each for column in columns if column.name in LOADS for each in _other_load(column, size_mw)),
        *_other_unit([column for column in columns if column.name not in LOADS], size_mw),
        *_other_fleet(mix, size_mw),
    ]
    return list({each.column: each for each in reversed(found)}.values())


class _Column:
    """Days count from the table's first, but for those of `stored`."""

    def __init__(self, stored: Levels, name: str, first: int, new: Values) -> None:
        self.stored, self.name, self.first, self.new = stored, name, first, new
        held = stored.values.get(name)
        self.old = np.full_like(new, np.nan) if held is None else held[first : first + len(new)]
        self.has_news = bool((~np.isnan(new) & (new != self.old)).any())
        self.generation = series_of(name) in GENERATION
        # Sources write zeros for gaps, so a stored zero is no overlap.
        self.both = ~np.isnan(new + self.old) & (self.old != 0)
        refilled = ~self.both.any(axis=1, keepdims=True) & (np.abs(new) > 0).any(axis=1, keepdims=True)
        self.added = np.where(np.isnan(self.old) | refilled, new, np.float32(np.nan))
        self.added_means = daily_means(self.added)
        self.added_days = np.flatnonzero(~np.isnan(self.added_means))
        self.whole = (~np.isnan(self.added)).sum(axis=1) >= 0.75 * SLOTS

    @cached_property
    def larger(self) -> Values:
        return np.where(self.both, np.maximum(np.abs(self.new), np.abs(self.old)), np.float32(0))

    @cached_property
    def gaps(self) -> Values:
        """[day]: the sum of |new - old| on days when most values differ, unless the new ones mend the old."""
        gap = np.where(self.both, np.abs(self.new - self.old), np.float32(0))
        differs = gap > _DIFFERS * self.larger
        disputed = np.flatnonzero(2 * differs.sum(axis=1) > self.both.sum(axis=1))
        gaps = np.zeros(len(gap), np.float32)
        for days in weeks(disputed):
            gaps[days] = np.where(self._mends(days, disputed, differs[days]), 0, gap[days].sum(axis=1))
        return gaps

    def _mends(self, days: Days, disputed: Days, differs: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """[day]: the new values are clearly more like the undisputed days nearby than the old ones are."""
        others = self.stored.nearest(self.name, self.first + days, self.first + disputed)
        usual = np.abs(
            self.stored.values[self.name][others] if len(others) else np.where(differs, np.nan, self.old[days])
        )
        known = (~np.isnan(usual)).sum(axis=0)
        if not known.any():
            return np.zeros(len(days), bool)
        by_slot = np.sort(usual, axis=0)[known // 2, np.arange(SLOTS)]
        by_slot = np.where(known, by_slot, np.median(by_slot[known > 0]))
        floor = 0.02 * by_slot.mean() + 1e-3
        new, old = (
            np.where(differs, np.abs(np.log((np.abs(values[days]) + floor) / (by_slot + floor))), 0).sum(axis=1)
            for values in (self.new, self.old)
        )
        return np.asarray(new < _MENDS * old)

    def other_shape(self, days: Days) -> bool:
        """Most of these days are disputed, and not by one factor. Two grids of one size differ like that."""
        disputed = days[self.gaps[days] > 0]
        if len(disputed) < 3 or 2 * len(disputed) <= len(days):
            return False
        ratios = self.new[disputed][self.both[disputed]] / self.old[disputed][self.both[disputed]]
        return bool(np.abs(ratios - np.median(ratios)).mean() > _LOAD_SHAPE_GAP)

    def disputed(self, days: Days) -> Mismatch:
        days = days[self.gaps[days] > 0]
        new, old = (float(values[days][self.both[days]].mean()) for values in (self.new, self.old))
        gap = float(self.gaps[days].sum() / self.larger[days].sum())
        return Mismatch(self.name, self.first + days[0], self.first + days[-1], new, old, gap)

    def beside(self, days: Days, old: float, of_grid: bool = False) -> Mismatch:
        new = middle(self.added_means[days])
        return Mismatch(self.name, self.first + days[0], self.first + days[-1], new, old, of_grid=of_grid)

    def adjoining(self, name: str) -> tuple[Days, Values, float]:
        """The week of whole added days next to a stored series, its daily means there, and a factor on any margin.

        That grows with the time between the two, and with the lack of stored days.
        """
        days = np.flatnonzero(self.whole)
        stored = self.stored.nearest(name, self.first + days, self.first + days) if len(days) else days
        away = np.abs(self.first + days - stored[0]) if len(stored) >= WEEK else np.array([_NEAR_DAYS])
        if away.min() >= _NEAR_DAYS:
            return days[:0], np.zeros(0, np.float32), 1
        days = np.sort(days[np.argsort(away, kind="stable")[:WEEK]])
        near = self.stored.nearest(name, stored[:1], self.first + days)
        return days, self.stored.means[name][near], 1 + away.min() / 20 + max(1 - len(near) / 28, 0)


def _other_values(column: _Column, size_mw: float) -> Iterator[Mismatch]:
    """One series differs from itself by more than a revision does."""
    if not (column.has_news and column.gaps.any()):
        return
    counts, totals = column.both.sum(axis=1), column.larger.sum(axis=1)
    least_gap = max(SMALL_MW, 0 if column.name == "price" else _MATTERS * size_mw)
    overlap = np.flatnonzero(counts)
    for days in (overlap, *weeks(overlap)):
        gap, count = column.gaps[days].sum(), counts[days].sum()
        if not gap or totals[days].sum() < SMALL_MW * count:
            continue
        limit = _SERIES_GAP if days is overlap and len(days) >= WEEK else 1 - 1 / _FAR
        found, share = column.disputed(days), gap / totals[days].sum()
        other_unit = found.new and factor(found.new, found.old) > UNIT
        other_load = column.name in LOADS and count >= SLOTS and (share > _LOAD_GAP or column.other_shape(days))
        if other_load or (share > limit and (gap / count > least_gap or other_unit)):
            yield found


def _other_mix(mix: list[_Column]) -> Iterator[Mismatch]:
    """The types together differ from themselves by more than two publishers' do."""
    mix = [column for column in mix if column.both.any()]
    if len(mix) < MIX_TYPES or not any(column.has_news for column in mix):
        return
    totals = np.sum([column.larger.sum(axis=1) for column in mix], axis=0)
    for days in weeks(np.flatnonzero(totals)):
        gaps = np.array([column.gaps[days].sum() for column in mix])
        if gaps.sum() > _MIX_GAP * totals[days].sum():
            yield from (mix[at].disputed(days) for at in np.flatnonzero(gaps >= gaps.max() / _FAR))


def _other_load(column: _Column, size_mw: float) -> Iterator[Mismatch]:
    """A grid's load changes with the seasons, and little otherwise."""
    stored = column.stored
    name = next((name for name in (column.name, *LOADS) if name in stored.values), None)
    for days in weeks(column.added_days):
        new, old = middle(column.added_means[days]), stored.usual(name, column.first + days) if name else size_mw
        if new and old and max(new, old) > SMALL_MW and factor(new, old) > (_FAR if name else _BEYOND_GRID):
            yield column.beside(days, old, of_grid=not name)
    if name:
        days, usual, doubt = column.adjoining(name)
        new, usual = middle(column.added_means[days]), usual[usual > 0]
        margin = 1 + _NEAR_LOAD * doubt
        if new and len(usual) and not usual.min() / margin <= new <= usual.max() * margin:
            yield column.beside(days, middle(usual))


def _other_unit(columns: list[_Column], size_mw: float) -> Iterator[Mismatch]:
    """A fleet may grow or close, but not past the whole grid, with all others, or a thousandfold within a week."""
    added = np.flatnonzero(np.any([~np.isnan(column.added_means) for column in columns], axis=0))
    for days in weeks(added):
        compared, off, generated_mw = 0, [], []
        for column in columns:
            own = days[~np.isnan(column.added_means[days])]
            if not (new := middle(column.added_means[own])):
                continue
            generated_mw += [(new, column, own)] * column.generation
            old = column.stored.usual(column.name, column.first + own)
            if size_mw and column.name != "price" and new > _BEYOND_GRID * size_mw:
                yield column.beside(own, old or size_mw, of_grid=not old)
            whole_days = column.whole[own].sum()
            if old < SMALL_MW or (new < old and column.name in _BY_THE_HOUR and whole_days < len(own)):
                continue
            compared += 1
            if factor(new, old) > UNIT:
                off.append(found := column.beside(own, old))
                away = distance(column.stored.nearest(column.name, column.first + own), column.first + own)[0]
                sudden = away <= WEEK or (new > old >= _FLEET_MW)
                if sudden and whole_days and np.all(column.added_means[own] > 0) and factor(new, old) > 1000 / _FAR:
                    yield found
        if len(off) >= 2 and 3 * len(off) > 2 * compared:
            yield from off
        if not compared and len(generated_mw) >= MIX_TYPES and sum(mw for mw, *_ in generated_mw) < size_mw / UNIT:
            yield from (column.beside(own, size_mw, of_grid=True) for _, column, own in generated_mw)


def _other_fleet(mix: list[_Column], size_mw: float) -> Iterator[Mismatch]:
    """The week next to the stored ones is far outside what their types did."""
    beyond = []
    for column in mix:
        days, usual, doubt = column.adjoining(column.name)
        if len(days) and len(usual):
            new = float(np.median(column.added_means[days]))
            found = Mismatch(column.name, column.first + days[0], column.first + days[-1], new, float(np.median(usual)))
            beyond.append((max(new - usual.max(), usual.min() - new, 0) / doubt, found))
    excess_mw = sorted((mw for mw, _ in beyond), reverse=True)
    if not size_mw or len(beyond) < MIX_TYPES:
        return
    # One type alone may have opened, closed or been reported anew.
    if sum(excess_mw) > _NEAR_MIX * size_mw and excess_mw[1] > _MATTERS * size_mw:
        yield from (found for mw, found in beyond if mw >= excess_mw[0] / _FAR)
