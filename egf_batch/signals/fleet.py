"""What the last weeks say of a zone's plants, and sums over them. A mix is [series, ...] in MW."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from egf_batch.features.inputs import Inputs
from egf_batch.grid.arrays import Flags, Floats
from egf_batch.grid.quantities import GENERATION, SERIES
from egf_batch.history.view import TODAY
from egf_batch.signals.merit_order import RANGE_DAYS
from egf_batch.signals.unclassified import FITTED_DAYS, burning_mw


@dataclass(frozen=True)
class Fleet:
    """Arrays may have a further axis, of origins or of time, which is then a mix's second."""

    reported: Flags  # [series]
    absent: Flags  # [series]: essential, and not there
    floors_mw: Floats  # [series]
    ceilings_mw: Floats  # [series]
    burning_mw: Floats  # what `other_fossil` has above this is wind and sun

    @staticmethod
    def of(inputs: Inputs) -> "Fleet":
        recent = inputs.measured[:, TODAY - RANGE_DAYS : TODAY]
        other_mw, solar_mw, wind_mw = (
            inputs.hourly[inputs.row(name), TODAY - FITTED_DAYS : TODAY].ravel()
            for name in ("other_fossil", "solar", "wind_onshore")
        )
        return Fleet(
            inputs.reported,
            np.array([name in inputs.view.absent for name in SERIES]),
            np.fmin.reduce(recent, axis=(1, 2)),
            np.fmax.reduce(recent, axis=(1, 2)),
            burning_mw(other_mw, solar_mw, wind_mw, inputs.view.zone),
        )

    @staticmethod
    def by_origin(fleets: Sequence["Fleet"]) -> "Fleet":
        return Fleet(**{name: np.array([vars(each)[name] for each in fleets]).T for name in vars(fleets[0])})


def against(values: np.ndarray | np.bool_, other: np.ndarray) -> np.ndarray:
    """With axes added at the end, so that it broadcasts against the other from the first axis on."""
    return np.reshape(values, values.shape + (1,) * (other.ndim - values.ndim))


def of_series(values: np.ndarray, name: str) -> np.ndarray:
    return np.asarray(values[SERIES.index(name)])


def reported_mw(mix_mw: Floats, reported: Flags, name: str) -> Floats:
    """A series, or zero where the zone does not report it."""
    flags, mw = of_series(reported, name), of_series(mix_mw, name)
    return mw if flags.all() else np.where(against(flags, mw), mw, 0)


def total_mw(mix_mw: Floats, reported: Flags, names: tuple[str, ...]) -> Floats:
    """The sum over those of `names` that the zone reports. Missing where one of them is."""
    total = np.zeros(mix_mw.shape[1:], mix_mw.dtype)
    for name in names:
        total += reported_mw(mix_mw, reported, name)
    return total


def gap_mw(mix_mw: Floats, reported: Flags) -> Floats:
    """Load less generation."""
    return np.asarray(of_series(mix_mw, "load") - total_mw(mix_mw, reported, GENERATION))
