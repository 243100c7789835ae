"""One forecast from one view: run the models, blend them, calibrate. The daily job and the backtest both call this.

Blend weights and intervals need recent errors. They come from issuing the last weeks again, each day from its own
view and lacking whatever today lacks. So no state is kept between runs, a new store or model is calibrated on its
first day, and intervals widen by what a missing input has really cost.
"""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Protocol

import numpy as np

from egf_batch.cpus import in_threads
from egf_batch.features.inputs import Inputs
from egf_batch.forecasting.blend import PRIORS, blend_weights
from egf_batch.forecasting.bounds import ceilings_mw, within_range
from egf_batch.forecasting.calibration import STRIDE, calibrate
from egf_batch.forecasting.seams import joined, usual_steps
from egf_batch.grid.arrays import Floats, first_known, mean_of_known
from egf_batch.grid.days import DAY, SLOTS, local_day
from egf_batch.grid.editions import MARKET_CLOCK, issue_moment
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.tables import LEVELS, MEDIAN
from egf_batch.history.view import MIN_LATE_HOURS, PAST_DAYS, TODAY, Shortfall, Timeline, View
from egf_batch.models.base import Model, NotRunError, finite_forecast

log = logging.getLogger(__name__)

HINDCAST_DAYS = PAST_DAYS
# On a view's day axis. Replaying is most of a run's time, and days that are apart tell more than neighbours.
_REPLAYED = np.array([*range(TODAY - HINDCAST_DAYS, TODAY - 4, 3), *range(TODAY - 4, TODAY)])
_MIN_DAYS_SEEN = 5  # an earlier view with less says nothing about today's errors
_MAX_FAILED_SHARE = 0.25  # of the replayed days; the rest still calibrate a model
_LOW, _HIGH = LEVELS.index(0.1), LEVELS.index(0.9)

_Origin = tuple[datetime, Shortfall]  # a moment of issue, and what its view lacks


class Derivation(Protocol):
    """Series that follow from the mix. They get intervals from their own errors, since quantiles do not add up."""

    @property
    def names(self) -> tuple[str, ...]: ...

    def formula(self, inputs: Inputs) -> Callable[[Floats], Floats]:
        """From a forecast [series, ..., slot] issued on these inputs to [name, ..., slot]."""

    def measured(self, inputs: Inputs) -> Floats:
        """[name, day up to today, slot]"""

    def clip(self, values: Floats) -> Floats:
        """[name, ...] within what each can be."""


@dataclass(frozen=True)
class Forecast:
    inputs: Inputs
    names: tuple[str, ...]  # `SERIES`, then the derived ones
    quantiles: dict[str, Floats]  # by model: [name, lead, slot, level], NaN for what the zone does not have
    weights: dict[str, Floats]  # by member of the ensemble: [series, lead]
    failures: dict[str, str]  # by model: why it has no forecast
    # The ensemble's replayed medians and how they came out, each [day, name, lead, slot / STRIDE]. Empty without it.
    replayed: tuple[Floats, ...]


@dataclass
class _Raw:
    """What the models said on one view: the median [name, lead, slot], then any widths below and above."""

    formula: Callable[[Floats], Floats] | None = None
    steps_mw: Floats | float = 0  # [series]: the usual ones at midnight
    outputs: dict[str, Floats] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


