"""Days of a driver that cannot be true. A driver comes a day at a time, and is believed or set aside as a whole.

A day is compared with the sound days before it, so a fault that lasts never becomes the standard. A verdict rests only
on what is public with that day: drivers that come out no later, and measurements up to the day before yesterday.
"""

from collections.abc import Callable, Iterator
from statistics import median
from typing import Literal

import numpy as np

from egf_batch.grid.days import SLOTS
from egf_batch.grid.quantities import DRIVERS, OPERATOR_FORECASTS
from egf_batch.history.evidence import Evidence, ratio, sums_by_day
from egf_batch.history.faults import SMALL_MW, Fault, FaultKind, Floats, runs

# From a day and the sound days before it to what is wrong with it.
Check = Callable[[int, list[int]], FaultKind | None]
_Hindsight = Literal["borne out", "refuted"] | None

# In the order of publication, and solar last, since the price and the others bear witness to it.
_ORDER = ("tso_load", "price", "tso_wind_onshore", "tso_wind_offshore", "tso_solar")
_MEASURED = {driver: series for series, driver in OPERATOR_FORECASTS.items()}
_REFERENCE_DAYS = 49  # by when the old scale has left every view, and a new one does no harm
_MIN_SOUND_DAYS = 7
_LONGEST_HOLE = 8  # quarter hours; a straight line bridges this much
_LONGEST_OPEN_END = 4

# Each limit is about the rarest that real days reach, in Germany up to 2023 and in thirty other areas.
_LOAD_RANGE = (0.7, 1.35)  # times the lowest and the highest sound day
_WIND_RANGE = (0.06, 3.5)
_SOLAR_RANGE = (0.15, 1.7)
_PRICE_RANGE = (0.005, 6.0)  # times the usual and the dearest sound day
_LOAD_STEP = 0.14  # the log of the step at midnight, beyond those of the sound days
# The log of that step; the share of the highest sound day from which it counts, since in a calm any step is possible;
# and for how many days. A few farms at sea do jump.
_WIND_STEPS = {"tso_wind_onshore": (np.log(2.5), 0.15, 3), "tso_wind_offshore": (np.log(3.2), 0.3, 1)}
_STORM_SHARE = 2 / 3  # of the highest sound day
_GROSS_FACTOR = 8
_SOLAR_SHIFT_SLOTS = 2.6
_UNPRICED_SUN = 4.0  # standard deviations
_NOON_HOURS, _SHOULDER_HOURS, _NIGHT_HOURS = [10, 11, 12, 13, 14], [6, 7, 8, 17, 18, 19], [1, 2, 3, 4, 22]


def unbelievable_days(evidence: Evidence) -> list[Fault]:
    """Zeros, another scale, and a sun that rises at the wrong time. Blanks them in `evidence`."""
    found = []
    for name in _ORDER:
        column, values, midnights = evidence.names.index(name), evidence[name], evidence.days_of(name)
        for day, kind in list(_verdicts(evidence, name)):
            start, stop = int(midnights[day]), int(midnights[day + 1])
            found.append(Fault(kind, column, start, stop, start))
            values[start:stop] = np.nan
    return found


def incomplete_days(evidence: Evidence) -> Iterator[Fault]:
    """Days with a hole that no straight line can stand in for. An estimate of the whole day is better."""
    for name in DRIVERS:
        missing, midnights = np.isnan(evidence[name]), evidence.days_of(name)
        holes = np.add.reduceat(missing.astype(np.int64), midnights[:-1])
        for day in np.flatnonzero((holes > _LONGEST_OPEN_END) & (holes < np.diff(midnights))):
            start, stop = int(midnights[day]), int(midnights[day + 1])
            if holes[day] > SLOTS // 4 or any(
                last - first > (_LONGEST_HOLE if first and last < stop - start else _LONGEST_OPEN_END)
                for first, last in runs(missing[start:stop])
            ):
                yield Fault("incomplete", evidence.names.index(name), start, stop, start)


