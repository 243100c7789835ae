"""What the models say at an origin, before any blending or calibration."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from egf_batch.features.batch import Batch
from egf_batch.forecasting.bounds import ceilings_mw
from egf_batch.forecasting.seams import joined, usual_steps
from egf_batch.grid.arrays import Floats, first_known
from egf_batch.grid.tables import LEVELS, MEDIAN
from egf_batch.models.base import Model, NotRunError
from egf_batch.signals.derived import Formula, MixSignals

log = logging.getLogger(__name__)

_LOW, _HIGH = LEVELS.index(0.1), LEVELS.index(0.9)
_MIN_WIDTH = 1e-3


@dataclass(frozen=True)
class Output:
    """A name is one of `SERIES` or, after those, a derived series. Further axes may come first."""

    median: Floats  # [name, lead, slot], NaN for what the zone or the model does not have
    widths: Floats | None = None  # [below and above, name, lead, slot]: to the model's own 10 % and 90 % levels


@dataclass(frozen=True)
class Raw:
    formula: Formula
    steps_mw: Floats  # [series]: the usual ones at midnight
    outputs: dict[str, Output] = field(default_factory=dict)  # by model
    failures: dict[str, str] = field(default_factory=dict)


def run_models(batch: Batch, models: Mapping[str, Model], signals: MixSignals) -> list[Raw]:
    """One for each origin. A model that fails at one has no output there, and costs the others nothing."""
    raws = [Raw(signals.formula(inputs), usual_steps(inputs.measured)) for inputs in batch.each]
    ceilings = batch.stack(ceilings_mw)

    def run(name: str, origins: slice, part: Batch) -> None:
        try:
            levels = models[name].predict(part)
        except Exception as error:  # whatever goes wrong in one model, the others are still published
            if len(part.each) > 1:
                for origin, inputs in enumerate(part.each):
                    run(name, slice(origin, origin + 1), Batch((inputs,)))
            elif not isinstance(error, NotRunError):
                log.debug("%s failed on the view of %s", name, part.each[0].view.issued_at, exc_info=True)
                raws[origins][0].failures[name] = f"{type(error).__name__}: {error}"
            return
        if models[name].version:  # the baselines are what their definitions say
            steps_mw = np.array([raw.steps_mw for raw in raws[origins]])
            levels = np.moveaxis(joined(np.moveaxis(levels, -1, 0), steps_mw), 0, -1)
        for raw, output in zip(raws[origins], _outputs(levels, ceilings[origins], raws[origins], signals), strict=True):
            raw.outputs[name] = output

    for name in models:
        run(name, slice(None), batch)
    return raws


def with_derived(medians_mw: Floats, raws: list[Raw], signals: MixSignals) -> Floats:
    """[origin, series, ..., slot] to [origin, name, ..., slot]"""
    derived = signals.derive([raw.formula for raw in raws], medians_mw.swapaxes(0, 1))
    return np.concatenate([medians_mw, derived.swapaxes(0, 1)], axis=1)


def _outputs(levels: Floats, ceilings: Floats, raws: list[Raw], signals: MixSignals) -> list[Output]:
    has_widths, series = levels.shape[-1] > 1, levels.shape[1]
    medians_mw = np.clip(levels[..., MEDIAN if has_widths else 0], 0, ceilings)
    medians_mw[~np.array([raw.formula.fleet.reported for raw in raws])] = np.nan
    medians = with_derived(medians_mw, raws, signals)
    if not has_widths:
        return list(map(Output, medians))
    sides = [levels[..., MEDIAN] - levels[..., _LOW], levels[..., _HIGH] - levels[..., MEDIAN]]
    widths_mw = np.stack(sides, axis=1) + _MIN_WIDTH
    # Move each series by its own width in turn, and add up the effects as if they were independent.
    moves_mw = np.eye(series, dtype=np.float32)[..., None, None] * first_known(widths_mw.mean(axis=1), 0)[:, None]
    moved = signals.derive([raw.formula for raw in raws], (medians_mw[:, :, None] + moves_mw).swapaxes(0, 1))
    effects = np.sqrt(((moved.swapaxes(0, 1) - medians[:, series:, None]) ** 2).sum(axis=2)) + _MIN_WIDTH
    return list(map(Output, medians, np.concatenate([widths_mw, np.stack([effects, effects], axis=1)], axis=2)))
