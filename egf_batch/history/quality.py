"""Finding measured values that cannot be true."""

import numpy as np
from numpy.typing import NDArray

# The verdict on a value rests on at most this many earlier days, so it is the same however much history was read.
LOOKBACK_DAYS = 14
NEVER = np.iinfo(np.int64).max


def suspect_from(values: NDArray[np.float64], names: tuple[str, ...]) -> NDArray[np.int64]:
    """For each value of [quarter hour, column], the last row needed to see that it is wrong, or NEVER."""
    rows = np.arange(len(values))[:, None]
    return np.where((values < 0) & (np.array(names) != "price"), rows, NEVER)
