"""Gaussian-process regression of each series on the drivers, fitted afresh on every view.

Training learns only what makes two hours alike. Which plants run at which price comes from the last weeks, so it
follows fuel prices, outages and new capacity without a retrain.

Two hours with the terms x and x', t hours apart, have the covariance

    k = F(everything) * ( <l x, l x'> + lasting_likeness * R + 1
                          + hours * F(hours) + days * F(days) + time_of_day * F(time_of_day) * D )
        + recent_likeness * F(recent_likeness) * R

    F(name) = exp(-t / memory_hours[name])            how each part fades
    R = exp(-|s x - s x'|^2 / 2)                      how alike the two hours' terms are
    D = exp(time_of_day_sharpness * (cos(2 pi t / 24) - 1))

and an hour with itself also `noise`. `l` (`linear`) and `s` (`smooth`) weigh each term. The forecast is the posterior
mean; see Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, chapter 2.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from egf_batch.features.inputs import Inputs
from egf_batch.grid.arrays import Floats, first_known
from egf_batch.grid.quantities import OPERATOR_FORECASTS
from egf_batch.history.view import TODAY

# Series that answer the same things share a kernel. `thermal` serves all that have no other.
GROUPS = ("thermal", "load", "hydro", "solar", "gas", "hard_coal", "wind")
_GROUP_OF = {"wind_onshore": "wind", "wind_offshore": "wind"}

# Every hour of the last days and ever fewer before: as good as all of them, at a sixtieth of the cost.
_AGES_HOURS = np.concatenate([np.arange(72), np.arange(72, 500, 5), np.arange(503, 1000, 7)])
KNOWN = len(_AGES_HOURS)
_DIAGONAL = np.arange(KNOWN)
_UNMEASURED_NOISE = 1e4  # which takes an hour out of the fit
_MIN_NOISE = 0.003  # keeps the solve stable in single precision


# Each part is a number in serving, and a tensor in training. A model stores them as lists, in this order.
class Sizes(NamedTuple):
    lasting_likeness: Any
    hours: Any
    days: Any
    time_of_day: Any
    time_of_day_sharpness: Any
    noise: Any
    recent_likeness: Any


class Memories(NamedTuple):
    hours: Any
    days: Any
    time_of_day: Any
    everything: Any
    recent_likeness: Any


class Margins(NamedTuple):
    """How far a fleet can go beyond what it has done, as shares of that range."""

    below: Any
    above: Any


class Kernel(NamedTuple):
    linear: Any  # [term]
    smooth: Any  # [term]
    sizes: Sizes
    memory_hours: Memories
    margins: Margins

    @staticmethod
    def of(parts: Mapping[str, Any]) -> "Kernel":
        named = Sizes(*parts["sizes"]), Memories(*parts["memory_hours"]), Margins(*parts["margins"])
        return Kernel(parts["linear"], parts["smooth"], *named)


class ByTime(NamedTuple):
    """What their distance in time says of two hours. Each is [hour, known]."""

    on_product: Any  # a factor on the product of their terms
    on_likeness: Any
    alone: Any


@dataclass(frozen=True)
class Context:
    """The first `KNOWN` hours are measured, and the rest are the days ahead."""

    terms: Floats  # [hour, term]
    ahead_hours: range  # counted from the newest measured one
    noise: Floats  # [known]
    values_mw: Floats  # [known, series], less the operators' forecast


class Kernels:
    """By group. Models whose kernels have the same `key` share their features."""

    def __init__(self, stored: Mapping[str, Mapping[str, list[float]]]) -> None:
        self.key = json.dumps(stored)
        self.by_group = {
            group: Kernel.of({name: np.array(part, np.float32) for name, part in stored[group].items()})
            for group in GROUPS
        }
        # Views at the same time of day lie alike in time, and training meets about twenty such kinds.
        self.times = lru_cache(maxsize=24)(self._times)

    def _times(self, ahead_hours: range) -> dict[str, ByTime]:
        apart = apart_hours(ahead_hours)
        return {group: by_time(np, kernel, apart) for group, kernel in self.by_group.items()}


def group_of(series: str) -> str:
    return _GROUP_OF.get(series, series if series in GROUPS else "thermal")


def fleets(targets: tuple[str, ...]) -> list[bool]:
    """Which series are fitted within their range. Of the others, the operators' error is fitted."""
    return [name not in OPERATOR_FORECASTS for name in targets]


