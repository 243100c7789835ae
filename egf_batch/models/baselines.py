"""Forecasts that need no training."""

import numpy as np

from egf_batch.features.batch import Batch
from egf_batch.features.drivers import Named
from egf_batch.features.inputs import Inputs
from egf_batch.features.profiles import latest_profile, type_profiles
from egf_batch.grid.arrays import Floats, first_known
from egf_batch.grid.quantities import OPERATOR_FORECASTS

_PROFILE = "profile"


def persistence(batch: Batch) -> Floats:
    """The latest known value at the same clock time, and for solar at the same time by the sun."""

    def latest(measured: Floats) -> Named:
        return {_PROFILE: np.repeat(latest_profile(measured)[:, :, None], batch.leads, axis=2)}

    return batch.by_the_sun(latest, batch.stack(lambda inputs: inputs.measured))[_PROFILE][..., None]


def pslp(batch: Batch, profiles: int) -> Floats:
    """The personalised standard load profile: the mean of the last complete days of the same type."""
    day_types = batch.stack(lambda inputs: inputs.day_types)

    def of_its_type(measured: Floats) -> Named:
        by_type = type_profiles(measured, batch.stack(lambda inputs: inputs.view.exists), day_types, profiles)
        return {_PROFILE: np.take_along_axis(by_type, day_types[:, None, batch.ahead, None], axis=2)}

    return batch.by_the_sun(of_its_type, batch.stack(lambda inputs: inputs.measured))[_PROFILE][..., None]


def tso(inputs: Inputs) -> Floats:
    """[series, lead, place]: the operators' own forecast with small holes bridged, and NaN on days without one."""
    forecasts = {}
    for driver in OPERATOR_FORECASTS.values():
        bridged = inputs.drivers[driver][inputs.ahead]
        # Autumn's repeated hour is its own where published, and else like the night around it.
        repeated = first_known(inputs.view.repeated_hour(driver)[inputs.ahead], bridged[:, 8:12])
        published = inputs.published[driver][inputs.ahead, None]
        forecasts[driver] = np.where(published, np.concatenate([bridged, repeated], axis=-1), np.nan)
    return inputs.by_series(forecasts, np.nan)
