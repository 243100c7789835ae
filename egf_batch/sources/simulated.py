"""A simulated grid of about Germany's size, for the demo and for tests. Nothing in it was measured."""

from datetime import date

import numpy as np
import polars as pl
from numpy.typing import NDArray

from egf_batch.grid.calendar import day_type
from egf_batch.grid.days import DAY, SLOTS, STEP, day_start, days_from
from egf_batch.grid.sun import sun_height
from egf_batch.grid.zones import Zone

Doubles = NDArray[np.float64]

_WAVES = 24
# Each thermal type: the MW that always run, the MW that follow the price, and the price at which half of those run.
_FLEET = {"lignite": (3_000, 11_000, 65), "hard_coal": (700, 9_000, 100), "gas": (2_500, 14_000, 110)}


def simulate(zone: Zone, first: date, last: date, seed: int = 0) -> pl.DataFrame:
    """A wide table of the local days `first` to `last`. A value depends on its time and the seed, not on the period."""
    times = pl.datetime_range(day_start(first, zone), day_start(last + DAY, zone), STEP, closed="left", eager=True)
    local = times.dt.convert_time_zone(zone.timezone)
    days = days_from(first, (last - first).days + 1)
    day = (local.dt.date() - first).dt.total_days().to_numpy()
    slot = (local.dt.hour().cast(pl.Int64) * 4 + local.dt.minute() // 15).to_numpy()
    elapsed_days = times.dt.epoch("s").to_numpy() / 86_400
    random = np.random.default_rng(seed)

    def wandering(shortest_days: float, longest_days: float) -> Doubles:
        """Smooth noise of unit variance: waves with unrelated periods."""
        periods = np.exp(random.uniform(np.log(shortest_days), np.log(longest_days), _WAVES))
        total = np.zeros(len(times))
        for period, phase in zip(periods, random.uniform(0, 2 * np.pi, _WAVES), strict=True):
            total += np.sin(2 * np.pi * elapsed_days / period + phase)
        return np.asarray(total / np.sqrt(_WAVES / 2))

    def rising(x: Doubles) -> Doubles:
        return np.asarray(1 / (1 + np.exp(-x)))

    winter = np.cos(2 * np.pi * (elapsed_days - 15) / 365.25)
    awake = rising((slot - 26) / 3) * rising((86 - slot) / 5) + 0.08 * np.sin(4 * np.pi * slot / SLOTS + 2.2)
    busy = np.array([(1.0, 0.62, 0.48)[day_type(each, zone)] for each in days])[day]
    sun = np.maximum(np.stack([sun_height(each, zone) for each in days])[day, slot], 0)
    breeze = wandering(1.5, 14) + 0.4 * winter
    expected = {
        "load": 41_000 + 4_000 * winter + 23_000 * awake * busy + 900 * wandering(3, 20),
        "solar": 62_000 * sun**1.3 * (0.3 + 0.6 * rising(1.4 * wandering(2, 9))),
        "wind_onshore": 48_000 * rising(1.1 * breeze - 1.3),
        "wind_offshore": 7_500 * rising(1.3 * breeze + 0.7 * wandering(1, 6) - 0.3),
    }
    errors = {"load": 0.015, "solar": 0.06, "wind_onshore": 0.08, "wind_offshore": 0.12}
    mix = {name: mw * np.exp(errors[name] * wandering(0.15, 4)) for name, mw in expected.items()}

    residual_mw = expected["load"] - expected["solar"] - expected["wind_onshore"] - expected["wind_offshore"]
    price = 12 + residual_mw / 380 + 7 * wandering(0.3, 30)
    for name, (floor_mw, range_mw, cost) in _FLEET.items():
        mix[name] = (floor_mw + range_mw * rising((price - cost) / 20)) * np.exp(0.06 * wandering(0.2, 12))
    mix["hydro"] = 1_900 + 200 * wandering(8, 90) + 4_000 * rising((price - 125) / 12) + 60 * wandering(0.05, 0.5)
    for name, mean_mw in (("other_fossil", 650), ("biomass", 4_200), ("waste", 750), ("other_renewable", 110)):
        mix[name] = mean_mw * (1 + 0.05 * winter + 0.0004 * price + 0.03 * wandering(0.1, 20))
    columns = mix | {f"tso_{name}": mw for name, mw in expected.items()} | {"price": price}
    return pl.DataFrame({"time": times, **{name: values.round(2) for name, values in columns.items()}})
