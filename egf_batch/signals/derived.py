"""The series that follow from the mix."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from egf_batch.features.inputs import Inputs
from egf_batch.grid.arrays import Floats, first_known, mean_of_known, stacked
from egf_batch.grid.quantities import GENERATION, QUANTITIES, RENEWABLE, SERIES, TRACED, WIND_AND_SOLAR, Role, with_role
from egf_batch.grid.thresholds import Thresholds
from egf_batch.signals.consumption import consumption_formula
from egf_batch.signals.emissions import Factors
from egf_batch.signals.fleet import Fleet, against, gap_mw, of_series, reported_mw, total_mw
from egf_batch.signals.merit_order import COSTS_EUR_PER_MWH, merit_order, position

UNITS = {name: QUANTITIES[name].unit for name in with_role(Role.DERIVED, Role.TRACED)}
_NEGLIGIBLE_SHARE = 0.003  # of generation: a hole in such a type is no hole in the mix


@dataclass(frozen=True)
class Formula:
    """What the derived series of a forecast need of its view, which they outlive."""

    fleet: Fleet
    rivers_mw: Floats  # hydro less storage, over the last week
    consumption: Callable[[Floats, Floats], Floats] | None


@dataclass(frozen=True)
class MixSignals:
    """What a zone's runs derive, and by which tables."""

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

    def formula(self, inputs: Inputs) -> Formula:
        view, fleet = inputs.view, inputs.once(Fleet, lambda: Fleet.of(inputs))
        # Rivers change slowly, so what hydro does beyond their last week's level is taken to come from storage.
        rivers_mw = mean_of_known((view.past("hydro") - view.past("pumped_storage"))[-8:], axis=(0, 1))
        consumption = None
        if self.traced:
            produced = self.measured(inputs)[self.names.index("co2_intensity")]
            consumption = consumption_formula(inputs, gap_mw(view.measured, fleet.reported), produced)
        return Formula(fleet, rivers_mw, consumption)

    def derive(self, formulas: Sequence[Formula], mix_mw: Floats) -> Floats:
        """[name, origin, ..., slot] from forecasts [series, origin, ..., slot], each origin's by its own formula."""
        fleet, hydro_mw = Fleet.by_origin([each.fleet for each in formulas]), of_series(mix_mw, "hydro")
        rivers_mw = against(np.array([each.rivers_mw for each in formulas]), hydro_mw)
        derived = self._of_mix(mix_mw, first_known(np.maximum(hydro_mw - rivers_mw, 0), 0), fleet)
        if self.traced:
            of_origins = zip(formulas, gap_mw(mix_mw, fleet.reported), derived["co2_intensity"], strict=True)
            traced = [each.consumption(gap, produced) for each, gap, produced in of_origins if each.consumption]
            derived |= zip(("net_import", "co2_intensity_consumed"), np.stack(traced, axis=1), strict=True)
        return stacked(derived, self.names)

    def measured(self, inputs: Inputs) -> Floats:
        """[name, day up to today, slot]"""
        return self.of_measurements(inputs.measured, inputs.view.past, inputs.once(Fleet, lambda: Fleet.of(inputs)))

    def of_measurements(self, mix_mw: Floats, extra: Callable[[str], Floats], fleet: Fleet) -> Floats:
        levels_mw = first_known(mean_of_known(mix_mw, axis=tuple(range(1, mix_mw.ndim)), keepdims=True), 0)
        negligible = levels_mw <= _NEGLIGIBLE_SHARE * total_mw(levels_mw, fleet.reported, GENERATION)
        negligible &= (levels_mw < levels_mw.max()) & against(np.isin(SERIES, GENERATION), mix_mw)
        bridged_mw = np.where(np.isnan(mix_mw) & negligible, 0, mix_mw)
        derived = self._of_mix(bridged_mw, first_known(extra("pumped_storage"), 0), fleet)
        return stacked(derived | {name: extra(name) for name in TRACED if self.traced}, self.names)

    def clip(self, values: Floats) -> Floats:
        """Also rounds the position in the merit order up to a rank. It is smooth until here, for calibration."""
        clipped = []
        for name, row in zip(self.names, values, strict=True):
            low, high = QUANTITIES[name].bounds
            rank = name == "marginal_rank"
            clipped.append(np.clip(np.ceil(row) if rank else row, low, len(self.order) - 1 if rank else high) + 0)
        return np.stack(clipped)

    def _of_mix(self, mix_mw: Floats, pumped_mw: Floats, fleet: Fleet) -> dict[str, Floats]:
        """Each is missing where a series that it needs is, or where nothing is generated. Imports are not counted."""
        reported, other_mw = fleet.reported, of_series(mix_mw, "other_fossil")
        burning_mw = against(fleet.burning_mw, other_mw)
        unclassified_mw = first_known(np.maximum(other_mw - burning_mw, 0), 0)
        generated_mw = total_mw(mix_mw, reported, GENERATION)
        generated_mw = np.where(generated_mw > 0, generated_mw, np.float32(np.nan))
        emitted_kg_per_h = np.zeros(mix_mw.shape[1:], np.float32)
        for name, g_per_kwh in self.factors.g_per_kwh.items():
            mw = reported_mw(mix_mw, reported, name)
            emitted_kg_per_h += g_per_kwh * (mw - unclassified_mw if name == "other_fossil" else mw)
        renewable_mw = total_mw(mix_mw, reported, RENEWABLE) - pumped_mw + unclassified_mw

        def plants(values_mw: Floats) -> Floats:
            by_name = {name: of_series(against(values_mw, mix_mw), name) for name in self.order[1:]}
            if "other_fossil" in by_name:
                by_name["other_fossil"] = np.minimum(by_name["other_fossil"], burning_mw)
            return stacked(by_name, by_name)

        def unless_absent(values: Floats, needed: tuple[str, ...]) -> Floats:
            if not fleet.absent.any():
                return values
            return np.where(
                against(fleet.absent[np.isin(SERIES, needed)].any(axis=0), values), np.float32(np.nan), values
            )

        residual_mw = of_series(mix_mw, "load") - total_mw(mix_mw, reported, WIND_AND_SOLAR)
        rank = position(plants(mix_mw), plants(fleet.floors_mw), plants(fleet.ceilings_mw))
        return {
            "co2_intensity": unless_absent(emitted_kg_per_h / generated_mw, GENERATION),
            "renewable_share": unless_absent(100 * renewable_mw / generated_mw, GENERATION),
            "residual_load": unless_absent(residual_mw, WIND_AND_SOLAR),
            "marginal_rank": unless_absent(rank, self.order[1:]),
        }
