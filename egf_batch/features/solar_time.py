"""The sun ignores the clock change, so solar of one day is an hour off on a day with the other clock."""

from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta

import numpy as np
from numpy.typing import NDArray

from egf_batch.grid.arrays import Floats
from egf_batch.grid.zones import Zone
from egf_batch.history.view import TODAY

Summaries = dict[str, Floats]
Summarise = Callable[[Floats], Summaries]


def hours_off(days: Sequence[date], zone: Zone) -> NDArray[np.int64]:
    """[day of a view]: how far its clock is ahead of tomorrow's, in daylight."""
    offsets = [datetime.combine(day, time(12), zone.tz).utcoffset() or timedelta() for day in days]
    return np.array([(offset - offsets[TODAY + 1]) // timedelta(hours=1) for offset in offsets])


def later(values: Floats, hours: NDArray[np.int64]) -> Floats:
    """[..., day, hour or slot] with each day moved by its `hours` [..., day]. What wraps around midnight is night."""
    moved, hours = values.copy(), hours[..., : values.shape[-2]]
    for shift in set(hours.ravel().tolist()) - {0}:
        moved[hours == shift] = np.roll(values[hours == shift], shift * values.shape[-1] // 24, axis=-1)
    return moved


def by_the_sun(summarise: Summarise, past: Floats, solar: int, hours: NDArray[np.int64], leads: int) -> Summaries:
    """Summaries of the past [..., series, day, step] for the days ahead, with solar's on the clock of each of those.

    `solar` is its row among the series. Each summary broadcasts over [..., series, lead, step].
    """
    if not hours.any():
        return summarise(past)
    aligned = past.copy()
    aligned[..., solar, :, :] = later(past[..., solar, :, :], -hours)
    ahead, summaries = hours[..., TODAY + 1 : TODAY + 1 + leads], summarise(aligned)
    for name, summary in summaries.items() if ahead.any() else ():
        summaries[name] = np.broadcast_to(summary, (*past.shape[:-2], leads, past.shape[-1])).copy()
        summaries[name][..., solar, :, :] = later(summaries[name][..., solar, :, :], ahead)
    return summaries
