"""From the models' medians and hindcasts to the quantiles that are published."""

from collections.abc import Mapping

import numpy as np

from egf_batch.features.inputs import Inputs
from egf_batch.forecasting.bounds import ceilings_mw, within_range
from egf_batch.forecasting.calibration import calibrate
from egf_batch.forecasting.raw import Output
from egf_batch.grid.arrays import Floats, first_known, mean_of_known
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.tables import LEVELS
from egf_batch.signals.derived import MixSignals

_IDLE_SHARE = 0.02  # of a series' mean


def calibrated_quantiles(
    outputs: Mapping[str, Output],
    hindcasts: Mapping[str, Output],
    outcomes: Floats,
    measured: Floats,
    inputs: Inputs,
    signals: MixSignals,
) -> dict[str, Floats]:
    """By model, [name, lead, slot, level]. `outcomes` are those of the hindcasts, and `measured` is [name, day, slot].

    Each series of each model is calibrated on its own, so all models go through together, as so many more series.
    """
    if not outputs:
        return {}
    medians = np.array([output.median for output in outputs.values()])
    earlier = np.stack([hindcasts[model].median for model in outputs], axis=1)
    level = mean_of_known(np.abs(measured), axis=(1, 2))
    day_to_day = first_known(mean_of_known(np.abs(np.diff(measured, axis=1)), axis=(1, 2)), level / 2, 0)
    # Nights and standstills are easy, and would make the intervals too narrow for the rest.
    idle = np.maximum(np.abs(outcomes[:, None]), np.abs(earlier)) <= _IDLE_SHARE * level[:, None, None]
    errors = np.where(idle, np.nan, outcomes[:, None] - earlier)

    widths = np.full((2, *medians.shape), np.nan, np.float32)
    past_widths = np.empty((len(earlier), 2, *earlier.shape[1:]), np.float32)
    for at, (model, output) in enumerate(outputs.items()):
        if output.widths is not None:
            widths[:, at], past_widths[:, :, at] = output.widths, hindcasts[model].widths
    there, has_widths = (np.isfinite(each).any(axis=(-2, -1)) for each in (medians, widths[0]))
    levels = np.full((*medians.shape, len(LEVELS)), np.nan, np.float32)
    for own_widths in (False, True):
        models, names = np.nonzero(there & (has_widths == own_widths))
        if len(models):
            now, then = (widths[:, models, names], past_widths[:, :, models, names]) if own_widths else (None, None)
            misses = np.ascontiguousarray(errors[:, models, names])
            levels[models, names] = calibrate(medians[models, names], now, misses, then, day_to_day[names])

    levels = within_range(levels, measured, inputs)
    power = np.clip(levels[:, : len(SERIES)], 0, ceilings_mw(inputs)[..., None])
    derived = signals.clip(levels[:, len(SERIES) :].swapaxes(0, 1)).swapaxes(0, 1)
    return dict(zip(outputs, np.concatenate([power, derived], axis=1), strict=True))
