"""The inputs of many origins at once. Small arrays cost their Python call, so a dozen cost little more than one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from egf_batch.features.inputs import Inputs, Memo
from egf_batch.features.solar_time import Summaries, Summarise, by_the_sun


@dataclass(frozen=True, eq=False)
class Batch(Memo):
    """Origins with the same leads and targets. No origin's result depends on the others."""

    each: tuple[Inputs, ...]

    @property
    def leads(self) -> int:
        return self.each[0].leads

    @property
    def ahead(self) -> slice:
        return self.each[0].ahead

    @property
    def targets(self) -> tuple[str, ...]:
        return self.each[0].targets

    def of_targets(self, targets: tuple[str, ...]) -> "Batch":
        if targets == self.targets:
            return self
        return self.once(targets, lambda: Batch(tuple(inputs.of_targets(targets) for inputs in self.each)))

    def without_weather(self) -> "Batch":
        if not any(inputs.has_weather for inputs in self.each):
            return self
        return self.once("no weather", lambda: Batch(tuple(inputs.without_weather() for inputs in self.each)))

    def stack(self, part: Callable[[Inputs], NDArray[Any]]) -> NDArray[Any]:
        """[origin, ...]"""
        return np.stack([part(inputs) for inputs in self.each])

    def stack_named(self, part: Callable[[Inputs], Mapping[str, NDArray[Any]]]) -> dict[str, NDArray[Any]]:
        """Each [origin, ...]"""
        parts = [part(inputs) for inputs in self.each]
        return {name: np.stack([each[name] for each in parts]) for name in parts[0]}

    def by_the_sun(self, summarise: Summarise, past: NDArray[Any]) -> Summaries:
        hours = self.stack(lambda inputs: inputs.hours_off)
        return by_the_sun(summarise, past, self.targets.index("solar"), hours, self.leads)
