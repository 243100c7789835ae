"""Finding values that cannot be true.

Every check measures a value against its own series' last week, and looks back only. So a verdict falls at a known
row, and is the same in the daily job, in a backtest and in training.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from egf_batch.grid.days import SLOTS, STEP
from egf_batch.grid.series import DRIVERS, SERIES
from egf_batch.history.faults import Fault, Floats, dropouts, drops_and_spikes, stuck_values

# The verdict on a value rests on at most this many earlier days, so it is the same however much history was read.
LOOKBACK_DAYS = 14
NEVER = np.iinfo(np.int64).max

_MAX_MW = 1e6
_PRICE_LIMITS = (-10_000, 100_000)  # EUR/MWh, far outside the auction's own
# A series that is further behind than this has a gap, not a late edge.
_LONGEST_EDGE = SLOTS

Kind = Literal["gap", "ragged_edge", "impossible", "spike", "stuck", "drop"]


@dataclass(frozen=True)
class Finding:
    kind: Kind
    series: str
    start: datetime
    end: datetime  # the end of its last quarter hour


def suspect_from(values: NDArray[np.float64], names: tuple[str, ...]) -> NDArray[np.int64]:
    """For each value of [quarter hour, column], the last row needed to see that it is wrong, or NEVER."""
    columns = np.array(values.T, order="C")
    verdicts = np.full(columns.shape, NEVER)
    for fault in _faults(columns, names):
        held = verdicts[fault.column, fault.start : fault.stop]
        np.minimum(held, np.maximum(np.arange(fault.start, fault.stop), fault.seen_at), out=held)
    return verdicts.T


def findings(table: pl.DataFrame) -> list[Finding]:
    """What is missing or suspect in a wide table, by time. The first day's values have nothing to be judged against."""
    names = tuple(name for name in (*SERIES, *DRIVERS) if name in table.columns)
    if table.is_empty() or not names:
        return []
    grid = table.select("time", *names).sort("time").upsample("time", every=STEP)
    columns = np.array(grid.select(pl.col(names).cast(pl.Float64)).to_numpy().T, order="C")
    flagged: dict[tuple[Kind, int], NDArray[np.bool_]] = {}
    marks: list[_Hole | Fault] = [*_holes(columns, names), *_faults(columns, names)]
    for mark in marks:
        flagged.setdefault((mark.kind, mark.column), np.zeros(len(grid), bool))[mark.start : mark.stop] = True
    first = grid["time"][0]
    found = [
        Finding(kind, names[column], first + STEP * start, first + STEP * stop)
        for (kind, column), flags in flagged.items()
        for start, stop in _runs(flags)
    ]
    return sorted(found, key=lambda finding: (finding.start, names.index(finding.series), finding.kind))


def _runs(flags: NDArray[np.bool_]) -> list[list[int]]:
    """Start and stop of each run of True."""
    runs: list[list[int]] = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()
    return runs


def _faults(columns: Floats, names: tuple[str, ...]) -> Iterator[Fault]:
    """Blanks impossible values in `columns`, so that they set no standard for others."""
    for column, (name, values) in enumerate(zip(names, columns, strict=True)):
        low, high = _PRICE_LIMITS if name == "price" else (0, _MAX_MW)
        impossible = (values < low) | (values > high)
        if name in ("load", "tso_load"):
            impossible |= values == 0
        values[impossible] = np.nan
        yield from (Fault("impossible", column, start, stop, start) for start, stop in _runs(impossible))
    yield from stuck_values(columns, names)
    yield from dropouts(columns, names)
    yield from drops_and_spikes(columns, names)


class _Hole(NamedTuple):
    kind: Kind
    column: int
    start: int
    stop: int


def _holes(columns: Floats, names: tuple[str, ...]) -> list[_Hole]:
    """Missing values between a column's first and last, and behind the newest measurement of any series."""
    known = ~np.isnan(columns)
    ends = [int(rows[-1]) + 1 if len(rows := np.flatnonzero(flags)) else 0 for flags in known]
    edge = max((end for name, end in zip(names, ends, strict=True) if name in SERIES), default=0)
    holes = []
    for column, end in enumerate(ends):
        holes += [_Hole("gap", column, start, stop) for start, stop in _runs(~known[column, :end]) if start]
        if 0 < end < edge:
            late = names[column] in SERIES and edge - end <= _LONGEST_EDGE
            holes.append(_Hole("ragged_edge" if late else "gap", column, end, edge))
    return holes
