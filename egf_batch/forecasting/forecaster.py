"""One forecast from each view: run the models, blend them, calibrate. The daily job and the backtest both call this."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from egf_batch.cpus import in_threads
from egf_batch.features.batch import Batch
from egf_batch.features.inputs import Inputs
from egf_batch.forecasting.blend import blend_weights, blended_hindcasts, blended_now
from egf_batch.forecasting.hindcasts import Origin, is_telling, out_of_sample, outcomes_of, uncalibrated
from egf_batch.forecasting.quantiles import calibrated_quantiles
from egf_batch.forecasting.raw import Raw, run_models
from egf_batch.grid.arrays import Floats
from egf_batch.grid.days import SLOTS
from egf_batch.grid.quantities import SERIES
from egf_batch.history.view import Timeline, View
from egf_batch.models.base import Model
from egf_batch.models.catalogue import MEMBERS
from egf_batch.signals.derived import MixSignals

T = TypeVar("T")

_ORIGINS_AT_ONCE = 12  # more no longer fit the processor's cache


@dataclass(frozen=True)
class Forecast:
    inputs: Inputs
    names: tuple[str, ...]  # `SERIES`, then the derived ones
    quantiles: dict[str, Floats]  # by model: [name, lead, slot, level], NaN for what the zone does not have
    weights: dict[str, Floats]  # by member of the ensemble: [series, lead]
    failures: dict[str, str]  # by model: why it has no forecast
    # The ensemble's hindcast medians and how they came out, each [day, name, lead, sampled slot]. Empty without it.
    hindcasts: tuple[Floats, ...]


class Forecaster:
    """Remembers what the models said, so that issuing one day after another runs no hindcast twice."""

    def __init__(
        self, timeline: Timeline, models: Mapping[str, Model], leads: int, signals: MixSignals, threads: int = 1
    ) -> None:
        self._timeline, self._models, self._leads, self._signals = timeline, models, leads, signals
        self._threads = threads
        self._raws: dict[Origin, Raw | None] = {}  # None: its view has too little to tell anything

    def issue(self, views: Sequence[View], wanted: Collection[str]) -> list[Forecast]:
        """A forecast from each view. It is the same whichever others are issued with it."""
        issued = {Origin.of(view): Inputs(view, self._leads) for view in views}
        hindcasts = {origin: origin.hindcasts(self._timeline.zone) for origin in issued}
        needed = dict.fromkeys(hindcast for each in hindcasts.values() for hindcast in each)
        missing = [*issued, *(origin for origin in needed if origin not in self._raws and origin not in issued)]

        def run(origins: Sequence[Origin]) -> dict[Origin, Raw | None]:
            inputs = {origin: issued.get(origin) or self._hindcast_inputs(origin) for origin in origins}
            able = {origin: each for origin, each in inputs.items() if each}
            raws = run_models(Batch(tuple(able.values())), self._models, self._signals) if able else []
            return dict.fromkeys(origins) | dict(zip(able, raws, strict=True))

        for raws in in_threads(run, _batches(missing, self._threads), self._threads):
            self._raws |= raws

        def finish(origin: Origin) -> Forecast:
            today, past = self._raws[origin], [self._raws[hindcast] for hindcast in hindcasts[origin]]
            assert today is not None
            return self._calibrated(issued[origin], wanted, today, past)

        forecasts = list(in_threads(finish, issued, min(self._threads, len(issued) or 1)))
        if needed:
            oldest = min(origin.moment for origin in needed)
            self._raws = {origin: raw for origin, raw in self._raws.items() if origin.moment >= oldest}
        return forecasts

    def blended(self, views: Sequence[View], weights: Mapping[str, Floats]) -> list[Floats]:
        """The ensemble's median for tomorrow [name, slot] on other views, with weights that are already known."""
        shares = {name: share[:, :1] for name, share in weights.items()}
        members = {name: self._models[name] for name in shares}
        unknown = np.full((len(SERIES) + len(self._signals.names), SLOTS), np.nan, np.float32)

        def medians(some: Sequence[View]) -> list[Floats]:
            raws = run_models(Batch(tuple(Inputs(view, leads=1) for view in some)), members, self._signals)
            return [unknown if raw.failures else blended_now(shares, raw, self._signals).median[:, 0] for raw in raws]

        return [
            median for some in in_threads(medians, _batches(views, self._threads), self._threads) for median in some
        ]

    def _hindcast_inputs(self, origin: Origin) -> Inputs | None:
        view = self._timeline.as_of(origin.moment).lacking(origin.shortfall)
        return Inputs(view, self._leads) if is_telling(view) else None

    def _calibrated(self, inputs: Inputs, wanted: Collection[str], today: Raw, past: list[Raw | None]) -> Forecast:
        measured = np.concatenate([inputs.measured, self._signals.measured(inputs)])
        outcomes = outcomes_of(measured, self._leads)
        failures = uncalibrated(past) | today.failures
        outputs = {name: output for name, output in today.outputs.items() if name not in failures}
        earlier = {
            name: out_of_sample(past, name, output, inputs.view, self._models[name].unseen_from)
            for name, output in outputs.items()
        }
        weights: dict[str, Floats] = {}
        if "ensemble" in wanted and (members := [name for name in outputs if name in MEMBERS]):
            errors = {name: (outcomes - earlier[name].median)[:, : len(SERIES)] for name in members}
            serves = np.array([np.isfinite(outputs[name].median[: len(SERIES), 0, 0]) for name in members])
            weights = dict(zip(members, blend_weights(errors, serves), strict=True))
            outputs["ensemble"] = blended_now(weights, today, self._signals)
            earlier["ensemble"] = blended_hindcasts(weights, earlier, past, today, self._signals)

        asked = {name: outputs[name] for name in wanted if name in outputs}
        quantiles = calibrated_quantiles(asked, earlier, outcomes, measured, inputs, self._signals)
        hindcasts = (earlier["ensemble"].median, outcomes) if weights else ()
        return Forecast(inputs, (*SERIES, *self._signals.names), quantiles, weights, failures, hindcasts)


def _batches(items: Sequence[T], threads: int) -> list[Sequence[T]]:
    """In order, of about equal size, and as many for each thread."""
    count = min(len(items), threads * math.ceil(len(items) / (threads * _ORIGINS_AT_ONCE)))
    return [items[len(items) * place // count : len(items) * (place + 1) // count] for place in range(count)]