def context(inputs: Inputs, terms: Floats) -> Context:
    """`terms` is [term, hour of the view]."""
    measured = np.isfinite(inputs.hourly[inputs.reported]).reshape(-1, terms.shape[1]).sum(axis=0)
    mostly = 2 * measured >= measured.max()
    newest = min(np.flatnonzero(mostly)[-1], 24 * (TODAY + 1) - 1)
    hours = np.concatenate([newest - _AGES_HOURS, np.arange(24 * inputs.ahead.start, 24 * inputs.ahead.stop)])
    known = np.maximum(hours[:KNOWN], 0)
    usable = mostly[known] & (hours[:KNOWN] >= 0)
    terms = terms[:, np.maximum(hours, 0)].T
    values_mw = first_known(inputs.filled[:, known] - inputs.operator_mw[:, known], 0).T
    noise = np.where(usable, 0, _UNMEASURED_NOISE).astype(np.float32)
    ahead_hours = range(hours[KNOWN] - newest, hours[-1] - newest + 1)
    return Context(terms - terms[:KNOWN][usable].mean(axis=0), ahead_hours, noise, values_mw)


def apart_hours(ahead_hours: range) -> Floats:
    """[hour, known]"""
    hours = np.concatenate([-_AGES_HOURS, ahead_hours])
    return np.asarray(np.abs(hours[:, None] + _AGES_HOURS), np.float32)


def by_time(xp: ModuleType, kernel: Kernel, apart_hours: Any) -> ByTime:
    size, memory = kernel.sizes, kernel.memory_hours

    def fading(memory_hours: Any, more: Any = 0) -> Any:
        return xp.exp((more - apart_hours / memory_hours).clip(min=-30))

    same_time = (xp.cos(apart_hours * (np.pi / 12)) - 1) * size.time_of_day_sharpness
    alone = (
        1
        + size.hours * fading(memory.hours)
        + size.days * fading(memory.days)
        + size.time_of_day * fading(memory.time_of_day, same_time)
    )
    slow = fading(memory.everything)
    # Which plants ran in a like hour tells more if that was lately.
    likeness = size.lasting_likeness * slow + size.recent_likeness * fading(memory.recent_likeness)
    return ByTime(slow, likeness, alone * slow)


def posterior(
    xp: ModuleType, kernel: Kernel, times: ByTime, terms: Any, noise: Any, values_mw: Any, is_fleet: list[bool]
) -> Any:
    """The expected values [..., hour ahead, series]. `xp` is numpy to serve, and torch to learn the kernel."""
    linear, smooth = terms * kernel.linear, terms * kernel.smooth
    half_square = (smooth * smooth).sum(-1)[..., None] / 2
    # In place where that is possible, since these matrices are most of a run's arithmetic.
    closeness = smooth @ smooth[..., :KNOWN, :].mT
    closeness -= half_square
    closeness -= half_square[..., :KNOWN, :].mT
    covariance = xp.exp(closeness.clip(min=-30)) * times.on_likeness
    covariance += linear @ linear[..., :KNOWN, :].mT * times.on_product
    covariance += times.alone
    covariance[..., _DIAGONAL, _DIAGONAL] += noise + kernel.sizes.noise + _MIN_NOISE
    known = covariance[..., :KNOWN, :]

    # A fleet runs between what must run and what can, and moves little near either. So it is fitted as the logit of
    # its place in that range, which reaches a learned margin beyond what was seen.
    least, most = xp.amin(values_mw, -2)[..., None, :], xp.amax(values_mw, -2)[..., None, :]
    low, high = least - kernel.margins.below * (most - least) - 1, most + kernel.margins.above * (most - least) + 1
    fleet = xp.asarray(is_fleet)
    values = xp.where(fleet, xp.log((values_mw - low) / (high - values_mw)), values_mw)
    weights = 1 / (1 + noise[..., None])
    mean = (values * weights).sum(-2)[..., None, :] / weights.sum(-2)[..., None, :]
    expected = mean + covariance[..., KNOWN:, :] @ xp.linalg.solve(known, values - mean)
    return xp.where(fleet, low + (high - low) * (1 + xp.tanh(expected / 2)) / 2, expected)


def fit_processes(inputs: Inputs, terms: Floats, kernels: Kernels) -> dict[str, Floats]:
    """By group, [series, lead, hour] in MW: every series under that group's kernel."""
    seen, is_fleet = context(inputs, terms), fleets(inputs.targets)
    times = kernels.times(seen.ahead_hours)
    operator_mw = inputs.operator_mw[:, 24 * inputs.ahead.start : 24 * inputs.ahead.stop]
    return {
        group: (
            posterior(np, kernel, times[group], seen.terms, seen.noise, seen.values_mw, is_fleet).T + operator_mw
        ).reshape(len(is_fleet), inputs.leads, 24)
        for group, kernel in kernels.by_group.items()
    }
