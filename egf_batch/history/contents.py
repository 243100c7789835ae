"""What a table of readings holds, in the terms that users know: series, period and gaps."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

from egf_batch.grid.days import STEP
from egf_batch.grid.zones import Zone
from egf_batch.history.sums import spans_of, sum_into_series, wide_columns


@dataclass(frozen=True)
class Content:
    series: str
    first: datetime  # the starts of the first and the last quarter hour with a value
    last: datetime
    values: int
    missing: int  # quarter hours between the two


def contents(table: pl.DataFrame, zone: Zone) -> tuple[Content, ...]:
    """One entry per series, driver and flow. `table` is as `merge` gives it."""
    summed = sum_into_series(table, spans_of(table), zone)
    return tuple(
        Content(name, first, last, summed[name].count(), (last - first) // STEP + 1 - summed[name].count())
        for name, (first, last) in spans_of(summed.select(wide_columns(summed))).items()
    )