def _verdicts(evidence: Evidence, name: str) -> Iterator[tuple[int, FaultKind]]:
    values, midnights = evidence[name], evidence.days_of(name)
    whole = sums_by_day(np.isfinite(values) * 1.0, midnights) >= SLOTS // 2
    if not whole.any():
        return
    makers = {"tso_load": _load_check, "price": _price_check, "tso_solar": _solar_check}
    check = makers.get(name, _wind_check)(evidence, name)
    verdict_of_measurements = _measurement_check(evidence, name)
    all_zero = sums_by_day(np.abs(values), midnights) == 0
    sound: list[int] = []
    doubted: list[int] = []  # for their scale, since the last sound day
    for day in np.flatnonzero(whole).tolist():
        sound = [earlier for earlier in sound if earlier >= day - _REFERENCE_DAYS]
        hindsight = verdict_of_measurements(day - 2, sound)
        if hindsight == "borne out" and day - 2 in doubted:  # a storm after a calm month, or new capacity
            sound, doubted = sorted(sound + doubted[doubted.index(day - 2) :]), []
        kind = "zeros" if all_zero[day] else check(day, sound) if len(sound) >= _MIN_SOUND_DAYS else None
        if kind is None and hindsight == "refuted":
            sound, kind = [earlier for earlier in sound if earlier < day - 3], "scale"
        if kind is None:
            sound.append(day)
            doubted = []
        else:
            doubted += [day] * (kind == "scale")
            yield day, kind


