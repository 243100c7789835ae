"""Forecasts that need no training."""

import numpy as np

from egf_batch.features.drivers import FORECAST_SERIES, PRICE
from egf_batch.features.inputs import Inputs
from egf_batch.features.profiles import latest_profile, type_profiles
from egf_batch.grid.arrays import Floats, first_known
from egf_batch.grid.days import SLOTS
from egf_batch.grid.quantities import OPERATOR_FORECASTS, SERIES
from egf_batch.history.view import COLUMNS


def persistence(inputs: Inputs) -> Floats:
    """The latest known value at the same clock time, and for solar at the same time by the sun."""

    def latest(measured: Floats) -> list[Floats]:
        return [np.repeat(latest_profile(measured)[:, None], inputs.leads, axis=1)]

    return inputs.by_the_sun(latest, inputs.view.measured)[0][..., None]


def pslp(inputs: Inputs, profiles: int) -> Floats:
    """The personalised standard load profile: the mean of the last complete days of the same type."""

    def of_its_type(measured: Floats) -> list[Floats]:
        by_type = type_profiles(measured, inputs.view.exists, inputs.day_types, profiles)
        return [by_type[:, inputs.day_types[inputs.ahead]]]

    return inputs.by_the_sun(of_its_type, inputs.view.measured)[0][..., None]


def tso(inputs: Inputs) -> Floats:
    """[series, lead, place]: the operators' own forecast with small holes bridged, and NaN on days without one."""
    as_published = inputs.view.places[[COLUMNS.index(name) for name in OPERATOR_FORECASTS.values()], inputs.ahead]
    bridged = inputs.drivers[:PRICE, inputs.ahead]
    # Autumn's repeated hour is its own where published, and else like the night around it.
    repeated = first_known(as_published[..., SLOTS:], bridged[..., 8:12])
    result = np.full((len(SERIES), *as_published.shape[1:]), np.nan, np.float32)
    published = inputs.published[:PRICE, inputs.ahead, None]
    result[FORECAST_SERIES] = np.where(published, np.concatenate([bridged, repeated], axis=-1), np.nan)
    return result
