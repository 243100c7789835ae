"""The features of `lstm` and `trees`, in small blocks.

A block is a plain function from `Fits` to features by name. Each module lists its blocks in `BLOCKS`, with their kind
and the names that they give. A name is a promise to stored models: to change a feature, add one under a new name.
"""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

import numpy as np

from egf_batch.features.drivers import Named
from egf_batch.features.fits import Fits
from egf_batch.grid.arrays import Floats, first_known


class Kind(Enum):
    # Broadcasts over [origin, series, lead, hour].
    COMPARISON = "comparison"  # a distance in MW, which a model sees as the asinh of so many `unit_mw`
    OWN = "own"
    # Broadcasts over [origin, lead, hour], and is the same for all series.
    SHARED = "shared"


class Block(NamedTuple):
    kind: Kind
    build: Callable[[Fits], Named]
    names: tuple[str, ...]


def in_units(distance_mw: Floats, fits: Fits) -> Floats:
    """Like the distance itself up to one unit, and like its log beyond."""
    return np.asarray(np.arcsinh(distance_mw / fits.unit_mw))


def bounded(features: Floats) -> Floats:
    """Zero where unknown, and never so large that one absurd input decides a forecast."""
    return np.clip(first_known(features, 0), -8, 8)