class Forecaster:
    """Remembers raw forecasts, so that issuing one day after another replays nothing twice."""

    def __init__(
        self, timeline: Timeline, models: Mapping[str, Model], leads: int, derivation: Derivation, threads: int = 1
    ) -> None:
        self._timeline, self._models, self._leads, self._derivation = timeline, models, leads, derivation
        self._threads = threads
        self._raws: dict[_Origin, _Raw] = {}

    def issue(self, views: Sequence[View], wanted: Collection[str]) -> list[Forecast]:
        """A forecast from each view. It is the same whichever others are issued with it."""
        issued = {_origin(view): Inputs(view, self._leads) for view in views}
        replays = {origin: self._replays(origin) for origin in issued}
        needed = dict.fromkeys(replay for each in replays.values() for replay in each)
        missing = [*issued, *(replay for replay in needed if replay not in self._raws and replay not in issued)]

        def run(origin: _Origin) -> _Raw:
            return self._run(issued[origin]) if origin in issued else self._replayed(*origin)

        self._raws |= zip(missing, in_threads(run, missing, self._threads), strict=True)
        forecasts = [self._calibrated(inputs, wanted, replays[origin]) for origin, inputs in issued.items()]
        if needed:
            oldest = min(moment for moment, _ in needed)
            self._raws = {origin: raw for origin, raw in self._raws.items() if origin[0] >= oldest}
        return forecasts

    def blended(self, views: Sequence[View], weights: Mapping[str, Floats]) -> list[Floats]:
        """The ensemble's median for tomorrow [name, slot] on other views, with weights that are already known."""
        shares = {name: share[:, :1] for name, share in weights.items()}

        def median(view: View) -> Floats:
            raw = self._run(Inputs(view, leads=1))
            if raw.failures.keys() & shares:
                return np.full((len(SERIES) + len(self._derivation.names), SLOTS), np.nan, np.float32)
            return np.asarray(_blend(shares, {name: raw.outputs[name][None] for name in shares}, [raw])[0, 0, :, 0])

        return list(in_threads(median, views, self._threads))

    def _replays(self, origin: _Origin) -> list[_Origin]:
        (moment, shortfall), zone = origin, self._timeline.zone
        today, clock = local_day(moment, zone), moment.astimezone(MARKET_CLOCK).time()
        return [(issue_moment(today - DAY * int(TODAY - day), clock, zone), shortfall) for day in _REPLAYED]

    def _calibrated(self, inputs: Inputs, wanted: Collection[str], replays: list[_Origin]) -> Forecast:
        view = inputs.view
        today, past = self._raws[_origin(view)], [self._raws[replay] for replay in replays]
        days = [view.days[day] for day in _REPLAYED]
        measured = np.concatenate([view.measured, self._derivation.measured(inputs)])
        outcomes = self._outcomes(measured)
        failures = _uncalibrated(past) | today.failures
        outputs = {name: output for name, output in today.outputs.items() if name not in failures}
        earlier = {name: self._earlier(past, name, output, days) for name, output in outputs.items()}
        weights: dict[str, Floats] = {}
        members = [name for name in outputs if name in PRIORS]
        if "ensemble" in wanted and members:
            shares = blend_weights({name: (outcomes - earlier[name][:, 0])[:, : len(SERIES)] for name in members})
            weights = dict(zip(members, shares, strict=True))
            outputs["ensemble"] = _blend(weights, {name: outputs[name][None] for name in members}, [today])[0]
            earlier["ensemble"] = _blend(weights, earlier, past)

        errors = {name: outcomes - earlier[name][:, 0] for name in wanted if name in outputs}
        level = mean_of_known(np.abs(measured), axis=(1, 2))
        day_to_day = first_known(mean_of_known(np.abs(np.diff(measured, axis=1)), axis=(1, 2)), level / 2, 0)
        ceilings = ceilings_mw(inputs)[..., None]
        quantiles = {}
        for name, misses in errors.items():
            # Nights and standstills are easy, and would make the intervals too narrow for the rest.
            idle = np.maximum(np.abs(outcomes), np.abs(earlier[name][:, 0])) <= 0.02 * level[:, None, None]
            median, widths = outputs[name][0], outputs[name][1:] if len(outputs[name]) > 1 else None
            levels = calibrate(median, widths, np.where(idle, np.nan, misses), earlier[name][:, 1:], day_to_day)
            levels = within_range(levels, measured, inputs)
            quantiles[name] = np.concatenate(
                [np.clip(levels[: len(SERIES)], 0, ceilings), self._derivation.clip(levels[len(SERIES) :])]
            )
        names = (*SERIES, *self._derivation.names)
        replayed = (earlier["ensemble"][:, 0], outcomes) if weights else ()
        return Forecast(inputs, names, quantiles, weights, failures, replayed)

    def _replayed(self, moment: datetime, shortfall: Shortfall) -> _Raw:
        view = self._timeline.as_of(moment).lacking(shortfall)
        days_seen = np.isfinite(view.measured).any(axis=(0, 2)).sum()
        return self._run(Inputs(view, self._leads)) if days_seen >= _MIN_DAYS_SEEN else _Raw()

    def _run(self, inputs: Inputs) -> _Raw:
        formula, ceilings = self._derivation.formula(inputs), ceilings_mw(inputs)
        raw = _Raw(formula, usual_steps(inputs.view.measured))
        for name, model in self._models.items():
            try:
                levels = finite_forecast(model.predict, inputs)
            except NotRunError:
                continue
            except Exception as error:  # whatever goes wrong in one model, the others are still published
                log.debug("%s failed on the view of %s", name, inputs.view.issued_at, exc_info=True)
                raw.failures[name] = f"{type(error).__name__}: {error}"
            else:
                if model.version:  # the baselines are what their definitions say
                    levels = np.moveaxis(joined(np.moveaxis(levels, -1, 0), raw.steps_mw), 0, -1)
                raw.outputs[name] = _with_derived(levels, inputs, ceilings, formula)
        return raw

    def _outcomes(self, measured: Floats) -> Floats:
        """[replayed day, name, lead, slot / STRIDE]: what today's view knows of how each replayed forecast came out."""
        unknown = np.full((len(measured), self._leads, SLOTS // STRIDE), np.nan, np.float32)
        padded = np.concatenate([measured[..., 1::STRIDE], unknown], axis=1)
        target_days = _REPLAYED[:, None] + 1 + np.arange(self._leads)
        return np.moveaxis(padded[:, target_days], 1, 0)

    def _earlier(self, past: list[_Raw], name: str, like: Floats, days: list[date]) -> Floats:
        """[replayed day, ...]: a model's replayed outputs, NaN where it had none or was not out of sample."""
        stacked = np.full((len(past), *like[..., 1::STRIDE].shape), np.nan, np.float32)
        for row, (raw, day) in enumerate(zip(past, days, strict=True)):
            if name in raw.outputs and day + DAY >= self._models[name].unseen_from:
                stacked[row] = raw.outputs[name][..., 1::STRIDE]
        return stacked


def _origin(view: View) -> _Origin:
    late = tuple(item for item in view.shortfall.late_hours if item[1] >= MIN_LATE_HOURS)
    return view.issued_at, Shortfall(view.shortfall.drivers, late)


def _uncalibrated(replays: list[_Raw]) -> dict[str, str]:
    """The models that failed on so many replayed days that nothing is known of their errors, and why."""
    failed = {}
    for name, why in {name: why for raw in replays for name, why in raw.failures.items()}.items():
        count, tried = (sum(name in raw.failures for raw in replays), sum(bool(raw.formula) for raw in replays))
        if count > _MAX_FAILED_SHARE * tried:
            failed[name] = f"it fails on {count} of the {tried} days that calibrate it ({why})"
    return failed


def _with_derived(levels: Floats, inputs: Inputs, ceilings: Floats, formula: Callable[[Floats], Floats]) -> Floats:
    has_widths = levels.shape[-1] > 1
    median = np.clip(levels[..., MEDIAN if has_widths else 0], 0, ceilings)
    median[~inputs.reported] = np.nan
    derived = formula(median)
    if not has_widths:
        return np.concatenate([median, derived])[None]
    widths = np.stack([levels[..., MEDIAN] - levels[..., _LOW], levels[..., _HIGH] - levels[..., MEDIAN]]) + 1e-3
    # Move each series by its own width in turn, and add up the effects as if they were independent.
    moved = median[:, None] + np.eye(len(SERIES), dtype=np.float32)[..., None, None] * first_known(
        widths.mean(axis=0), 0
    )
    effect = np.sqrt(((formula(moved) - derived[:, None]) ** 2).sum(axis=1)) + 1e-3
    return np.concatenate([[np.concatenate([median, derived])], np.concatenate([widths, [effect, effect]], axis=1)])


def _blend(weights: Mapping[str, Floats], outputs: Mapping[str, Floats], raws: list[_Raw]) -> Floats:
    """[day, ...]: the members' weighted medians, what follows from them, and the widths of the one that has some."""
    blended = max((outputs[name] for name in weights), key=lambda output: output.shape[1]).copy()
    medians = np.sum([share[..., None] * outputs[name][:, 0, : len(SERIES)] for name, share in weights.items()], axis=0)
    for day, (raw, median) in enumerate(zip(raws, medians, strict=True)):
        if median.shape[-1] == SLOTS:  # replays are thinned, and their members are joined already
            median = np.maximum(joined(median, raw.steps_mw), 0)
        blended[day, 0] = np.concatenate([median, raw.formula(median)]) if raw.formula else np.nan
    return blended
