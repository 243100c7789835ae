"""Wind and sun that a zone reports as "Other".

ENTSO-E's type B20 is generation of unknown kind, and counts towards `other_fossil`. In the Netherlands it is mostly
solar. What it follows gives it away.
"""

import numpy as np

from egf_batch.grid.arrays import Floats, mean_of_known
from egf_batch.grid.zones import Zone

FITTED_DAYS = 28
_MIN_EXPLAINED = 0.5  # the share of its variance that has to follow the weather
_MIN_SOLAR_SHARE = 0.2  # and of its energy the sun. Wind alone proves little, since heating follows the season too.
_MIN_HOURS = 7 * 24


def burning_mw(other_mw: Floats, solar_mw: Floats, wind_mw: Floats, zone: Zone) -> Floats:
    """From [..., hour] to [...]: what `other_fossil` is without sun and wind, or infinity if it all burns fuel.

    It is the constant of a least-squares fit on the zone's reported solar and onshore wind, with no negative slope.
    """
    solar_mw, wind_mw = (np.where(np.isnan(each).all(axis=-1, keepdims=True), 0, each) for each in (solar_mw, wind_mw))
    series = np.stack([other_mw, solar_mw, wind_mw]).astype(np.float64)
    series += 0 * series.sum(axis=0)
    means = mean_of_known(series, axis=-1)
    other, *weather = np.nan_to_num(series - means[..., None])
    terms = np.stack(weather, axis=-2)
    slopes = np.linalg.solve(terms @ terms.mT + np.eye(2), terms @ other[..., None])[..., 0]
    slopes = np.maximum(slopes, 0)
    misses = other - (slopes[..., None] * terms).sum(axis=-2)
    weather_mw = slopes[..., 0] * means[1] + slopes[..., 1] * means[2]
    follows = (misses**2).sum(axis=-1) < (1 - _MIN_EXPLAINED) * (other**2).sum(axis=-1)
    follows &= np.isfinite(series[0]).sum(axis=-1) >= _MIN_HOURS
    hidden = (follows & (slopes[..., 0] * means[1] > _MIN_SOLAR_SHARE * means[0])) | zone.facts.other_is_weather
    return np.where(hidden & (weather_mw > 0), np.maximum(means[0] - weather_mw, 0), np.inf).astype(np.float32)
