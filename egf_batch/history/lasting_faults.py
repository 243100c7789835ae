"""Measurements that stay wrong for days, told from real changes by the operators' forecasts, the price and the balance.

A doubt begins with a step, with zeros, or with a level that nothing bears out. It ends when the series is back where
the drivers expect it, when the balance of load and generation shows that the change is real, or after a time that grows
with its size. Every decision uses only the hours up to its own.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from egf_batch.grid.quantities import OPERATOR_FORECASTS, SERIES, WIND_AND_SOLAR
from egf_batch.history.evidence import Evidence, ratio
from egf_batch.history.faults import (
    LARGEST_TRIP_MW,
    LONGEST_DOUBT,
    SMALL_MW,
    STEP_DOUBTED_FOR,
    Fault,
    FaultKind,
    Floats,
    is_handed_over,
)

_REFERENCE_DAYS = 28
_MIN_REFERENCE_DAYS = 7
_STEP_HOURS = STEP_DOUBTED_FOR // 4
_DOUBTED_DAYS_PER_SHARE = (
    300  # a change of 1 % of the zone's size is doubted for three days, and one of 10 % for thirty
)
_MIN_SHARE = 0.02  # of the zone's size, for a day's level to be doubted without a step
# How far a day's ratio to the operators' forecast may leave the range of the reference days.
_LEEWAY = {"load": 1.12, "solar": 1.6, "wind_onshore": 1.6, "wind_offshore": 2.5}
_CEILING = 4  # times the highest hour of the reference days
_FEW_PLANTS = (
    "lignite",
    "hard_coal",
    "gas",
    "other_fossil",
    "nuclear",
    "waste",
)  # all may stop, unless the type is large


class _Onset(NamedTuple):
    seen_at: int
    column: int
    start: int
    kind: FaultKind
    factor: float  # of the faulty values over the true ones
    stepped: bool = False


@dataclass(frozen=True)
class _Hours:
    """The evidence as hourly means."""

    evidence: Evidence
    values: Floats  # [column, hour]
    size_mw: Floats  # [hour]: the zone's mean load or generation over the days before

    def __getitem__(self, name: str) -> Floats:
        names = self.evidence.names
        return self.values[names.index(name)] if name in names else np.full(self.values.shape[1], np.nan)


def lasting_faults(evidence: Evidence, steps: list[Fault], as_given: Floats) -> list[Fault]:
    """`steps` are the spikes and drops, which `evidence` already lacks, and `as_given` has the columns with them."""
    if len(evidence.sun) < 96 * (_MIN_REFERENCE_DAYS + 1):
        return []
    given = _hourly(as_given)
    values = _hourly(evidence.columns)
    hours = _Hours(evidence, values, _size_mw(evidence, values))
    measured = [column for column, name in enumerate(evidence.names) if name in SERIES]
    stepped = [onset for fault in steps if fault.column in measured and (onset := _step_onset(fault, as_given))]
    free_from = dict.fromkeys(measured, 0)
    next_level = {column: _level_onset(hours, column, 0) for column in measured}
    found: list[Fault] = []
    led_by_load: dict[int, Fault] = {}
    # In the order in which they show, with the load first, so that each sees exactly the faults known before it.
    while onsets := [*stepped, *filter(None, next_level.values())]:
        onset = min(onsets, key=lambda each: (each.seen_at, each.column, not each.stepped))
        column = onset.column
        if onset.stepped:
            stepped.remove(onset)
            if onset.start < free_from[column] or is_way_back(column, onset.start, found, evidence.names):
                continue
        leader = led_by_load.get(onset.start) if onset.stepped else None
        stop = leader.stop if leader else _stop(hours, onset, given[column], as_given)
        if stop > onset.seen_at:
            found.append(Fault(onset.kind, column, onset.start, stop, onset.seen_at))
            values[column, onset.start // 4 : -(-stop // 4)] = np.nan
            free_from[column] = stop
            if onset.stepped and evidence.names[column] == "load":
                led_by_load[onset.start] = found[-1]
        if stop > onset.seen_at or not onset.stepped:
            # A change that proved real is not doubted again before the reference days show it.
            after = max(stop // 4, onset.seen_at // 4 + 48 * (stop <= onset.seen_at))
            next_level[column] = _level_onset(hours, column, after)
    return found


def is_way_back(column: int, row: int, lasting: list[Fault], names: tuple[str, ...]) -> bool:
    """Whether a step is the end of a lasting fault: the series' own, or the load's, with which others fall."""
    return any(fault.stop == row and (fault.column == column or names[fault.column] == "load") for fault in lasting)


def _hourly(columns: Floats) -> Floats:
    return np.asarray(columns.reshape(len(columns), -1, 4).mean(axis=-1))


def _days(hourly: Floats) -> Floats:
    """[block of 24 hours, hour], padded at the end."""
    return np.concatenate([hourly, np.full(-len(hourly) % 24, np.nan)]).reshape(-1, 24)


def _before(daily: Floats) -> Floats:
    """[day, reference day]: the weeks before the day before, so that a fault's first hours are not among them."""
    padded = np.concatenate([np.full(_REFERENCE_DAYS + 1, np.nan), daily])
    return sliding_window_view(padded, _REFERENCE_DAYS)[: len(daily)]


