"""The sun ignores the clock change, so solar of one day is an hour off on a day with the other clock."""

from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta

import numpy as np
from numpy.typing import NDArray

from egf_batch.grid.arrays import Floats
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.zones import Zone
from egf_batch.history.view import TODAY

SOLAR = SERIES.index("solar")


def hours_off(days: Sequence[date], zone: Zone) -> NDArray[np.int64]:
    """[day of a view]: how far its clock is ahead of tomorrow's, in daylight."""
    offsets = [datetime.combine(day, time(12), zone.tz).utcoffset() or timedelta() for day in days]
    return np.array([(offset - offsets[TODAY + 1]) // timedelta(hours=1) for offset in offsets])


def later(values: Floats, hours: NDArray[np.int64]) -> Floats:
    """[day, hour or slot, ...] with each day moved by its hours. What wraps around midnight is night."""
    moved = values.copy()
    for shift in set(hours[: len(values)].tolist()) - {0}:
        days = np.flatnonzero(hours[: len(values)] == shift)
        moved[days] = np.roll(values[days], shift * values.shape[1] // 24, axis=1)
    return moved


def by_the_sun(
    summaries: Callable[[Floats], list[Floats]], past: Floats, hours: NDArray[np.int64], leads: int
) -> list[Floats]:
    """`summaries` of the past [series, day, step] for the days ahead, with solar's on the clock of each of those.

    Each summary broadcasts over [series, lead, step].
    """
    plain = summaries(past)
    if not hours.any():
        return plain
    aligned = past.copy()
    aligned[SOLAR] = later(past[SOLAR], -hours)
    shape = (len(past), leads, past.shape[-1])
    results = [np.broadcast_to(summary, shape).copy() for summary in plain]
    for result, summary in zip(results, summaries(aligned), strict=True):
        result[SOLAR] = later(np.broadcast_to(summary, shape)[SOLAR], hours[TODAY + 1 :])
    return results
