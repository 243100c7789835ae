"""What no forecast may break."""

import numpy as np

from egf_batch.features.inputs import Inputs
from egf_batch.grid.arrays import Floats, first_known
from egf_batch.grid.days import SLOTS
from egf_batch.grid.quantities import closures
from egf_batch.grid.sun import DARK, sun_height
from egf_batch.grid.tables import MEDIAN
from egf_batch.history.view import TODAY

# As shares of the range of the last six weeks: how far a band may reach beyond that range, and beyond its median.
_BEYOND_RANGE = 0.1
_BEYOND_MEDIAN = 0.15


def ceilings_mw(inputs: Inputs) -> Floats:
    """[series, lead, slot]: zero for a closed type, the nights' recent level for solar in the dark, else no limit."""
    return inputs.once(ceilings_mw, lambda: _ceilings_mw(inputs))


def _ceilings_mw(inputs: Inputs) -> Floats:
    view = inputs.view
    days = view.days[inputs.ahead]
    ceilings = np.full((len(inputs.targets), len(days), SLOTS), np.inf, np.float32)
    for series, closed_from in closures(view.zone).items():
        ceilings[inputs.row(series), [day >= closed_from for day in days]] = 0

    # Not plain zero: Spain's solar-thermal plants run through the night.
    dark = np.stack([sun_height(day, view.zone) for day in view.days[TODAY - 7 : inputs.ahead.stop]]) < DARK
    nights_mw = np.fmax.reduce(view.past("solar")[-8:][dark[:8]], initial=0)
    ceilings[inputs.row("solar"), dark[8:]] = nights_mw
    return ceilings


def within_range(levels: Floats, measured: Floats, inputs: Inputs) -> Floats:
    """Quantiles [..., name, lead, slot, level] bent away from what is out of reach, by `measured` [name, day, slot].

    Calibration scales errors as if a series could go anywhere, but a fleet has a capacity, and the wind never stops
    everywhere at once. A quantile halfway to its bound moves by under 2 %, and none reaches it.
    """
    median = levels[..., MEDIAN]
    lowest, highest = (
        np.broadcast_to(end.reduce(measured, axis=(1, 2), keepdims=True), median.shape[-3:]).copy()
        for end in (np.fmin, np.fmax)
    )
    # The sun's range goes by the time of day. The days lengthen, so half an hour to each side counts.
    brightest = inputs.by_the_sun(lambda past: {"mw": np.fmax.reduce(past, axis=1, keepdims=True)}, inputs.measured)
    solar = inputs.row("solar")
    highest[solar] = np.fmax.reduce([np.roll(brightest["mw"][solar], slots, axis=-1) for slots in (-2, 0, 2)])
    span = highest - lowest
    above = np.maximum(highest + _BEYOND_RANGE * span - median, _BEYOND_MEDIAN * span)
    below = np.maximum(median - lowest + _BEYOND_RANGE * span, _BEYOND_MEDIAN * span)
    # What has never stood still keeps a part of its lowest level. A calm that stops every turbine is rarer than 5 %.
    running = lowest > 0
    running[[inputs.row("wind_onshore"), inputs.row("wind_offshore")]] = True
    below = np.where(running, np.minimum(below, median - np.minimum(lowest, median) / 2), below)
    offsets = levels - median[..., None]
    room = first_known(np.where(offsets < 0, below[..., None], above[..., None]), np.inf) + 1e-3
    squared = np.square(offsets / room, dtype=np.float64)
    return np.asarray(median[..., None] + offsets / np.sqrt(np.sqrt(1 + squared * squared)), np.float32)
