"""Wind and solar power from the weather, by power curves fitted afresh on every view."""

from collections.abc import Mapping

import numpy as np

from egf_batch.grid.arrays import Floats, by_hour, first_known, moving_mean, ridge
from egf_batch.grid.quantities import WIND_AND_SOLAR
from egf_batch.grid.sun import sun_height
from egf_batch.history.view import View

_MIN_HOURS = 5 * 24
_MISS_MEMORY_HOURS = 8


def power_from_weather(view: View, power_mw: Mapping[str, Floats], weights: Floats) -> dict[str, Floats]:
    """What the weather says of each of wind and solar [day, slot], given what is known of them; NaN without it."""
    land, sea, radiation = (by_hour(view[name]).ravel() for name in ("wind_land", "wind_sea", "radiation"))
    result = {series: np.full(len(land), np.nan, np.float32) for series in WIND_AND_SOLAR}
    if np.isfinite([land, sea, radiation]).any():
        sun = np.maximum(by_hour(np.concatenate([sun_height(day, view.zone) for day in view.days])), 0)
        light, sea = radiation / 300, first_known(sea, land)
        designs = {
            "solar": np.stack([light, np.sqrt(np.maximum(light, 0)), light * sun, 2 * sun, 2 * sun**2]),
            "wind_onshore": _power_curve(land, sea),
            "wind_offshore": _power_curve(sea, land),
        }
        for series, design in designs.items():
            covered = np.isfinite(design).all(axis=0)
            target = np.where(covered, by_hour(power_mw[series]).ravel(), np.nan)
            known = np.flatnonzero(np.isfinite(target))
            if len(known) >= _MIN_HOURS:
                fitted = ridge(first_known(design, 0), target[None], weights, penalty=0.5)[0]
                # The fit's last miss of the wind fades, so that the estimate joins the last known hour.
                since = np.arange(len(fitted)) - known[-1]
                carried = (target - fitted)[known[-1]] * np.exp(-np.abs(since) / _MISS_MEMORY_HOURS) * (since > 0)
                result[series][:] = np.where(covered, np.maximum(fitted + carried * (series != "solar"), 0), np.nan)
    return {series: np.repeat(hourly, 4).reshape(len(view.days), -1) for series, hourly in result.items()}


def _power_curve(speed: Floats, elsewhere: Floats) -> Floats:
    """A fleet's curve is a sum of smooth steps. The hour of day enters since wind shear follows it."""
    steps = 1 / (1 + np.exp((np.array([4, 6, 8, 11, 14], np.float32)[:, None] - speed) / 1.5))
    angle = np.arange(len(speed)) * 2 * np.pi / 24
    around = moving_mean(first_known(speed, 0), 3, 3) / np.maximum(
        moving_mean(np.isfinite(speed).astype(np.float32), 3, 3), 0.1
    )
    return np.concatenate(
        [2 * steps, [speed / 4, around / 4, elsewhere / 4, steps[1] * np.sin(angle), steps[1] * np.cos(angle)]]
    )
