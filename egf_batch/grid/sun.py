"""The height of the sun."""

from datetime import date, time
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from egf_batch.grid.days import SLOTS, at_local
from egf_batch.grid.zones import Zone

DARK = float(np.sin(np.radians(-9)))  # at the zone's centre, so that its edges are dark too


@lru_cache(maxsize=512)
def sun_height(day: date, zone: Zone) -> NDArray[np.float32]:
    """The sine of the sun's elevation over the zone's centre in each clock slot, good to about three degrees."""
    noon = at_local(day, time(12), zone)
    hours_utc = (np.arange(SLOTS) + 0.5) / 4 + noon.hour + noon.minute / 60 - 12
    hour_angle = np.radians(15 * (hours_utc - 12) + zone.longitude)
    declination = np.radians(23.44) * np.sin(2 * np.pi * (day.timetuple().tm_yday - 80) / 365.25)
    latitude = np.radians(zone.latitude)
    height = np.sin(latitude) * np.sin(declination) + np.cos(latitude) * np.cos(declination) * np.cos(hour_angle)
    return np.asarray(height, dtype=np.float32)
