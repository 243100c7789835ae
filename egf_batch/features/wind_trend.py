"""Where the wind is heading as the operators' forecast ends."""

import numpy as np

from egf_batch.features.drivers import Named
from egf_batch.features.inputs import Inputs
from egf_batch.features.terms import OPERATORS

# By name: the driver, and over how many of its last quarter hours the slope is taken.
TRENDS = {
    f"{wind}_trend_{15 * slots}min": (OPERATORS[wind], slots)
    for wind in ("onshore", "offshore")
    for slots in (2, 4, 10)
}
_FADING_HOURS = 16  # chosen on 2021 to 2023


def wind_trends(inputs: Inputs) -> Named:
    """Each [lead, hour] in MW: the forecast's last slope, carried on and damped.

    Their forecast is smooth, so its slope in the very last half hour is the best clue to the next twelve hours.
    """
    trends = {name: np.zeros((inputs.leads, 24), np.float32) for name in TRENDS}
    for name, (driver, slots) in TRENDS.items():
        published = np.flatnonzero(inputs.published[driver])
        if len(published):
            before, last = np.sqrt(
                np.maximum(inputs.drivers[driver][published[-1], [-1 - slots, -1]], 0)
            )  # about speeds
            hours = np.arange(24 * inputs.ahead.start, 24 * inputs.ahead.stop) - 24 * (published[-1] + 1) + 0.5
            carried_slots = (4 * np.maximum(hours, 0) * np.exp(-((hours / _FADING_HOURS) ** 2))).reshape(-1, 24)
            change = ((last - before) / slots * carried_slots).clip(-0.6 * last, 0.6 * last + 10)
            trends[name][:] = (last + change) ** 2 - last**2
    return dict(trends)
