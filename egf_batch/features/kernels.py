"""Gaussian-process regression of each series on the drivers, fitted afresh on every view.

Training learns only what makes two hours alike. Which plants run at which price comes from the last weeks, so it
follows fuel prices, outages and new capacity without a retrain.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from types import ModuleType
from typing import Any

import numpy as np

from egf_batch.features.inputs import Inputs
from egf_batch.grid.arrays import Floats, first_known
from egf_batch.grid.quantities import OPERATOR_FORECASTS, SERIES
from egf_batch.history.view import TODAY

# Series that answer the same things share a kernel.
_OWN_KERNELS = {
    **{name: (name,) for name in ("load", "hydro", "solar", "gas", "hard_coal")},
    "wind": ("wind_onshore", "wind_offshore"),
}
_OTHERS = tuple(name for name in SERIES if not any(name in names for names in _OWN_KERNELS.values()))
GROUPS = {
    group: [SERIES.index(name) for name in names] for group, names in ({"thermal": _OTHERS} | _OWN_KERNELS).items()
}
_IS_FLEET = [name not in OPERATOR_FORECASTS for name in SERIES]  # of the others, the operators' error is fitted

# Every hour of the last days and ever fewer before: as good as all of them, at a sixtieth of the cost.
_AGES_HOURS = np.concatenate([np.arange(72), np.arange(72, 500, 5), np.arange(503, 1000, 7)])
KNOWN = len(_AGES_HOURS)

# By name: `linear` and `smooth` weigh the terms, `sizes` the parts below, `memory_hours` lets them fade, and
# `margins` widen a fleet's range.
Kernel = Mapping[str, Any]


@dataclass(frozen=True)
class Context:
    """The first `KNOWN` hours are measured, and the rest are the days ahead."""

    terms: Floats  # [hour, term]
    ahead_hours: range  # counted from the newest measured one
    noise: Floats  # [known]: large where there was no measurement
    values_mw: Floats  # [known, series], less the operators' forecast


class Kernels:
    """By group. Models whose kernels have the same `key` share their features."""

    def __init__(self, stored: Mapping[str, Mapping[str, list[float]]]) -> None:
        self.key = json.dumps(stored)
        self.by_group = [{name: np.array(part, np.float32) for name, part in stored[group].items()} for group in GROUPS]
        # Views at the same time of day lie alike in time, and training meets about twenty such kinds.
        self.times = lru_cache(maxsize=24)(self._times)

    def _times(self, ahead_hours: range) -> list[tuple[Floats, Floats, Floats]]:
        apart = apart_hours(ahead_hours)
        return [by_time(np, kernel, apart) for kernel in self.by_group]


def context(inputs: Inputs) -> Context:
    measured = np.isfinite(inputs.hourly[inputs.reported]).reshape(-1, inputs.hourly[0].size).sum(axis=0)
    mostly = 2 * measured >= measured.max()
    newest = min(np.flatnonzero(mostly)[-1], 24 * (TODAY + 1) - 1)
    hours = np.concatenate([newest - _AGES_HOURS, np.arange(24 * inputs.ahead.start, 24 * inputs.ahead.stop)])
    known = np.maximum(hours[:KNOWN], 0)
    usable = mostly[known] & (hours[:KNOWN] >= 0)
    terms = inputs.terms[:, np.maximum(hours, 0)].T
    values_mw = first_known(inputs.filled[:, known] - inputs.operator_mw[:, known], 0).T
    noise = np.where(usable, 0, 1e4).astype(np.float32)
    ahead_hours = range(hours[KNOWN] - newest, hours[-1] - newest + 1)
    return Context(terms - terms[:KNOWN][usable].mean(axis=0), ahead_hours, noise, values_mw)


def by_time(xp: ModuleType, kernel: Kernel, apart_hours: Any) -> tuple[Any, Any, Any]:
    """What time says of two hours: a factor on the product of their terms, one on their likeness, and a part to add."""
    sizes, memory = kernel["sizes"], kernel["memory_hours"]

    def fading(part: int, more: Any = 0) -> Any:
        return xp.exp((more - apart_hours / memory[part]).clip(min=-30))

    same_time, slow = xp.cos(apart_hours * (np.pi / 12)) - 1, fading(3)
    alone = 1 + sizes[1] * fading(0) + sizes[2] * fading(1) + sizes[3] * fading(2, same_time * sizes[4])
    # Which plants ran in a like hour tells more if that was lately.
    return slow, sizes[0] * slow + sizes[6] * fading(4), alone * slow


def posterior(xp: ModuleType, kernel: Kernel, times: tuple[Any, ...], terms: Any, noise: Any, values_mw: Any) -> Any:
    """The expected values [..., hour ahead, series]. `xp` is numpy to serve, and torch to learn the kernel."""
    linear, smooth = terms * kernel["linear"], terms * kernel["smooth"]
    half_square = (smooth * smooth).sum(-1)[..., None] / 2
    closeness = smooth @ smooth[..., :KNOWN, :].mT - half_square - half_square[..., :KNOWN, :].mT
    covariance = linear @ linear[..., :KNOWN, :].mT * times[0] + xp.exp(closeness.clip(min=-30)) * times[1] + times[2]
    jitter = noise[..., None] + kernel["sizes"][5] + 0.003
    known = covariance[..., :KNOWN, :] + xp.eye(KNOWN, dtype=noise.dtype) * jitter

    # A fleet runs between what must run and what can, and moves little near either. So it is fitted as the logit of
    # its place in that range, which reaches a learned margin beyond what was seen.
    least, most = xp.amin(values_mw, -2)[..., None, :], xp.amax(values_mw, -2)[..., None, :]
    low, high = least - kernel["margins"][0] * (most - least) - 1, most + kernel["margins"][1] * (most - least) + 1
    fleet = xp.asarray(_IS_FLEET)
    values = xp.where(fleet, xp.log((values_mw - low) / (high - values_mw)), values_mw)
    weights = 1 / (1 + noise[..., None])
    mean = (values * weights).sum(-2)[..., None, :] / weights.sum(-2)[..., None, :]
    expected = mean + covariance[..., KNOWN:, :] @ xp.linalg.solve(known, values - mean)
    return xp.where(fleet, low + (high - low) * (1 + xp.tanh(expected / 2)) / 2, expected)


def apart_hours(ahead_hours: range) -> Floats:
    """[hour, known]"""
    hours = np.concatenate([-_AGES_HOURS, ahead_hours])
    return np.asarray(np.abs(hours[:, None] + _AGES_HOURS), np.float32)


def fit_processes(inputs: Inputs, kernels: Kernels) -> Floats:
    """[group, series, lead, hour] in MW: every series under every group's kernel."""
    seen = context(inputs)
    fits = [
        posterior(np, kernel, times, seen.terms, seen.noise, seen.values_mw).T
        for kernel, times in zip(kernels.by_group, kernels.times(seen.ahead_hours), strict=True)
    ]
    ahead = inputs.operator_mw[:, 24 * inputs.ahead.start : 24 * inputs.ahead.stop]
    return np.asarray(fits + ahead).reshape(len(GROUPS), len(SERIES), inputs.leads, 24)