def _mean(values: Floats, axis: int = -1) -> Floats:
    return ratio(np.nansum(values, axis=axis), np.isfinite(values).sum(axis=axis) * 1.0)


def _trailing_mean(hourly: Floats) -> Floats:
    """Over the 24 hours up to each, if most are known."""
    padded = np.concatenate([np.full(23, np.nan), hourly])
    known = np.isfinite(padded)
    count, total = (np.convolve(term, np.ones(24), "valid") for term in (known * 1.0, np.where(known, padded, 0)))
    return ratio(total, np.where(count >= 18, count, 0))


def _size_mw(evidence: Evidence, values: Floats) -> Floats:
    generation = np.nansum(values[evidence.rows_of_generation()], axis=0)
    load = np.fmax(*(_hourly(evidence[name][None])[0] for name in ("load", "tso_load")))
    daily = _mean(_days(np.where(np.isnan(load), np.where(generation > 0, generation, np.nan), load)))
    return np.repeat(_mean(_before(daily)), 24)[: values.shape[1]]


def _step_onset(fault: Fault, as_given: Floats) -> _Onset | None:
    """Of a step that is not undone at once."""
    before, after = as_given[fault.column, fault.start - 1 : fault.start + 1]
    if fault.seen_at > fault.start or not before > 0:
        return None
    return _Onset(fault.start, fault.column, fault.start, fault.kind, max(after / before, 1e-4), stepped=True)


def _level_onset(hours: _Hours, column: int, first_hour: int) -> _Onset | None:
    """The first hour from `first_hour` on that shows zeros or a level which cannot be."""
    name, mw = hours.evidence.names[column], hours.values[column]
    by_day = _days(mw)

    def reference(daily: Floats, summary: np.ufunc | None = None) -> Floats:
        weeks = _before(daily)
        value = summary.reduce(weeks, axis=1) if summary else _mean(weeks)
        return np.repeat(np.where(np.isfinite(weeks).sum(axis=1) >= _MIN_REFERENCE_DAYS, value, np.nan), 24)[: len(mw)]

    usual_mw, ceiling_mw = reference(_mean(by_day)), reference(np.fmax.reduce(by_day, axis=1), np.fmax)
    forecast_mw = hours[OPERATOR_FORECASTS.get(name, "")]
    # The hours in which it has to run.
    due = np.isfinite(mw)
    if name == "solar":
        due &= hours.evidence.sun[2::4] > 0.15
    elif name in WIND_AND_SOLAR:
        due &= ~(forecast_mw < 0.25 * usual_mw) & ~(hours["price"] <= 0)
    floor_mw = reference(np.fmin.reduce(_days(np.where(due, mw, np.nan)), axis=1), np.fmin)
    many_plants = ceiling_mw > LARGEST_TRIP_MW if name in _FEW_PLANTS else usual_mw > 4 * SMALL_MW
    dead = due & many_plants & (floor_mw > 0.002 * usual_mw) & (mw <= np.minimum(0.002 * usual_mw, floor_mw / 4))
    dead[1:] &= dead[:-1].copy()
    if name in _FEW_PLANTS:  # they run down before they stop, and a source that fails does not
        dead &= ~(np.fmax(np.roll(mw, 2), np.roll(mw, 3)) < floor_mw / 2)
    tests: list[tuple[np.ndarray, FaultKind, int, Floats]] = [
        (dead, "zeros", 2, np.zeros(len(mw))),
        (
            (mw > _CEILING * ceiling_mw) & (mw - ceiling_mw > np.where(floor_mw > 0, 0.3, 1.5) * hours.size_mw),
            "scale",
            1,
            ratio(mw, np.maximum(usual_mw, 1)),
        ),
    ]
    if np.isfinite(forecast_mw).any():
        day_mw, forecast_day_mw = (_trailing_mean(each + 0 * (mw + forecast_mw)) for each in (mw, forecast_mw))
        # Calm days are forecast poorly in proportion, so a part of the usual level is added to both sides.
        cushion_mw = 0.0 if name == "load" else 0.1 * _mean(_before(_mean(by_day))).repeat(24)[: len(mw)]
        ratios = ratio(day_mw + cushion_mw, forecast_day_mw + cushion_mw)
        by_day_ratios = _days(ratios)
        usual = reference(_mean(by_day_ratios))
        low, high = (reference(end.reduce(by_day_ratios, axis=1), end) for end in (np.fmin, np.fmax))
        leeway = np.maximum(_LEEWAY[name], ratio(high, low) if name == "load" else 0)  # some operators' are poor
        apart = (ratios < low / leeway) | (ratios > high * leeway)
        apart &= np.abs(day_mw - usual * forecast_day_mw) > _MIN_SHARE * hours.size_mw
        tests.append((apart, "scale", 24, ratio(day_mw, usual * forecast_day_mw)))
    onsets = [
        _Onset(4 * hour + 3, column, 4 * max(hour + 1 - length, first_hour), kind, max(float(factors[hour]), 1e-4))
        for shows, kind, length, factors in tests
        for hour in (first_hour + np.flatnonzero(shows[first_hour:])[:1]).tolist()
    ]
    return min(onsets, default=None)


