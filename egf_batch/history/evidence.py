"""What the checks that compare quantities look at."""

from dataclasses import dataclass

import numpy as np

from egf_batch.grid.quantities import GENERATION, QUANTITIES
from egf_batch.history.faults import Floats, Rows


@dataclass(frozen=True)
class Evidence:
    """Whole local days of quarter hours. A check blanks what it has found wrong, so that this sets no standard."""

    names: tuple[str, ...]
    columns: Floats  # [column, quarter hour]
    midnights: Rows  # the first row of each local day, and the end of the last
    market_midnights: Rows  # the same for the days that the auction trades
    slot_rows: Rows  # [day, slot of the local clock]
    sun: Floats  # [quarter hour]: the sine of its elevation

    def __getitem__(self, name: str) -> Floats:
        """All missing for a quantity that the zone does not have."""
        return self.columns[self.names.index(name)] if name in self.names else np.full(len(self.sun), np.nan)

    def days_of(self, name: str) -> Rows:
        """A driver is published a day at a time. These are the borders of its days."""
        return self.market_midnights if QUANTITIES[name].auctioned else self.midnights

    def rows_of_generation(self) -> list[int]:
        return [column for column, name in enumerate(self.names) if name in GENERATION]


def sums_by_day(values: Floats, midnights: Rows) -> Floats:
    """Over the last axis. A missing value counts for nothing."""
    return np.add.reduceat(np.where(np.isnan(values), 0, values), midnights[:-1], axis=-1)


def ratio(above: Floats, below: Floats) -> Floats:
    """Missing where the divisor is not positive."""
    return np.asarray(above / np.where(below > 0, below, np.nan))
