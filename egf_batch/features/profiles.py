"""Typical days from recent ones, by the local clock. Any axes before those named are origins."""

import numpy as np
from numpy.typing import NDArray

from egf_batch.grid.arrays import Flags, Floats, first_known, last_few, latest_known, mean_of_known
from egf_batch.grid.calendar import DayType


def latest_profile(values: Floats) -> Floats:
    """[row, day, slot] to [row, slot]: the latest known value at each clock time, else the row's mean."""
    latest = latest_known(values, axis=-2)
    return first_known(latest, mean_of_known(latest, axis=-1, keepdims=True))


def type_profiles(values: Floats, exists: Flags, day_types: NDArray[np.int64], count: int) -> Floats:
    """[row, day, slot] to [row, day type, slot]: the mean of the last `count` complete days of each type.

    `exists` is [day, slot] and `day_types` [day]. A slot that none of those days has, like spring's skipped hour, takes
    the latest known value.
    """
    days = values.shape[-2]
    known = ~np.isnan(values)
    complete = np.asarray((known | ~exists[..., None, :days, :]).all(axis=-1))
    of_type = day_types[..., None, None, :days] == np.arange(len(DayType))[:, None]
    chosen = last_few(complete[..., None, :] & of_type, count).astype(np.float32)
    with np.errstate(invalid="ignore"):
        means = (chosen @ np.where(known, values, 0)) / (chosen @ known.astype(np.float32))
    return first_known(means, latest_profile(values)[..., None, :])
