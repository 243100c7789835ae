"""The ensemble's weights, from how its members did on the last weeks."""

from collections.abc import Mapping

import numpy as np

from egf_batch.grid.arrays import Floats, first_known, mean_of_known

# A member's weight when all have done equally well. The network already has the others' knowledge as inputs.
PRIORS = {"lstm": 1.0, "trees": 0.7, "sarima": 0.1, "pslp": 0.05, "persistence": 0.05}
_SHARPNESS = 8  # a member with 9 % more error gets half the weight


def blend_weights(errors: Mapping[str, Floats]) -> Floats:
    """[member, series, lead], adding up to one, from each member's errors [day, series, lead, slot]."""
    sizes = np.abs(np.stack(list(errors.values())))
    # Members are compared only where all were out of sample.
    mean = mean_of_known(sizes + 0 * sizes.sum(axis=0), axis=(1, 4)) + 1e-3
    relative = first_known(mean / mean.min(axis=0), 1)
    weights = np.array([PRIORS[name] for name in errors], np.float32)[:, None, None] * relative**-_SHARPNESS
    return np.asarray(weights / weights.sum(axis=0))
