"""What no forecast may break."""

import numpy as np

from egf_batch.grid.days import SLOTS
from egf_batch.grid.series import SERIES, closures
from egf_batch.grid.sun import sun_height
from egf_batch.history.view import TODAY, Floats
from egf_batch.models.inputs import Inputs

_SOLAR = SERIES.index("solar")
_DARK = np.sin(np.radians(-9))  # at the zone's centre, so that its edges are dark too


def ceilings_mw(inputs: Inputs) -> Floats:
    """[series, lead, slot]: zero for a closed type, the nights' recent level for solar in the dark, else no limit."""
    view = inputs.view
    days = view.days[inputs.ahead]
    ceilings = np.full((len(SERIES), len(days), SLOTS), np.inf, np.float32)
    for series, closed_from in closures(view.zone).items():
        ceilings[SERIES.index(series), [day >= closed_from for day in days]] = 0

    # Not plain zero: Spain's solar-thermal plants run through the night.
    dark = np.stack([sun_height(day, view.zone) for day in view.days[TODAY - 7 : inputs.ahead.stop]]) < _DARK
    nights_mw = np.fmax.reduce(view.measured[_SOLAR, -8:][dark[:8]], initial=0)
    ceilings[_SOLAR, dark[8:]] = nights_mw
    return ceilings
