"""Finding values that cannot be true.

Every check looks back only. So a verdict falls at a known row, and is the same in the daily job, in a backtest and in
training. The checks themselves are in `faults`, `driver_faults` and `lasting_faults`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from egf_batch.grid.days import DAY, SLOTS, STEP, days_from, local_day
from egf_batch.grid.editions import MARKET_CLOCK
from egf_batch.grid.quantities import (
    DRIVERS,
    GENERATION,
    OPERATOR_FORECASTS,
    QUANTITIES,
    SERIES,
    WIND_AND_SOLAR,
    closures,
)
from egf_batch.grid.sun import DARK, sun_height
from egf_batch.grid.zones import Zone
from egf_batch.history.clock import Clock, clock_of, row_of_place
from egf_batch.history.driver_faults import incomplete_days, unbelievable_days
from egf_batch.history.evidence import Evidence
from egf_batch.history.faults import (
    SMALL_MW,
    Fault,
    FaultKind,
    Floats,
    Rows,
    copies,
    dropouts,
    drops_and_spikes,
    runs,
    stuck_values,
)
from egf_batch.history.lasting_faults import is_way_back, lasting_faults

CHECKED = (*SERIES, *DRIVERS)
# The days that the checks need before their verdicts count. With more, they recognise faults that began earlier.
LOOKBACK_DAYS = 14
NEVER = np.iinfo(np.int64).max

# A series that is further behind than this has a gap, not a late edge.
_LONGEST_EDGE = SLOTS

Kind = FaultKind | Literal["gap", "ragged_edge"]


@dataclass(frozen=True)
class Finding:
    kind: Kind
    series: str
    start: datetime
    end: datetime  # the end of its last quarter hour


@dataclass(frozen=True)
class Checked:
    """Whole local days of a wide table. Arrays are [column of `CHECKED`, quarter hour]."""

    time: pl.Series
    values: Floats  # as given, but for plants' own consumption and solar's empty nights, which are zero
    faults: list[Fault]
    suspect_from: Rows  # the last row needed to see that a value is wrong, or NEVER

    def sound_table(self) -> pl.DataFrame:
        """Without the values that turned out wrong."""
        sound = np.where(self.suspect_from == NEVER, self.values, np.nan)
        return pl.DataFrame({"time": self.time, **dict(zip(CHECKED, sound, strict=True))}, nan_to_null=True)

    def findings(self, since: datetime) -> list[Finding]:
        """What is missing or suspect from a moment on, by time."""
        flagged: dict[tuple[Kind, int], NDArray[np.bool_]] = {}
        marks: list[_Hole | Fault] = [*_holes(self.values), *self.faults]
        for mark in marks:
            flagged.setdefault((mark.kind, mark.column), np.zeros(len(self.time), bool))[mark.start : mark.stop] = True
        first = self.time[0]
        found = (
            Finding(kind, CHECKED[column], first + STEP * start, first + STEP * stop)
            for (kind, column), flags in flagged.items()
            for start, stop in runs(flags)
        )
        return sorted(
            (finding for finding in found if finding.end > since),
            key=lambda finding: (finding.start, CHECKED.index(finding.series), finding.kind),
        )


def check_table(table: pl.DataFrame, zone: Zone) -> Checked:
    """All the days of a wide table that has at least one row."""
    first, last = (local_day(table["time"][row], zone) for row in (0, -1))
    return check_days(table, zone, first, clock_of(zone, first, (last - first + DAY).days))


def check_days(table: pl.DataFrame, zone: Zone, first: date, clock: Clock) -> Checked:
    wide = clock.time.to_frame().join(table, on="time", how="left", maintain_order="left")
    absent = np.full(len(wide), np.nan)
    values = np.array([wide[name].to_numpy() if name in wide.columns else absent for name in CHECKED], np.float64)
    evidence = _evidence(values, zone, first, clock)
    _zero_where_idle(evidence)
    values = evidence.columns.copy()
    for series, closed_from in closures(zone).items():
        evidence[series][clock.day >= (closed_from - first).days] = np.nan  # its zeros need no check
    faults = _faults(evidence)
    return Checked(clock.time, values, faults, _verdicts(faults, values.shape))


def _evidence(values: Floats, zone: Zone, first: date, clock: Clock) -> Evidence:
    def midnights(days: NDArray[np.generic]) -> Rows:
        return np.flatnonzero(np.concatenate([[True], days[1:] != days[:-1], [True]]))

    days = days_from(first, int(clock.day[-1]) + 1)
    market_days = clock.time.dt.convert_time_zone(MARKET_CLOCK.key).dt.date().to_numpy()
    sun = np.stack([sun_height(day, zone) for day in days])[clock.day, clock.slot].astype(np.float64)
    slot_rows = np.maximum.accumulate(row_of_place(clock, len(days))[:, :SLOTS], axis=1)  # spring's hole repeats
    return Evidence(CHECKED, values, midnights(clock.day), midnights(market_days), slot_rows, sun)


def _zero_where_idle(evidence: Evidence) -> None:
    for name in (*GENERATION, *(OPERATOR_FORECASTS[name] for name in WIND_AND_SOLAR)):
        values = evidence[name]
        values[(values < 0) & (values >= -SMALL_MW)] = 0  # what idle plants draw
    # Some operators forecast solar only while the sun is up.
    solar, midnights = evidence["tso_solar"], evidence.midnights
    published = np.repeat(np.add.reduceat(np.isfinite(solar) * 1, midnights[:-1]) > 0, np.diff(midnights))
    solar[np.isnan(solar) & published & (evidence.sun < DARK / 3)] = 0


def _faults(evidence: Evidence) -> list[Fault]:
    columns = evidence.columns
    found = list(_impossible(evidence))
    found += [*copies(columns, CHECKED), *incomplete_days(evidence)]
    _blank_known(evidence, found)
    found += unbelievable_days(evidence)
    found += [*stuck_values(columns, CHECKED), *dropouts(columns, CHECKED)]
    steps, as_given = list(drops_and_spikes(columns, CHECKED)), columns.copy()
    _blank_known(evidence, [*found, *steps])
    found += incomplete_days(evidence)  # again, for the holes that those have left
    lasting = lasting_faults(evidence, steps, as_given)
    return [*found, *(step for step in steps if not is_way_back(step.column, step.start, lasting, CHECKED)), *lasting]


def _impossible(evidence: Evidence) -> Iterator[Fault]:
    """Blanks them, so that they set no standard for others."""
    for column, (name, values) in enumerate(zip(CHECKED, evidence.columns, strict=True)):
        low, high = QUANTITIES[name].bounds
        impossible = (values < low) | (values > high)
        if name in ("load", "tso_load"):
            impossible |= values == 0
        values[impossible] = np.nan
        yield from (Fault("impossible", column, start, stop, start) for start, stop in runs(impossible))


def _blank_known(evidence: Evidence, faults: Iterable[Fault]) -> None:
    """Blank the values that are seen to be wrong as soon as they are public. Later verdicts would be hindsight."""
    for fault in faults:
        first = fault.seen_at
        if (name := CHECKED[fault.column]) in DRIVERS:
            midnights = evidence.days_of(name)
            first = midnights[np.searchsorted(midnights, first, "right") - 1]
        evidence.columns[fault.column, max(first, fault.start) : fault.stop] = np.nan


def _verdicts(faults: Iterable[Fault], shape: tuple[int, ...]) -> Rows:
    verdicts = np.full(shape, NEVER)
    for fault in faults:
        held = verdicts[fault.column, fault.start : fault.stop]
        np.minimum(held, np.maximum(np.arange(fault.start, fault.stop), fault.seen_at), out=held)
    return verdicts


class _Hole(NamedTuple):
    kind: Kind
    column: int
    start: int
    stop: int


def _holes(columns: Floats) -> list[_Hole]:
    """Missing values between a column's first and last, and behind the newest measurement of any series."""
    known = ~np.isnan(columns)
    ends = [int(rows[-1]) + 1 if len(rows := np.flatnonzero(flags)) else 0 for flags in known]
    edge = max(end for name, end in zip(CHECKED, ends, strict=True) if name in SERIES)
    holes = []
    for column, end in enumerate(ends):
        holes += [_Hole("gap", column, start, stop) for start, stop in runs(~known[column, :end]) if start]
        if 0 < end < edge:
            late = CHECKED[column] in SERIES and edge - end <= _LONGEST_EDGE
            holes.append(_Hole("ragged_edge" if late else "gap", column, end, edge))
    return holes
