"""Why the forecast differs from a usual day: the inputs are handed to the ensemble group by group."""

from collections.abc import Callable

import numpy as np

from egf_batch.grid.arrays import Floats, mean_of_known
from egf_batch.grid.quantities import OPERATOR_FORECASTS, WEATHER, WIND_AND_SOLAR
from egf_batch.history.view import TODAY, Shortfall, View

USUAL_DAYS = 28
# A group's part depends on what came before it. The price is last, since it reflects all the others.
_GROUPS = {
    "weather forecast": WEATHER,
    "load forecast": ("tso_load",),
    "wind and solar forecast": tuple(OPERATOR_FORECASTS[name] for name in WIND_AND_SOLAR),
    "price": ("price",),
}


def explain(
    view: View, measured: Floats, median: Floats, medians_of: Callable[[list[View]], list[Floats]]
) -> dict[str, Floats]:
    """Daily means [name]: first a usual day, then what each group adds, so that all add up to tomorrow's forecast.

    `measured` is [name, day, slot]; `median` and each of `medians_of` are [name, slot].
    """
    groups = [group for group, names in _GROUPS.items() if np.isfinite(view.stack(names)[:, TODAY + 1]).any()]
    hidden = (frozenset(name for later in groups[given:] for name in _GROUPS[later]) for given in range(len(groups)))
    medians = [*medians_of([view.lacking(Shortfall(names)) for names in hidden]), median]
    usual = mean_of_known(measured[:, TODAY - USUAL_DAYS : TODAY], axis=(1, 2))
    steps = np.diff([usual, *(each.mean(axis=-1) for each in medians)], axis=0, prepend=0)
    return dict(zip(["usual day", "calendar and recent days", *groups], steps, strict=True))
