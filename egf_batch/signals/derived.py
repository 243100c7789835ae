"""The series that follow from the mix."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from egf_batch.features.inputs import Inputs
from egf_batch.grid.arrays import Flags, Floats, first_known, mean_of_known
from egf_batch.grid.quantities import GENERATION, SERIES, TRACED, WIND_AND_SOLAR
from egf_batch.grid.thresholds import Thresholds
from egf_batch.history.view import TODAY
from egf_batch.signals.consumption import consumption_formula
from egf_batch.signals.emissions import Factors
from egf_batch.signals.merit_order import COSTS_EUR_PER_MWH, RANGE_DAYS, merit_order, position
from egf_batch.signals.unclassified import FITTED_DAYS, burning_mw

RENEWABLE = ("biomass", "other_renewable", "hydro", *WIND_AND_SOLAR)
UNITS = {
    "co2_intensity": "g/kWh",
    "renewable_share": "%",
    "residual_load": "MW",
    "marginal_rank": "rank",
    "net_import": "MW",
    "co2_intensity_consumed": "g/kWh",
}
_HYDRO, _LOAD, _OTHER = (SERIES.index(name) for name in ("hydro", "load", "other_fossil"))
_NEGLIGIBLE_SHARE = 0.003  # of generation: a hole in such a type is no hole in the mix


@dataclass(frozen=True)
class Fleet:
    """What the last weeks say of a zone's plants. Arrays may have the further axes of a mix."""

    reported: Flags  # [series]
    absent: Flags  # [series]: essential, and not there
    floors_mw: Floats  # [series]
    ceilings_mw: Floats  # [series]
    burning_mw: Floats  # what `other_fossil` has above this is wind and sun


def fleet_of(inputs: Inputs) -> Fleet:
    view = inputs.view
    recent = view.measured[:, TODAY - RANGE_DAYS : TODAY]
    hourly = dict(zip(SERIES, inputs.hourly[:, TODAY - FITTED_DAYS : TODAY].reshape(len(SERIES), -1), strict=True))
    return Fleet(
        inputs.reported,
        np.isin(SERIES, view.absent),
        np.fmin.reduce(recent, axis=(1, 2)),
        np.fmax.reduce(recent, axis=(1, 2)),
        burning_mw(hourly["other_fossil"], hourly["solar"], hourly["wind_onshore"], view.zone.country),
    )


def total_mw(mix_mw: Floats, reported: Flags, names: tuple[str, ...]) -> Floats:
    """The sum over those of `names` that the zone reports, from [series, ...]. Missing where one of them is."""
    total: Floats = mix_mw[[row for row, name in enumerate(SERIES) if reported[row] and name in names]].sum(axis=0)
    return total


def co2_intensity(mix_mw: Floats, reported: Flags, factors: Factors, unclassified_mw: Floats | float = 0) -> Floats:
    """g/kWh generated. Missing where a source is, or where nothing is generated. Imports are not counted.

    `unclassified_mw` is the part of `other_fossil` that is wind and sun.
    """
    emitted_kg_per_h = np.zeros(mix_mw.shape[1:], np.float32)
    for name, g_per_kwh in factors.g_per_kwh.items():
        if reported[SERIES.index(name)]:
            emitted_kg_per_h += g_per_kwh * (mix_mw[SERIES.index(name)] - unclassified_mw * (name == "other_fossil"))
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
        view, reported, fleet = inputs.view, inputs.reported, fleet_of(inputs)
        # Rivers change slowly, so what hydro does beyond their last week's level is taken to come from storage.
        rivers_mw = mean_of_known((view.measured[_HYDRO] - view.extra("pumped_storage"))[-8:], axis=(0, 1))
        consumption = None
        if self.traced:
            produced = self.of_measurements(view.measured, view.extra, fleet)[0]
            consumption = consumption_formula(inputs, _gap_mw(view.measured, reported), produced)

        def apply(mix_mw: Floats) -> Floats:
            pumped_mw = first_known(np.maximum(mix_mw[_HYDRO] - rivers_mw, 0), 0)
            own = self._of_mix(mix_mw, pumped_mw, fleet)
            return np.concatenate([own, consumption(_gap_mw(mix_mw, reported), own[0])]) if consumption else own

        return apply

    def measured(self, inputs: Inputs) -> Floats:
        return self.of_measurements(inputs.view.measured, inputs.view.extra, fleet_of(inputs))

    def of_measurements(self, mix_mw: Floats, extra: Callable[[str], Floats], fleet: Fleet) -> Floats:
        levels_mw = first_known(mean_of_known(mix_mw, axis=tuple(range(1, mix_mw.ndim)), keepdims=True), 0)
        negligible = levels_mw <= _NEGLIGIBLE_SHARE * total_mw(levels_mw, fleet.reported, GENERATION)
        bridged_mw = np.where(np.isnan(mix_mw) & negligible & (levels_mw < levels_mw.max()), 0, mix_mw)
        bridged_mw[_LOAD] = mix_mw[_LOAD]
        own = self._of_mix(bridged_mw, first_known(extra("pumped_storage"), 0), fleet)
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

    def _of_mix(self, mix_mw: Floats, pumped_mw: Floats, fleet: Fleet) -> Floats:
        reported = fleet.reported
        axes = (*fleet.floors_mw.shape, *[1] * (mix_mw.ndim - fleet.floors_mw.ndim))
        floors_mw, ceilings_mw = fleet.floors_mw.reshape(axes), fleet.ceilings_mw.reshape(axes)
        absent = fleet.absent.reshape(axes)
        unclassified_mw = first_known(np.maximum(mix_mw[_OTHER] - fleet.burning_mw, 0), 0)
        renewable_mw = total_mw(mix_mw, reported, RENEWABLE) - pumped_mw + unclassified_mw
        plants = [each.copy() for each in (mix_mw, floors_mw, ceilings_mw)]
        for each in plants:
            each[_OTHER] = np.minimum(each[_OTHER], fleet.burning_mw)

        def unless_absent(values: Floats, needed: tuple[str, ...]) -> Floats:
            return np.where(absent[[SERIES.index(name) for name in needed]].any(axis=0), np.float32(np.nan), values)

        return np.stack(
            [
                unless_absent(co2_intensity(mix_mw, reported, self.factors, unclassified_mw), GENERATION),
                unless_absent(_per_generated(100 * renewable_mw, mix_mw, reported), GENERATION),
                unless_absent(mix_mw[_LOAD] - total_mw(mix_mw, reported, WIND_AND_SOLAR), WIND_AND_SOLAR),
                unless_absent(position(plants[0], plants[1], plants[2], self.order), self.order[1:]),
            ]
        )


def _gap_mw(mix_mw: Floats, reported: Flags) -> Floats:
    return np.asarray(mix_mw[_LOAD] - total_mw(mix_mw, reported, GENERATION))


def _per_generated(amount: Floats, mix_mw: Floats, reported: Flags) -> Floats:
    generated_mw = total_mw(mix_mw, reported, GENERATION)
    return np.asarray(amount / np.where(generated_mw > 0, generated_mw, np.float32(np.nan)))
