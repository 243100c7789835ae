"""The as-of view: the only way in which a model sees the history, in training, daily job and backtest alike."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import cached_property
from itertools import compress

import numpy as np
import polars as pl

from egf_batch.grid.arrays import Flags, Floats
from egf_batch.grid.days import DAY, SLOTS, STEP, day_start, days_from, local_day
from egf_batch.grid.editions import MARKET_CLOCK, issue_moment
from egf_batch.grid.quantities import DRIVERS, QUANTITIES, SERIES, WEATHER, Role, with_role
from egf_batch.grid.weather import PERFECT, vintage_of, weather_column
from egf_batch.grid.zones import Zone
from egf_batch.history import quality
from egf_batch.history.clock import clock_of, row_of_place
from egf_batch.history.mix import essential_series
from egf_batch.history.quality import CHECKED
from egf_batch.history.vintages import Vintages

PAST_DAYS = 42  # whole days before the day of issue that a view holds
MAX_LEAD_DAYS = 7
TODAY = PAST_DAYS  # the day of issue on a view's day axis
EXTRAS = with_role(Role.PART, Role.TRACED)  # seen like measurements, but only for what follows from the mix
_STORED = (*CHECKED, *EXTRAS)
_COLUMNS = (*_STORED, *WEATHER)
_ROW = {name: row for row, name in enumerate(_COLUMNS)}

MIN_LATE_HOURS = 3  # measurements that are less late than this cost next to nothing


@dataclass(frozen=True)
class Shortfall:
    """What a view lacks of what was due. Hindcasts get the same lack, to learn what it costs."""

    drivers: frozenset[str] = frozenset()  # missing for tomorrow
    late_hours: tuple[tuple[str, int], ...] = ()  # by series


@dataclass(frozen=True)
class View:
    """What was public at one moment. It holds copies, so nothing else can be reached through it.

    It is read by name: `view["solar"]` is [day, slot] over `days`. NaN is missing, suspect or not yet public.
    """

    zone: Zone
    issued_at: datetime
    places: Floats  # [column, day, place]
    due: Flags  # [column, day, slot]: the slot exists, and its time to be published has passed
    exists: Flags  # [day, slot]: false for the hour that spring skips
    essential: frozenset[str]  # the series that the zone is known to have and that matter, whether or not they are here

    @cached_property
    def days(self) -> list[date]:
        return days_from(local_day(self.issued_at, self.zone) - DAY * PAST_DAYS, self.places.shape[1])

    def __getitem__(self, name: str) -> Floats:
        return self.places[_ROW[name], :, :SLOTS]

    def stack(self, names: Iterable[str]) -> Floats:
        """[name, day, slot]"""
        return self.places[[_ROW[name] for name in names], :, :SLOTS]

    def past(self, name: str) -> Floats:
        """[day up to today, slot]"""
        return self[name][: TODAY + 1]

    def repeated_hour(self, name: str) -> Floats:
        """[day, quarter]: the second pass through the hour that autumn repeats."""
        return self.places[_ROW[name], :, SLOTS:]

    @cached_property
    def measured(self) -> Floats:
        """[series of `SERIES`, day up to today, slot]"""
        return self.places[[_ROW[name] for name in SERIES], : TODAY + 1, :SLOTS]

    @cached_property
    def absent(self) -> tuple[str, ...]:
        """The essential series of which the view has nothing."""
        empty = np.asarray(np.isnan(self.measured).all(axis=(1, 2)))
        return tuple(name for name, gone in zip(SERIES, empty, strict=True) if gone and name in self.essential)

    @cached_property
    def shortfall(self) -> Shortfall:
        known = ~np.isnan(self.places[:, :, :SLOTS])
        usual = np.asarray(known.any(axis=(1, 2)))
        # A driver with a small hole is filled in; one that lacks half its day is missing.
        lacking = (self.due & ~known)[:, TODAY + 1].sum(axis=1) > SLOTS // 2
        drivers = frozenset(name for name in (*DRIVERS, *WEATHER) if (usual & lacking)[_ROW[name]])
        late = []
        for name in SERIES:
            if usual[row := _ROW[name]]:
                hours = int(self.due[row].ravel()[np.flatnonzero(known[row])[-1] + 1 :].sum()) // 4
                if hours:
                    late.append((name, hours))
        return Shortfall(drivers, tuple(late))

    def lacking(self, shortfall: Shortfall) -> "View":
        """This view with less in it."""
        if shortfall == Shortfall():
            return self
        places = self.places.copy()
        for name in shortfall.drivers:
            places[_ROW[name], TODAY + 1 :] = np.nan
        for name, hours in shortfall.late_hours:
            row = _ROW[name]
            days, slots = np.nonzero(self.due[row])
            places[row, days[-4 * hours :], slots[-4 * hours :]] = np.nan
        return replace(self, places=places)

    def without(self, names: frozenset[str]) -> "View":
        """This view in a zone that never has these columns."""
        places = self.places.copy()
        places[[_ROW[name] for name in names]] = np.nan
        return replace(self, places=places)


def period_needed(zone: Zone, first_issue: date, last_issue: date) -> tuple[datetime, datetime]:
    """The part of the history that views on these days of issue rest on."""
    start = day_start(first_issue - DAY * (PAST_DAYS + quality.LOOKBACK_DAYS + 1), zone)
    return start, day_start(last_issue + DAY * (MAX_LEAD_DAYS + 1), zone)


def public_from(name: str, zone: Zone) -> pl.Expr:
    """When the value of a column at `time` is published."""
    quantity = QUANTITIES[name]
    if isinstance(quantity.public, timedelta):
        return pl.col("time") + STEP + quantity.public
    # The auction trades the market's days everywhere, while each operator forecasts its own.
    clock = MARKET_CLOCK.key if quantity.auctioned else zone.timezone
    moment = (pl.col("time").dt.convert_time_zone(clock).dt.date() - DAY).dt.combine(quantity.public)
    return moment.dt.replace_time_zone(MARKET_CLOCK.key).dt.convert_time_zone("UTC")


def only_public(table: pl.DataFrame, zone: Zone, moment: datetime) -> pl.DataFrame:
    """A wide table cut to what was public at a moment."""
    public = {name: public_from(name, zone) <= moment for name in _STORED if name in table.columns}
    for name in table.columns:
        if (vintage := vintage_of(name)) and vintage != PERFECT:
            public[name] = pl.col(weather_column(vintage, "out")) <= moment.timestamp()
    return table.select("time", *(pl.when(known).then(name).alias(name) for name, known in public.items()))


class Timeline:
    """A stretch of history, laid out once so that a view of any moment in it is cheap."""

    def __init__(self, table: pl.DataFrame, zone: Zone, first_issue: date, last_issue: date) -> None:
        """Rows of `table` before that stretch tell only how large a series was that has been silent since."""
        self.zone = zone
        start, end = period_needed(zone, first_issue, last_issue)
        self._first_day = local_day(start, zone)
        days = (local_day(end, zone) - self._first_day).days
        clock = clock_of(zone, self._first_day, days)
        wide = clock.time.to_frame().join(table, on="time", how="left", maintain_order="left")
        self.checked = quality.check_days(wide, zone, self._first_day, clock)
        extras = (wide[name].to_numpy() if name in wide.columns else np.full(len(wide), np.nan) for name in EXTRAS)
        values = np.vstack([self.checked.values, *extras]).T
        shown_s = wide.select(public_from(name, zone).dt.epoch("s").alias(name) for name in _STORED).to_numpy()
        # A suspect value is hidden from the moment at which the rows that give it away are public.
        suspect = np.full(values.shape, quality.NEVER)
        suspect[:, : len(CHECKED)] = self.checked.suspect_from.T
        never = suspect == quality.NEVER
        hidden_s = np.where(never, quality.NEVER, np.take_along_axis(shown_s, np.where(never, 0, suspect), axis=0))

        rows = row_of_place(clock, days)
        self._exists = rows >= 0
        self._values = np.ascontiguousarray(values.T[:, rows], dtype=np.float32)
        self._shown_s = np.ascontiguousarray(np.where(self._exists, shown_s.T[:, rows], quality.NEVER))
        self._hidden_s = np.ascontiguousarray(hidden_s.T[:, rows])
        self._wait_for_whole_hours()
        self._weather = Vintages(wide, rows)
        sound = pl.concat([table.filter(pl.col("time") < start), self.checked.sound_table()], how="diagonal")
        self._essential = essential_series(sound, zone).tail(days).drop("day").to_numpy()

    def _wait_for_whole_hours(self) -> None:
        """An hourly measurement fills four quarter hours, but is public only after the last of them.

        A column counts as hourly if it was so two days before, which is public at any time of issue.
        """
        quarters = self._values.reshape(*self._values.shape[:2], -1, 4)
        steps = np.abs(np.diff(quarters[:, :, :24], axis=-1))
        hourly = np.roll(~(steps > 0).any(axis=(2, 3)) & (steps == 0).any(axis=(2, 3)), 2, axis=1)
        shown_s = self._shown_s.reshape(quarters.shape)
        shown_s[hourly] = shown_s[hourly][..., 3:]

    def as_of(self, issued_at: datetime) -> View:
        first = (local_day(issued_at, self.zone) - self._first_day).days - PAST_DAYS
        days = slice(first, first + PAST_DAYS + 1 + MAX_LEAD_DAYS)
        if first < quality.LOOKBACK_DAYS or days.stop > len(self._exists):
            raise ValueError(f"{issued_at} is outside the timeline")
        now_s = int(issued_at.timestamp())
        stored = slice(len(_STORED))
        due = np.repeat(self._exists[None, days], len(_COLUMNS), axis=0)
        due[stored] = self._shown_s[:, days] <= now_s
        places = np.full(due.shape, np.nan, np.float32)
        np.copyto(places[stored], self._values[:, days], where=due[stored] & (self._hidden_s[:, days] > now_s))
        places[len(_STORED) :] = self._weather.freshest(days, now_s)
        # As of a week ago, by when every verdict on those days has fallen.
        essential = frozenset(compress(SERIES, self._essential[first + PAST_DAYS - 7]))
        return View(self.zone, issued_at, places, due[:, :, :SLOTS], self._exists[days, :SLOTS].copy(), essential)

    def on(self, day: date, clock: time) -> View:
        """As of a time of issue, which is on the market's clock."""
        return self.as_of(issue_moment(day, clock, self.zone))

    def outcome(self, first: date, days: int) -> Floats:
        """[series, day, slot]: what was measured in the end. For the targets of training, never for inputs."""
        start = (first - self._first_day).days
        part = np.s_[: len(SERIES), start : start + days, :SLOTS]
        sound = (self._hidden_s[part] == quality.NEVER) & self._exists[part[1:]]
        return np.where(sound, self._values[part], np.float32(np.nan))
