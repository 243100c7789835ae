"""The series that follow from the mix."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from egf_batch.grid.series import GENERATION, SERIES, WIND_AND_SOLAR
from egf_batch.history.view import Flags, Floats
from egf_batch.models.arrays import first_known, mean_of_known
from egf_batch.models.inputs import Inputs
from egf_batch.signals.emissions import Factors

RENEWABLE = ("biomass", "other_renewable", "hydro", *WIND_AND_SOLAR)
UNITS = {"co2_intensity": "g/kWh", "renewable_share": "%", "residual_load": "MW"}
_RANGES = {"co2_intensity": (0, np.inf), "renewable_share": (0, 100)}
_HYDRO, _LOAD = SERIES.index("hydro"), SERIES.index("load")


def total_mw(mix_mw: Floats, reported: Flags, names: tuple[str, ...]) -> Floats:
    """The sum over those of `names` that the zone reports, from [series, ...]. Missing where one of them is."""
    total: Floats = mix_mw[[row for row, name in enumerate(SERIES) if reported[row] and name in names]].sum(axis=0)
    return total


def co2_intensity(mix_mw: Floats, reported: Flags, factors: Factors) -> Floats:
    """g/kWh generated. Missing where a source is, or where nothing is generated. Imports are not counted."""
    emitted_kg_per_h = np.zeros(mix_mw.shape[1:], np.float32)
    for name, g_per_kwh in factors.g_per_kwh.items():
        if reported[SERIES.index(name)]:
            emitted_kg_per_h += g_per_kwh * mix_mw[SERIES.index(name)]
    return _per_generated(emitted_kg_per_h, mix_mw, reported)


def derive(mix_mw: Floats, reported: Flags, factors: Factors, pumped_mw: Floats) -> Floats:
    """[series, ...] to the series of `UNITS`, [name, ...]. `pumped_mw` is the part of hydro that comes from storage."""
    share = _per_generated(100 * (total_mw(mix_mw, reported, RENEWABLE) - pumped_mw), mix_mw, reported)
    residual = mix_mw[_LOAD] - total_mw(mix_mw, reported, WIND_AND_SOLAR)
    return np.stack([co2_intensity(mix_mw, reported, factors), share, residual])


@dataclass(frozen=True)
class MixSignals:
    """The `Derivation` of every run."""

    factors: Factors

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(UNITS)

    def formula(self, inputs: Inputs) -> Callable[[Floats], Floats]:
        reported, factors = inputs.reported, self.factors
        # Rivers change slowly, so what hydro does beyond their last week's level is taken to come from storage.
        rivers = mean_of_known((inputs.view.measured[_HYDRO] - inputs.view.extra("pumped_storage"))[-8:], axis=(0, 1))

        def apply(mix_mw: Floats) -> Floats:
            return derive(mix_mw, reported, factors, first_known(np.maximum(mix_mw[_HYDRO] - rivers, 0), 0))

        return apply

    def measured(self, inputs: Inputs) -> Floats:
        return self.of_measurements(inputs.view.measured, inputs.reported, inputs.view.extra)

    def of_measurements(self, mix_mw: Floats, reported: Flags, extra: Callable[[str], Floats]) -> Floats:
        return derive(mix_mw, reported, self.factors, first_known(extra("pumped_storage"), 0))

    def clip(self, values: Floats) -> Floats:
        return np.stack(
            [np.clip(row, *_RANGES.get(name, (-np.inf, np.inf))) for name, row in zip(self.names, values, strict=True)]
        )


def _per_generated(amount: Floats, mix_mw: Floats, reported: Flags) -> Floats:
    generated_mw = total_mw(mix_mw, reported, GENERATION)
    return amount / np.where(generated_mw > 0, generated_mw, np.float32(np.nan))
