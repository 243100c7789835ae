"""Faults that a series' own last week gives away: stuck and copied values, spikes and drops.

Arrays are [column, quarter hour]. Running sums are whole numbers, so no rounding depends on where the input starts.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from egf_batch.grid.days import SLOTS
from egf_batch.grid.quantities import DRIVERS, GENERATION, OPERATOR_FORECASTS, QUANTITIES, SERIES, WIND_AND_SOLAR

Floats = NDArray[np.float64]
Rows = NDArray[np.int64]
FaultKind = Literal["impossible", "spike", "stuck", "drop", "copy", "zeros", "scale", "shifted", "incomplete"]

WEEK = 7 * SLOTS
# A step alone keeps a value in doubt for this long. Beyond that, `lasting_faults` asks for other evidence.
STEP_DOUBTED_FOR = 2 * SLOTS
# Whatever lasts longer is the new truth. A run reads enough history to see the sound weeks before.
LONGEST_DOUBT = 70 * SLOTS
SMALL_MW = 50
LARGEST_TRIP_MW = 2500  # more than any one plant, or two blocks of one

_ENOUGH_CHANGES = 24  # in a week, to know how a series moves
_SHORTEST_STUCK = 8
_SHORTEST_COPY = 32
_LONGEST_SPIKE = 8
_LONGEST_CATCH_UP = 16
_USUAL_RANK = 7  # a week's seventh largest step is usual: three faults in that week do not move it
# Sums of thousands of plants or users, which never move as one, and the share by which they can still fall in one
# step: turbines are throttled at 22:00 for their noise, and each day's forecast is made anew at midnight.
_SMOOTH = {
    "load": 0.05,
    "solar": 0.1,
    "wind_onshore": 0.15,
    "tso_load": 0.17,
    "tso_solar": 0.7,
    "tso_wind_onshore": 0.7,
}
# The rows back to yesterday, also across a clock change. A service may hand out an older forecast as well.
_COPY_LAGS = (SLOTS, SLOTS - 4, SLOTS + 4)
_DRIVER_COPY_LAGS = (*_COPY_LAGS, *range(2 * SLOTS, WEEK + 1, SLOTS))


class Fault(NamedTuple):
    kind: FaultKind
    column: int
    start: int
    stop: int
    seen_at: int  # the row that gives it away


class _Jump(NamedTuple):
    row: int  # the first on the new level
    mw: float
    share: float  # of the higher of the two levels, with the step's sign
    size: float  # in usual steps


def stuck_values(columns: Floats, names: tuple[str, ...]) -> Iterator[Fault]:
    """A value that repeats far longer than its series' values did in the week before."""
    for column, values in enumerate(columns):
        if not _is_power(names[column]):  # an auction may well clear at one price for days
            continue
        edges = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1], [True]]))[: len(values) + 1]
        starts, lengths = edges[:-1], np.diff(edges)
        # Nights, calms and idle plants are flat by nature.
        large = values[starts] >= SMALL_MW
        starts, lengths = starts[large], lengths[large]
        long = np.flatnonzero(lengths >= _SHORTEST_STUCK)
        since = np.searchsorted(starts, starts[long] - WEEK, side="right")
        count = long - since
        # Hourly data holds each value for four rows, and is judged by its hours.
        held = np.where(_between(lengths % 4 == 0, since, long) > 0.9 * count, 4, 1)
        # Capped, since an earlier fault must not excuse the next.
        capped = np.minimum(lengths, 16), np.minimum(lengths // 4, 16)
        mean, square = (
            np.where(held == 1, *(_between(term**power, since, long) for term in capped)) / np.maximum(count, 1)
            for power in (1, 2)
        )
        variance = np.maximum(square - mean**2, 0)
        usual = 3 * mean + 6 * np.sqrt(variance) + 4 * variance
        limits = np.maximum(_SHORTEST_STUCK, held * np.ceil(usual).astype(int))
        stuck = (count >= _ENOUGH_CHANGES) & (lengths[long] >= limits) & (limits <= SLOTS)
        for start, length, limit in zip(starts[long][stuck], lengths[long][stuck], limits[stuck], strict=True):
            highest = np.fmax.reduce(values[max(start - WEEK, 0) : start], initial=0)
            if names[column] == "tso_wind_offshore" and length < 2 * SLOTS and values[start] > 0.9 * highest:
                continue  # a few farms at full power
            # The first value of the run was measured.
            stop = start + min(length, LONGEST_DOUBT)
            yield Fault("stuck", column, int(start + 1), int(stop), int(start + limit - 1))


def copies(columns: Floats, names: tuple[str, ...]) -> Iterator[Fault]:
    """Hours of changing values that are exactly those of an earlier day, in a series that does not repeat by habit."""
    for column, values in enumerate(columns):
        changing = np.concatenate([[False], values[1:] != values[:-1]])
        for lag in _DRIVER_COPY_LAGS if names[column] in DRIVERS else _COPY_LAGS:
            same = np.concatenate([np.zeros(min(lag, len(values)), bool), values[lag:] == values[:-lag]])
            if np.count_nonzero(same & changing) < _SHORTEST_STUCK:
                continue
            for start, stop in runs(same, _SHORTEST_COPY):
                changes = start + 1 + np.flatnonzero(changing[start + 1 : stop])
                if len(changes) < _SHORTEST_STUCK or np.ptp(values[start : changes[_SHORTEST_STUCK - 1] + 1]) < 10:
                    continue
                before = slice(max(start - WEEK, lag), start)
                running = np.abs(values[before]) > 0
                if running.sum() >= SLOTS and same[before][running].mean() < 0.1:
                    seen_at = max(int(changes[_SHORTEST_STUCK - 1]), start + _SHORTEST_COPY - 1)
                    yield Fault("copy", column, start, min(stop, start + LONGEST_DOUBT), seen_at)


def runs(flags: NDArray[np.bool_], shortest: int = 1) -> list[list[int]]:
    """Start and stop of each run of True."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    found: list[list[int]] = edges[edges[:, 1] - edges[:, 0] >= shortest].tolist()
    return found


def dropouts(columns: Floats, names: tuple[str, ...]) -> Iterator[Fault]:
    """A short run of exact zeros between two like values: "no value" that was sent as 0."""
    for column, values in enumerate(columns):
        if not _is_power(names[column]):
            continue
        for row in (np.flatnonzero((values[1:] == 0) & (values[:-1] >= SMALL_MW)) + 1).tolist():
            stop = _end(values, row, values[row + 1 : row + 1 + _LONGEST_SPIKE] != 0)
            back = stop < len(values) and stop - row <= _LONGEST_SPIKE and values[stop] > 0.5 * values[row - 1]
            if back:
                yield Fault("spike", column, row, stop, stop)


def drops_and_spikes(columns: Floats, names: tuple[str, ...]) -> Iterator[Fault]:
    """Values that begin with a step which their series does not make."""
    prices = columns[names.index("price")] if "price" in names else None
    falls: dict[int, list[tuple[int, _Jump]]] = defaultdict(list)
    for column, (name, values) in enumerate(zip(names, columns, strict=True)):
        if not _is_power(name):  # a price's spikes are real
            continue
        for jump in _departures(_jumps(values)):
            if name in SERIES and jump.mw < 0:
                falls[jump.row].append((column, jump))
            if jump.size < (2.5 if name in _SMOOTH else 3):
                continue
            # Wind and solar farms switch off together when the price turns negative.
            curtailed = name in WIND_AND_SOLAR and prices is not None and prices[jump.row] <= 0 and jump.share > -0.9
            if not is_handed_over(columns, names, column, jump.row) and not _is_recovery(columns, names, column, jump):
                yield from _lone_fault(column, name, values, jump, curtailed)
    for row, fallen in falls.items():
        yield from _operator_drop(columns, names, row, fallen)


def is_handed_over(columns: Floats, names: tuple[str, ...], column: int, row: int) -> bool:
    """Whether one other type took up a step at once, as when plants come to be counted under another type."""
    steps_mw = columns[:, row] - columns[:, row - 1]
    others = [other for other, name in enumerate(names) if name in GENERATION and other != column]
    taken_up = np.abs(steps_mw[others] + steps_mw[column]) < 0.3 * abs(steps_mw[column])
    return names[column] in GENERATION and abs(steps_mw[column]) > 10 * SMALL_MW and bool(taken_up.any())


def _is_recovery(columns: Floats, names: tuple[str, ...], column: int, jump: _Jump) -> bool:
    """Whether a step brings a series back to the operators' forecast, from which it had strayed unnoticed."""
    if (driver := OPERATOR_FORECASTS.get(names[column])) not in names:
        return False
    week = np.s_[max(jump.row - WEEK, 0) : jump.row + 1]
    misses_mw = columns[column, week] - columns[names.index(str(driver)), week]
    if np.isnan(misses_mw[-2:]).any():
        return False
    before_mw, after_mw = np.abs(misses_mw[-2:] - np.nanmedian(misses_mw))
    return bool(after_mw < 0.5 * before_mw)


def _is_power(name: str) -> bool:
    return QUANTITIES[name].unit == "MW"


def _between(terms: Rows | NDArray[np.bool_], start: Rows, stop: Rows) -> Rows:
    running: Rows = np.concatenate([[0], np.cumsum(terms)])
    return running[stop] - running[start]


def _jumps(values: Floats) -> list[_Jump]:
    """The steps that are well above the usual ones of the week before."""
    steps = np.fmax(np.abs(np.diff(values, prepend=np.nan)), 0)
    higher = np.maximum(values, np.roll(values, 1))
    rows = np.flatnonzero(steps > np.maximum(0.05 * higher, 0.2 * SMALL_MW))
    # A cheap first sieve. Roots keep outliers from counting much, and held hourly values do not count at all.
    since = np.maximum(rows - WEEK, 0)
    roots = (4 * np.sqrt(steps)).astype(np.int64)
    changes = _between(roots > 0, since, rows)
    typical = (_between(roots, since, rows) / (4 * np.maximum(changes, 1))) ** 2
    sieved = (changes >= _ENOUGH_CHANGES) & (steps[rows] > 6 * typical)
    rows, hourly = rows[sieved], changes[sieved] <= WEEK // 4
    if not len(rows):
        return []
    weeks = sliding_window_view(np.concatenate([np.zeros(WEEK), steps]).astype(np.float32), WEEK)[rows]
    sizes = steps[rows] / np.partition(weeks, -_USUAL_RANK, axis=1)[:, -_USUAL_RANK]
    # After a stuck value, a series makes up in one step for all that it left out.
    earlier = values[np.maximum(rows[:, None] - np.arange(1, _LONGEST_CATCH_UP + 1), 0)]
    held = np.cumprod((earlier == earlier[:, :1]) & (earlier >= SMALL_MW), axis=1).sum(axis=1)
    sizes /= np.maximum(held / np.where(hourly, 4, 1), 1)
    # The first days of a history, or after a long gap, do not show yet how far a series can move.
    days_seen = _between(~np.isnan(values), np.maximum(rows - WEEK, 0), rows) / SLOTS
    unusual = sizes > np.where(days_seen >= 4, 1.5, np.where(days_seen >= 1, 10, np.inf))
    rows, sizes = rows[unusual], sizes[unusual]
    mw = values[rows] - values[rows - 1]
    return list(map(_Jump, rows.tolist(), mw.tolist(), (mw / higher[rows]).tolist(), sizes.tolist()))


def _departures(jumps: list[_Jump]) -> Iterator[_Jump]:
    """The jumps that do not just undo an earlier one."""
    oldest = 0
    for at, jump in enumerate(jumps):
        while jumps[oldest].row < jump.row - STEP_DOUBTED_FOR:
            oldest += 1
        away = sum(earlier.share for earlier in jumps[oldest:at] if earlier.size > jump.size / 3)
        if away / jump.share > -0.5:
            yield jump


def _way_back(values: Floats, jump: _Jump) -> NDArray[np.bool_]:
    """For each row after a jump, until it is accepted: does the step into that row undo most of it?"""
    after = values[jump.row : jump.row + STEP_DOUBTED_FOR]
    back = np.diff(after) * -np.sign(jump.mw)
    needed_mw = np.maximum(0.6 * abs(jump.share) * np.maximum(after[1:], after[:-1]), 0.2 * abs(jump.mw))
    return np.asarray(back > needed_mw)


def _end(values: Floats, row: int, over: NDArray[np.bool_]) -> int:
    """The first row after `row` that is missing or for which `over` holds."""
    over = over | np.isnan(values[row + 1 : row + 1 + len(over)])
    return row + 1 + (int(over.argmax()) if over.any() else len(over))


def _lone_fault(column: int, name: str, values: Floats, jump: _Jump, curtailed: bool) -> Iterator[Fault]:
    row, week = jump.row, values[max(0, jump.row - WEEK) : jump.row]
    # Above all but two hours of the week, so that an earlier spike sets no standard.
    high = np.sort(week[~np.isnan(week)])[-_LONGEST_SPIKE - 1]
    if abs(jump.mw) < max(SMALL_MW, (0.05 if name in _SMOOTH else 0.2) * high) or curtailed:
        return
    back = _way_back(values, jump)
    after = values[row + 1 : row + 1 + len(back)]
    if jump.mw > 0 and values[row] > 2 * high and (name in _SMOOTH or jump.mw > LARGEST_TRIP_MW):
        yield Fault("spike", column, row, _end(values, row, back | (after < 2 * high)), row)
    elif _is_leap(name, jump):
        yield Fault("spike", column, row, _end(values, row, back), row)
    elif _is_drop(name, jump):
        # It is also over where the series reaches its old high, or has nothing left to lack, as solar at night.
        over = back | (after >= high) | ((after < 0.05 * values[row]) if "solar" in name else False)
        yield Fault("drop", column, row, _end(values, row, over), row)
    elif back[:_LONGEST_SPIKE].any():
        stop = _end(values, row, back)
        if back[stop - row - 1]:
            yield Fault("spike", column, row, stop, stop)


def _is_drop(name: str, jump: _Jump) -> bool:
    if name in _SMOOTH:
        return jump.share < -_SMOOTH[name]
    return name in SERIES and jump.mw < -LARGEST_TRIP_MW


def _is_leap(name: str, jump: _Jump) -> bool:
    """Storage starts at once, and so do wind and solar farms that were held back. Load and thermal plants do not."""
    if name == "load":
        return jump.share > 2 * _SMOOTH[name]
    thermal = name in SERIES and name not in ("hydro", *WIND_AND_SOLAR)
    return thermal and jump.mw > LARGEST_TRIP_MW and jump.share > 0.4


def _operator_drop(
    columns: Floats, names: tuple[str, ...], row: int, fallen: list[tuple[int, _Jump]]
) -> Iterator[Fault]:
    """Several series that fall in the same quarter hour: one grid operator's part is missing from the zone's sums."""
    measured = [column for column, name in enumerate(names) if name in SERIES]
    before, after = columns[measured, row - 1], columns[measured, row]
    lower = after < 0.97 * before
    # The market moves some types at once, but never most of them the same way, and never the load.
    most = len(fallen) >= 3 and lower.sum() >= 0.7 * (before >= SMALL_MW).sum()
    load = [jump for column, jump in fallen if names[column] == "load" and jump.size >= 2.5 and _is_drop("load", jump)]
    if not most and not load:
        return
    if not most:
        unusual = [column for column, jump in fallen if jump.share <= load[0].share / 2]
        lower = np.isin(measured, unusual) | (after < min(1 + 0.8 * load[0].share, 0.8) * before)
    backs = np.sum([_way_back(columns[column], jump) for column, jump in fallen], axis=0)
    for column in np.array(measured)[lower].tolist():
        yield Fault("drop", column, row, _end(columns[column], row, backs > len(fallen) / 2), row)
