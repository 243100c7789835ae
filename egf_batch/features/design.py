"""The terms that a model's daily fits use, for a batch of origins."""

from dataclasses import dataclass

import numpy as np

from egf_batch.features.batch import Batch
from egf_batch.features.terms import all_terms
from egf_batch.grid.arrays import Floats


@dataclass(frozen=True)
class Design:
    names: tuple[str, ...]
    groups: dict[str, tuple[str, ...]]  # of `names`
    values: Floats  # [origin, term, hour of the view]

    def __getitem__(self, name: str) -> Floats:
        return self.values[:, self.names.index(name)]

    def of(self, *names: str) -> Floats:
        """[origin, term, hour of the view] of these terms and groups."""
        return self.values[:, [self.names.index(term) for name in names for term in self.groups.get(name, (name,))]]


def design_of(batch: Batch, names: tuple[str, ...]) -> Design:
    groups = all_terms(
        batch.stack_named(lambda inputs: inputs.hourly_drivers),
        batch.stack(lambda inputs: inputs.price_rank),
        batch.stack(lambda inputs: inputs.day_types),
        batch.stack(lambda inputs: np.array([day.weekday() == 0 for day in inputs.view.days])),
        batch.stack(lambda inputs: inputs.holiday_shares),
    )
    terms = {name: term for group in groups.values() for name, term in group.items()}
    values = np.stack([terms[name] for name in names], axis=1, dtype=np.float32)
    return Design(
        names, {group: tuple(name for name in names if name in held) for group, held in groups.items()}, values
    )
