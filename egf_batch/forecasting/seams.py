"""Joining the days of a forecast. Models make each day on its own, but a grid does not jump at midnight."""

import numpy as np

from egf_batch.grid.arrays import Floats, first_known, mean_of_known
from egf_batch.grid.days import SLOTS

# The earlier day knows more, so the later one gives way. A day is thus the same however many follow it.
_FADING = np.exp(-np.arange(SLOTS, dtype=np.float32) / (4 * 4)) * np.linspace(1, 0, SLOTS, dtype=np.float32)


def usual_steps(measured: Floats) -> Floats:
    """[series]: the mean step at midnight of the last two weeks, from [series, day, slot]."""
    return first_known(mean_of_known(measured[:, -14:, 0] - measured[:, -15:-1, -1], axis=1), 0)


def joined(values: Floats, steps: Floats | float = 0) -> Floats:
    """[..., lead, slot] with each later day beginning where the one before ends, plus `steps` [...]."""
    result = values.copy()
    gaps = values[..., :-1, -1] + np.asarray(steps, np.float32)[..., None] - values[..., 1:, 0]
    result[..., 1:, :] += gaps[..., None] * _FADING
    return result