def _stop(hours: _Hours, onset: _Onset, given_mw: Floats, as_given: Floats) -> int:
    """The row at which the doubt ends, which is at once for a step that the other evidence does not bear out."""
    first, name = onset.start // 4, hours.evidence.names[onset.column]
    ahead = slice(first, min(first + LONGEST_DOUBT // 4, len(given_mw)))
    before = slice(max(first - 24 * _REFERENCE_DAYS, 0), first)
    if np.isfinite(hours.values[onset.column, before]).sum() < 24 * _MIN_REFERENCE_DAYS:
        return onset.start
    mw, age_hours = given_mw[ahead], np.arange(1, ahead.stop - first + 1)
    expected_mw, spread = _expected(hours, name, before, ahead)
    lacking_mw = np.nancumsum(expected_mw - mw) / np.maximum(np.isfinite(expected_mw - mw).cumsum(), 1)
    cushion_mw = 0.02 * np.nanmean(hours.values[onset.column, before]) + 1e-3
    day_mw, expected_day_mw = (_trailing_mean(each + 0 * (mw + expected_mw)) + cushion_mw for each in (mw, expected_mw))
    off = np.log(day_mw / expected_day_mw) * np.sign(onset.factor - 1)
    step = min(abs(np.log(onset.factor)), np.log(3))

    over = _is_balanced(hours, onset.column, given_mw, before, ahead, lacking_mw)
    if onset.stepped and name == "load":  # an operator that falls silent takes its generation along
        over[:] = False
    if onset.factor < 0.01:
        over |= mw > cushion_mw
    else:
        over |= (age_hours >= 24) & (off < 0.35 * step)
        share = np.abs(lacking_mw) / hours.size_mw[first]
        over |= age_hours > np.maximum(24 * _DOUBTED_DAYS_PER_SHARE * share, _STEP_HOURS)
    if onset.stepped:
        over |= (age_hours == _STEP_HOURS) & ~(off > min(2 * spread, np.log(3)))
    # Zeros are seen by the hour, so their step may lie in the hour before.
    steps = range(onset.start - 3, onset.start + 1) if onset.kind == "zeros" else ()
    if any(is_handed_over(as_given, hours.evidence.names, onset.column, row) for row in steps):
        return onset.start
    stop = 4 * (first + int(over.argmax()) + 1) if over.any() else 4 * ahead.stop
    return min(stop, _step_back(as_given[onset.column], onset, stop, cushion_mw))


def _step_back(values: Floats, onset: _Onset, stop: int, cushion_mw: float) -> int:
    """The first row that undoes most of a fault in one step, or `stop`."""
    rows = np.arange(onset.seen_at + 1, stop)
    if onset.factor < 0.01:
        back = values[rows] > cushion_mw
    else:
        steps = np.log((values[rows - 1] + cushion_mw) / (values[rows] + cushion_mw))
        back = steps / np.log(onset.factor) > 0.5
        back &= np.abs(values[rows] - values[rows - 1]) > 10 * cushion_mw * min(abs(1 - onset.factor), 1)
    return int(rows[back.argmax()]) if back.any() else stop


def _expected(hours: _Hours, name: str, before: slice, ahead: slice) -> tuple[Floats, float]:
    """What the drivers say of a series in the hours ahead, and the spread of a day's log ratio to that before."""
    mw, forecast_mw = hours[name], hours[OPERATOR_FORECASTS.get(name, "")]
    span = slice(before.start, ahead.stop)
    expected_mw = np.maximum(_regression(hours, mw, before, span), np.nanmin(mw[before]))
    both = np.isfinite(mw + forecast_mw)[before]
    if both.sum() >= 24 * _MIN_REFERENCE_DAYS and forecast_mw[before][both].sum() > 0:
        scaled_mw = forecast_mw[span] * mw[before][both].sum() / forecast_mw[before][both].sum()
        expected_mw = np.where(np.isnan(scaled_mw), expected_mw, scaled_mw)
    known = before.stop - before.start
    days = [_mean(_days(each + 0 * mw[before])) + 1 for each in (mw[before], expected_mw[:known])]
    spread = float(np.sqrt(_mean(np.log(days[0] / days[1]) ** 2)))
    return expected_mw[known:], max(spread, 0.02 if name == "load" else 0.08)


def _regression(hours: _Hours, mw: Floats, before: slice, span: slice) -> Floats:
    """A fit on the time of day, the rank of the price and the operators' residual load, over the whole span."""
    price, known = hours["price"][span], before.stop - before.start
    usual_prices = np.sort(price[:known][np.isfinite(price[:known])])
    rank = np.searchsorted(usual_prices, price) + 0 * price
    weather_mw = np.nansum([hours[OPERATOR_FORECASTS[name]][span] for name in WIND_AND_SOLAR], axis=0)
    drivers = np.stack([rank, hours["tso_load"][span] - weather_mw])
    drivers = np.nan_to_num(drivers - _mean(drivers[:, :known])[:, None])
    angle = np.arange(span.start, span.stop) * np.pi / 12
    waves = [wave(order * angle) for order in (1, 2) for wave in (np.sin, np.cos)]
    design = np.column_stack([np.ones(len(angle)), *waves, *drivers])
    fitted = np.isfinite(mw[before])
    return np.asarray(design @ np.linalg.lstsq(design[:known][fitted], mw[before][fitted])[0])


def _is_balanced(
    hours: _Hours, column: int, given_mw: Floats, before: slice, ahead: slice, lacking_mw: Floats
) -> np.ndarray:
    """[hour ahead]: whether load less generation has stayed as usual, although it would show what is lacking."""
    values = hours.values.copy()
    values[column, ahead] = given_mw[ahead]
    running = [row for row in hours.evidence.rows_of_generation() if np.isfinite(values[row, before]).mean() > 0.5]
    load_mw = values[column] if hours.evidence.names[column] == "load" else hours["load"]
    gap_mw = load_mw - values[running].sum(axis=0)
    if np.isfinite(gap_mw[before]).sum() < 24 * _MIN_REFERENCE_DAYS:
        return np.zeros(len(lacking_mw), bool)
    span = slice(before.start, ahead.stop)
    unusual_mw = gap_mw[span] - _regression(hours, gap_mw, before, span)
    past, since = np.split(unusual_mw, [before.stop - before.start])
    spread_mw = np.sqrt(_mean(_mean(_days(past)) ** 2))
    count = np.isfinite(since).cumsum()
    moved_mw = np.nancumsum(since) / np.maximum(count, 1)
    return np.asarray(
        (count >= 24) & (np.abs(lacking_mw) > 2 * spread_mw) & (np.abs(moved_mw) < 0.3 * np.abs(lacking_mw))
    )
