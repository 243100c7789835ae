"""Flow tracing: the CO2 intensity of what each zone consumes (Tranberg et al. 2019, arXiv:1812.06679).

All power in a zone, generated or imported, is taken to mix, so what it exports is as dirty as what it consumes.
"""

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]

_MAX_UNKNOWN_SHARE = 0.01


def trace(generation_mw: Doubles, intensity: Doubles, flows_mw: Doubles) -> Doubles:
    """Consumed intensity [interval, zone] in g/kWh.

    `generation_mw` and `intensity` (of generation) are [interval, zone], and `flows_mw[t, i, j]` goes from j into i.
    A zone without `generation_mw` exports at its `intensity`, whatever it imports. A zone without that too is unknown,
    and so is every zone that draws more than 1 % of its power from it, however indirectly.
    """
    unknown = np.isnan(intensity) & ~(generation_mw == 0)  # a pure transit zone needs no intensity of its own
    fixed = np.isnan(generation_mw) | unknown
    inflows_mw = np.where(fixed[..., None], 0, flows_mw)
    own_mw = np.where(fixed, 1, generation_mw)
    # A trace of unknown origin keeps the system solvable where a zone has no power at all.
    system = (own_mw + inflows_mw.sum(axis=-1) + 1e-9)[..., None] * np.eye(own_mw.shape[-1]) - inflows_mw
    sources = np.stack([own_mw * np.nan_to_num(intensity), own_mw * ~unknown], axis=-1)
    emitted, known_share = np.moveaxis(np.linalg.solve(system, sources), -1, 0)
    return np.asarray(emitted / np.where(known_share >= 1 - _MAX_UNKNOWN_SHARE, known_share, np.nan))
