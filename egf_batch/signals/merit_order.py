"""An estimate of the marginal technology: the one that would serve one more megawatt.

Nobody publishes it. What each flexible type generates above its recent floor is added up, and that sum is filled
into the types' recent ranges in the order of their cost. The type in which it ends is the marginal one.
"""

from collections.abc import Mapping

import numpy as np

from egf_batch.grid.arrays import Floats, first_known

# Rough EUR/MWh with carbon. Only their order matters.
COSTS_EUR_PER_MWH = {"nuclear": 15.0, "lignite": 85.0, "hard_coal": 105.0, "gas": 115.0, "other_fossil": 180.0}
RANGE_DAYS = 28
NO_PLANT = "renewables"  # rank 0: the flexible plants are at their floor
_AT_FLOOR = 0.05  # of the fleet's range


def merit_order(costs_eur_per_mwh: Mapping[str, float]) -> tuple[str, ...]:
    """The technologies by rank."""
    return (NO_PLANT, *sorted(costs_eur_per_mwh, key=lambda name: costs_eur_per_mwh[name]))


def position(plants_mw: Floats, floors_mw: Floats, ceilings_mw: Floats) -> Floats:
    """How many types' ranges the fleet fills, from [type by cost, ...] and bounds that broadcast against it.

    Rounded up, it is the marginal rank. A type without bounds takes no part; one whose value is missing makes it NaN.
    """
    ranges = first_known(ceilings_mw - floors_mw, 0)
    above = np.where(ranges > 0, plants_mw - floors_mw, 0).sum(axis=0) - _AT_FLOOR * ranges.sum(axis=0)
    above = np.minimum(above, 0.999 * ranges.sum(axis=0))
    filled = np.clip((above - (ranges.cumsum(axis=0) - ranges)) / np.maximum(ranges, 1e-3), 0, 1).sum(axis=0)
    return np.asarray(np.where(ranges.any(axis=0), filled, np.nan), np.float32)
