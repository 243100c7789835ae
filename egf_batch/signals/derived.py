"""The series that follow from the mix."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from egf_batch.grid.series import GENERATION, SERIES, TRACED, WIND_AND_SOLAR
from egf_batch.history.view import TODAY, Flags, Floats
from egf_batch.models.arrays import first_known, mean_of_known
from egf_batch.models.inputs import Inputs
from egf_batch.settings import Thresholds
from egf_batch.signals.consumption import consumption_formula
from egf_batch.signals.emissions import Factors
from egf_batch.signals.merit_order import COSTS_EUR_PER_MWH, RANGE_DAYS, merit_order, position

RENEWABLE = ("biomass", "other_renewable", "hydro", *WIND_AND_SOLAR)
UNITS = {
    "co2_intensity": "g/kWh",
    "renewable_share": "%",
    "residual_load": "MW",
    "marginal_rank": "rank",
    "net_import": "MW",
    "co2_intensity_consumed": "g/kWh",
}
_HYDRO, _LOAD = SERIES.index("hydro"), SERIES.index("load")

Bounds = tuple[Floats, Floats]  # each series' recent floor and ceiling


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


@dataclass(frozen=True)
class MixSignals:
    """What a zone's runs derive, and by which tables. It is the forecaster's `Derivation`."""

    factors: Factors
    order: tuple[str, ...] = field(default_factory=lambda: merit_order(COSTS_EUR_PER_MWH))
    traced: bool = False
    thresholds: Thresholds = field(default_factory=Thresholds)

    def to_document(self) -> dict[str, Any]:
        """For a run's manifest."""
        return {
            "emission_factors": asdict(self.factors),
            "merit_order": list(self.order),
            "flow_tracing": self.traced,
            "thresholds": asdict(self.thresholds),
        }

    @staticmethod
    def from_document(manifest: Mapping[str, Any]) -> "MixSignals":
        factors, thresholds = Factors(**manifest["emission_factors"]), Thresholds(**manifest["thresholds"])
        return MixSignals(factors, tuple(manifest["merit_order"]), manifest["flow_tracing"], thresholds)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name in UNITS if self.traced or name not in TRACED)

    def formula(self, inputs: Inputs) -> Callable[[Floats], Floats]:
        # The function outlives its view, so it keeps only these few numbers.
        view, reported, bounds = inputs.view, inputs.reported, _bounds(inputs)
        # Rivers change slowly, so what hydro does beyond their last week's level is taken to come from storage.
        rivers_mw = mean_of_known((view.measured[_HYDRO] - view.extra("pumped_storage"))[-8:], axis=(0, 1))
        consumption = None
        if self.traced:
            produced = co2_intensity(view.measured, reported, self.factors)
            consumption = consumption_formula(inputs, _gap_mw(view.measured, reported), produced)

        def apply(mix_mw: Floats) -> Floats:
            pumped_mw = first_known(np.maximum(mix_mw[_HYDRO] - rivers_mw, 0), 0)
            own = self._of_mix(mix_mw, reported, pumped_mw, bounds)
            return np.concatenate([own, consumption(_gap_mw(mix_mw, reported), own[0])]) if consumption else own

        return apply

    def measured(self, inputs: Inputs) -> Floats:
        return self.of_measurements(inputs.view.measured, inputs.reported, inputs.view.extra, _bounds(inputs))

    def of_measurements(
        self, mix_mw: Floats, reported: Flags, extra: Callable[[str], Floats], bounds: Bounds
    ) -> Floats:
        own = self._of_mix(mix_mw, reported, first_known(extra("pumped_storage"), 0), bounds)
        return np.concatenate([own, [extra(name) for name in TRACED]]) if self.traced else own

    def clip(self, values: Floats) -> Floats:
        """Also rounds the position in the merit order up to a rank. It is smooth until here, for calibration."""
        highest = {"renewable_share": 100, "marginal_rank": len(self.order) - 1}
        return np.stack(
            [
                row
                if UNITS[name] == "MW"
                else np.clip(np.ceil(row) if name == "marginal_rank" else row, 0, highest.get(name)) + 0
                for name, row in zip(self.names, values, strict=True)
            ]
        )

    def _of_mix(self, mix_mw: Floats, reported: Flags, pumped_mw: Floats, bounds: Bounds) -> Floats:
        floors, ceilings = (bound.reshape(bound.shape + (1,) * (mix_mw.ndim - bound.ndim)) for bound in bounds)
        return np.stack(
            [
                co2_intensity(mix_mw, reported, self.factors),
                _per_generated(100 * (total_mw(mix_mw, reported, RENEWABLE) - pumped_mw), mix_mw, reported),
                mix_mw[_LOAD] - total_mw(mix_mw, reported, WIND_AND_SOLAR),
                position(mix_mw, floors, ceilings, self.order),
            ]
        )


def _bounds(inputs: Inputs) -> Bounds:
    recent = inputs.view.measured[:, TODAY - RANGE_DAYS : TODAY]
    return np.fmin.reduce(recent, axis=(1, 2)), np.fmax.reduce(recent, axis=(1, 2))


def _gap_mw(mix_mw: Floats, reported: Flags) -> Floats:
    return np.asarray(mix_mw[_LOAD] - total_mw(mix_mw, reported, GENERATION))


def _per_generated(amount: Floats, mix_mw: Floats, reported: Flags) -> Floats:
    generated_mw = total_mw(mix_mw, reported, GENERATION)
    return np.asarray(amount / np.where(generated_mw > 0, generated_mw, np.float32(np.nan)))