def _measurement_check(evidence: Evidence, name: str) -> Callable[[int, list[int]], _Hindsight]:
    """What the measurements say of a past day's forecast.

    They bear it out if they stand to it as on sound days. They refute it if they are far from it for two days while
    load and generation balance as usual, which shows that it is not the measurements that are wrong.
    """
    if name not in _MEASURED:
        return lambda day, sound: None
    forecast, measured = evidence[name], evidence[_MEASURED[name]]
    generation = np.nansum(evidence.columns[evidence.rows_of_generation()], axis=0)
    terms = np.stack([measured + 0 * forecast, forecast + 0 * measured, evidence["load"] - generation])
    measured_mwh, forecast_mwh, gap_mwh = sums_by_day(terms, evidence.midnights) / 4
    ratios, leeway = ratio(measured_mwh, forecast_mwh).tolist(), 1.06 if name == "tso_load" else 1.4

    def verdict(day: int, sound: list[int]) -> _Hindsight:
        days = [earlier for earlier in sound if earlier < day - 1 and ratios[earlier] > 0]
        if len(days) < _MIN_SOUND_DAYS:
            return None
        usual = sorted(ratios[earlier] for earlier in days)
        middle, low, high = median(usual), usual[len(usual) // 5], usual[-1 - len(usual) // 5]
        if min(middle / leeway, low) < ratios[day] < max(middle * leeway, high):
            return "borne out"
        both = [day - 1, day]
        apart = all(ratios[each] < low / leeway or ratios[each] > high * leeway for each in both)
        # The checks see at once where a fault of the load forecast or a gross one ends, and hindsight is two days late.
        if not apart or name == "tso_load" or not 1 / _GROSS_FACTOR < ratios[day] / middle < _GROSS_FACTOR:
            return None
        apart_mwh = abs((middle * forecast_mwh[both] - measured_mwh[both]).mean())
        moved_mwh = abs(gap_mwh[both].mean() - np.median(gap_mwh[days]))
        return "refuted" if apart_mwh > 2 * gap_mwh[days].std() > 0 and moved_mwh < 0.4 * apart_mwh else None

    return verdict


def _by_day(evidence: Evidence, name: str) -> Floats:
    """[day, quarter hour from midnight], cut or padded to 96."""
    midnights = evidence.days_of(name)
    rows = midnights[:-1, None] + np.arange(SLOTS)
    return np.where(rows < midnights[1:, None], evidence[name].take(rows, mode="clip"), np.nan)


def _high_level(by_day: Floats) -> Floats:
    """What each day reaches for three hours, which no spike moves."""
    return np.asarray(np.sort(np.where(np.isnan(by_day), -np.inf, by_day), axis=1)[:, -12])


def _outside(levels: list[float], day: int, sound: list[int], limits: tuple[float, float]) -> bool:
    usual = [levels[earlier] for earlier in sound]
    return not limits[0] * min(usual) <= levels[day] <= limits[1] * max(usual)


def _around_midnight(evidence: Evidence, name: str) -> tuple[Floats, Floats]:
    """[day]: the last value of the day before, and the first of the day."""
    values, starts = evidence[name], evidence.midnights[:-1]
    return np.where(starts > 0, values[starts - 1], np.nan), values[starts]


def _stepped_away(steps: list[float], day: int, sound: list[int], limit: float) -> bool:
    """Whether the steps at midnight since the last sound day add up to another scale."""
    since = [step for step in steps[sound[-1] + 1 : day + 1] if abs(step) > limit / 2]
    return abs(sum(since)) > (limit if sound[-1] == day - 1 else limit / 2)


def _load_check(evidence: Evidence, name: str) -> Check:
    levels = _high_level(_by_day(evidence, name)).tolist()
    before, after = _around_midnight(evidence, name)
    steps = np.log(ratio(after, before)).tolist()

    def check(day: int, sound: list[int]) -> FaultKind | None:
        if _outside(levels, day, sound, _LOAD_RANGE):
            return "scale"
        known = sorted(steps[earlier] for earlier in sound if steps[earlier] == steps[earlier])
        if len(known) < _MIN_SOUND_DAYS:
            return None
        # Hourly load falls at midnight by itself. A day after a fault has the step back, so the extremes do not count.
        usual, limit = median(known), max(_LOAD_STEP, 2 * (known[-1 - len(known) // 8] - known[len(known) // 8]))
        beyond = [0.0] * (sound[-1] + 1) + [step - usual for step in steps[sound[-1] + 1 : day + 1]]
        return "scale" if _stepped_away(beyond, day, sound, limit) else None

    return check


def _wind_check(evidence: Evidence, name: str) -> Check:
    by_day = _by_day(evidence, name)
    levels, zeros = _high_level(by_day).tolist(), (by_day == 0).sum(axis=1).tolist()
    before, after = _around_midnight(evidence, name)
    higher, (least_step, least_share, most_days) = np.fmax(before, after).tolist(), _WIND_STEPS[name]
    steps = np.log(ratio(after + 1e-3, before + 1e-3)).tolist()

    def check(day: int, sound: list[int]) -> FaultKind | None:
        highest = max(levels[earlier] for earlier in sound)
        if zeros[day] > _LONGEST_HOLE and highest > 4 * SMALL_MW and not any(zeros[earlier] for earlier in sound):
            return "zeros"
        if _outside(levels, day, sound, _WIND_RANGE):
            return "scale"
        # Some operators' forecasts always jump.
        large = (earlier for earlier in sound if higher[earlier] > least_share * highest)
        usual = sorted([0.0, 0.0, *(abs(steps[earlier]) for earlier in large if steps[earlier] == steps[earlier])])
        telling = higher[sound[-1] + 1] > least_share * highest and day - sound[-1] <= most_days
        # A day that was scaled down cannot come near the windiest one: that step was the wind's own.
        if steps[day] < 0 and day - 1 == sound[-1] and levels[day] > _STORM_SHARE * highest:
            return None
        return "scale" if telling and _stepped_away(steps, day, sound, max(least_step, 2 * usual[-2])) else None

    return check


def _price_check(evidence: Evidence, name: str) -> Check:
    by_day = _by_day(evidence, name)
    sizes = _high_level(np.abs(by_day)).tolist()
    ranges = (np.fmax.reduce(by_day, axis=1) - np.fmin.reduce(by_day, axis=1)).tolist()
    zeros, cheap = (by_day == 0).sum(axis=1).tolist(), (np.abs(by_day) < 3).sum(axis=1).tolist()
    edges = (by_day[:, 1:] == 0) != (by_day[:, :-1] == 0)
    beside_zero = np.fmax.reduce(np.where(edges, by_day[:, 1:] + by_day[:, :-1], 0), axis=1).tolist()
    middles = np.sort(np.where(np.isnan(by_day), np.inf, np.abs(by_day)), axis=1)[:, SLOTS // 3].tolist()

    def check(day: int, sound: list[int]) -> FaultKind | None:
        if ranges[day] == 0 and min(ranges[earlier] for earlier in sound) > 2:
            return "stuck"
        usual = [sizes[earlier] for earlier in sound]
        # A real price of zero lasts for some hours at most, and the hours around it are cheap too.
        sudden = zeros[day] >= 16 and beside_zero[day] > 0.4 * median(usual)
        if (sudden or zeros[day] >= 40) and zeros[day] >= max(0.75 * cheap[day], *(2 * zeros[each] for each in sound)):
            return "zeros"
        too_cheap = sizes[day] < _PRICE_RANGE[0] * median(usual)
        # An evening's spike is real, so it takes most of the day to be too dear.
        too_dear = min(sizes[day], 3 * middles[day]) > _PRICE_RANGE[1] * max(*usual, 50)
        return "scale" if too_cheap or too_dear else None

    return check


def _solar_check(evidence: Evidence, name: str) -> Check:
    solar, midnights = evidence[name], evidence.midnights
    light = np.where(np.isnan(solar), np.nan, np.maximum(evidence.sun + 0.05, 0))
    # Output for the sun that there is: a clear day has about the same in every season.
    clearness = np.nan_to_num(ratio(*sums_by_day(np.stack([solar * light, light**2]), midnights))).tolist()
    dark_by_day = sums_by_day(1.0 * ((solar == 0) & (evidence.sun > 0.2)), midnights).tolist()
    shifts = _shifts(evidence, _by_day(evidence, name)).tolist()
    unpriced = _unpriced_sun(evidence)

    def check(day: int, sound: list[int]) -> FaultKind | None:
        usual = [clearness[earlier] for earlier in sound]
        if max(usual) < SMALL_MW:
            return "scale" if clearness[day] > 20 * SMALL_MW else None
        if dark_by_day[day] > _LONGEST_OPEN_END and not any(dark_by_day[earlier] for earlier in sound):
            return "zeros"
        if _outside(clearness, day, sound, _SOLAR_RANGE):
            return "scale"
        timing = sorted(shifts[earlier] for earlier in sound)
        if abs(shifts[day] - median(timing)) > max(_SOLAR_SHIFT_SLOTS, 1.5 * (timing[-2] - timing[1])):
            return "shifted"
        lately = median(usual[-5:])
        if 0.5 * lately < clearness[day] < 1.3 * lately:
            return None
        spreads, times_forecast = unpriced(day, sound)
        if clearness[day] > lately:
            wrong = spreads > _UNPRICED_SUN - (clearness[day] > 1.2 * max(usual)) and 0.4 < times_forecast < 1.5
        else:
            dimness = clearness[day] / min(usual)
            wrong = dimness < 1 and -spreads > _UNPRICED_SUN * dimness and -times_forecast > 0.7
        return "scale" if wrong else None

    return check


def _shifts(evidence: Evidence, by_day: Floats) -> Floats:
    """[day]: by how many quarter hours the middle between the day's first and last output is after the sun's noon."""
    energy = np.nan_to_num(by_day).cumsum(axis=1)
    share = energy / np.maximum(energy[:, -1:], 1e-9)
    # Clouds move the bulk of a day's output, but hardly its two ends.
    ends = [np.clip(share / 0.04, 0, 1), np.clip((share - 0.96) / 0.04, 0, 1)]
    sun = np.maximum(evidence.sun.take(evidence.midnights[:-1, None] + np.arange(SLOTS), mode="clip"), 0)
    noon = (sun * np.arange(SLOTS)).sum(axis=1) / np.maximum(sun.sum(axis=1), 1e-9)
    return np.asarray(SLOTS - sum(end.sum(axis=1) for end in ends) / 2 - noon)


def _unpriced_sun(evidence: Evidence) -> Callable[[int, list[int]], tuple[float, float]]:
    """How much of a day's sun the auction did not see: in standard deviations, and as a share of the forecast.

    A price stands for the residual load of the same rank. At noon, the two are compared, allowing for how they differ
    in the hours without sun.
    """

    def hourly(name: str) -> Floats:
        return evidence[name][evidence.slot_rows[:, 2::4]]

    price, solar = hourly("price"), hourly("tso_solar")
    offshore = np.nan_to_num(hourly("tso_wind_offshore"))
    residual_mw = hourly("tso_load") - solar - hourly("tso_wind_onshore") - offshore
    hours = [*_NOON_HOURS, *_SHOULDER_HOURS, *_NIGHT_HOURS]
    whole = np.isfinite((price + residual_mw)[:, hours].sum(axis=1))

    def unpriced(day: int, sound: list[int]) -> tuple[float, float]:
        days = [*(earlier for earlier in sound if whole[earlier]), day]
        if len(days) <= 3 * _MIN_SOUND_DAYS or not whole[day]:
            return 0, 0
        prices, loads = price[days], residual_mw[days]
        miss = loads - np.interp(prices, np.sort(prices[:-1, hours], axis=None), np.sort(loads[:-1, hours], axis=None))
        terms = [miss[:, _SHOULDER_HOURS], miss[:, _NIGHT_HOURS], loads[:, _SHOULDER_HOURS]]
        design = np.column_stack([np.ones(len(days)), *(term.mean(axis=1) for term in terms)])
        noon = miss[:, _NOON_HOURS].mean(axis=1)
        noon -= design @ np.linalg.lstsq(design[:-1], noon[:-1])[0]
        return -noon[-1] / (noon[:-1].std() + 1), -noon[-1] / (solar[day, _NOON_HOURS].mean() + 1)

    return unpriced
