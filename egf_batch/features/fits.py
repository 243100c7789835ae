"""What is fitted afresh at every origin, and what the blocks of features are made from.

A sample is one series on one delivery day, as 24 hourly steps. Everything is relative to the last weeks, so that one
network serves all series and outlives changes of capacity and prices.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from egf_batch.features.batch import Batch
from egf_batch.features.design import Design, design_of
from egf_batch.features.drivers import Named, recency
from egf_batch.features.inputs import Memo
from egf_batch.features.kernels import Kernels, fit_processes, group_of
from egf_batch.features.wind_trend import wind_trends
from egf_batch.grid.arrays import Flags, Floats, first_known, mean_of_known, ridge
from egf_batch.grid.quantities import GENERATION
from egf_batch.history.view import TODAY


class Regressions(NamedTuple):
    """Ridge regressions on the terms, each [origin, series, day, hour] in MW over the whole view."""

    slow: Floats  # with a half-life of 10 days
    quick: Floats  # and of 2.5
    partial: Floats  # without the price, or where only the price is out, on little else


@dataclass(frozen=True, eq=False)
class Fits(Memo):
    """Each part is worked out when a feature first asks for it. Arrays begin with an axis of origins."""

    batch: Batch
    kernels: Kernels
    terms: tuple[str, ...]

    def built(self, block: Callable[["Fits"], Named]) -> Named:
        return self.once(block, lambda: block(self))

    @cached_property
    def design(self) -> Design:
        return design_of(self.batch, self.terms)

    @cached_property
    def hourly(self) -> Floats:
        """[origin, series, day, hour] in MW over the whole view."""
        return self.batch.stack(lambda inputs: inputs.hourly)

    @property
    def measured(self) -> Floats:
        """The same up to today."""
        return self.hourly[:, :, : TODAY + 1]

    @cached_property
    def drivers(self) -> Named:
        """Each [origin, day, hour], with estimates where none was published."""
        flat = self.batch.stack_named(lambda inputs: inputs.hourly_drivers)
        return {name: hours.reshape(len(hours), -1, 24) for name, hours in flat.items()}

    @cached_property
    def published(self) -> dict[str, Flags]:
        """By driver, [origin, day]."""
        return self.batch.stack_named(lambda inputs: inputs.published)

    @cached_property
    def from_weather(self) -> Named:
        """For each of wind and solar, [origin, lead, slot] in MW."""
        return self.batch.stack_named(
            lambda inputs: {name: mw[inputs.ahead] for name, mw in inputs.from_weather.items()}
        )

    @cached_property
    def processes(self) -> Named:
        """By kernel, [origin, series, lead, hour] in MW."""
        terms = dict(zip(self.batch.each, self.design.values, strict=True))
        return self.batch.stack_named(lambda inputs: fit_processes(inputs, terms[inputs], self.kernels))

    @cached_property
    def regressions(self) -> Regressions:
        design, days = self.design, self.hourly.shape[2]
        without_price, on_price = design.of("grid", "calendar"), design.of("price", "load", "calendar")
        fitted = []
        for origin, inputs in enumerate(self.batch.each):
            measured, operator = inputs.hourly.reshape(len(inputs.targets), -1), inputs.operator_mw
            slow = ridge(design.values[origin], measured - operator, recency(days, 10), penalty=10)
            quick = ridge(design.values[origin], measured - operator, recency(days, 2.5), penalty=5)
            if inputs.published["price"][TODAY + 1] and not inputs.published["tso_wind_onshore"][TODAY + 1]:
                # Without a wind forecast, the price is the best sign of the wind itself.
                partial: Floats = ridge(on_price[origin], measured, recency(days, 14), penalty=10) - operator
            else:
                partial = ridge(without_price[origin], measured - operator, recency(days, 10), penalty=10)
            fitted.append((np.stack([slow, quick, partial]) + operator).reshape(3, *inputs.hourly.shape))
        return Regressions(*np.stack(fitted, axis=1))

    @cached_property
    def reference(self) -> Floats:
        """[origin, series, day, hour] in MW: the operators' forecast, or the partial regression where there is none."""
        operators = self.batch.stack(lambda inputs: inputs.by_series(inputs.hourly_drivers, np.nan))
        return first_known(operators.reshape(self.hourly.shape), self.regressions.partial)

    @cached_property
    def misses(self) -> Floats:
        """[origin, series, day up to today, hour] in MW, of the slow regression."""
        return self.measured - self.regressions.slow[:, :, : TODAY + 1]

    @cached_property
    def wind_trends(self) -> Named:
        """Each [origin, lead, hour] in MW."""
        return self.batch.stack_named(wind_trends)

    @cached_property
    def anchor_mw(self) -> Floats:
        """[origin, series, lead, hour]: each series' own Gaussian process, which the models learn to correct."""
        targets = self.batch.targets
        anchor = np.stack([self.processes[group_of(name)][:, row] for row, name in enumerate(targets)], axis=1)
        anchor = np.maximum(anchor, 0)
        wind, unforeseen = targets.index("wind_onshore"), np.isnan(self.from_weather["wind_onshore"][..., ::4])
        anchor[:, wind] = np.maximum(anchor[:, wind] + self.wind_trends["onshore_trend_30min"] * unforeseen, 0)
        return np.asarray(anchor)

    @cached_property
    def level_mw(self) -> Floats:
        """[origin, series, 1, 1]: the mean of the last four weeks."""
        recent, whole = (mean_of_known(self.measured[:, :, -days:], (2, 3), True) for days in (28, TODAY + 1))
        return first_known(recent, whole, 0)

    @cached_property
    def spread_mw(self) -> Floats:
        """[origin, series, 1, 1]: their standard deviation, kept above zero."""
        variance = mean_of_known((self.measured[:, :, -28:] - self.level_mw) ** 2, (2, 3), True)
        return np.asarray(np.sqrt(first_known(variance, 0)) + (0.01 * self.level_mw + 1))

    @cached_property
    def generation_mw(self) -> Floats:
        """[origin, 1, 1]: the zone's size."""
        levels_mw = self.level_mw[:, np.isin(self.batch.targets, GENERATION), 0, 0]
        # Origin by origin in memory, or the order of the sum would depend on the size of the batch.
        return np.asarray(np.ascontiguousarray(levels_mw).sum(axis=1)[:, None, None] + 1)

    @cached_property
    def unit_mw(self) -> Floats:
        """[origin, series, lead, 1]: about the error to expect, which is larger on a day without a wind forecast."""
        usual_miss = first_known(mean_of_known(np.abs(self.misses[:, :, -21:]), (2, 3), True), 0)
        at_noon = self.from_weather["wind_onshore"][..., 48]
        informed = self.published["tso_wind_onshore"][:, self.batch.ahead] | np.isfinite(at_noon)
        blind = ~informed[:, None] & (np.array(self.batch.targets) != "load")[:, None]
        return np.asarray(usual_miss + self.spread_mw * np.where(blind, np.float32(0.4), np.float32(0.1))[..., None])
