"""`export`: the history as one wide table."""

from datetime import date

import polars as pl

from egf_batch.grid.days import DAY, day_start
from egf_batch.grid.errors import InputError
from egf_batch.history.archive import read_history
from egf_batch.history.sums import wide_columns
from egf_batch.settings import Settings


def load_history(settings: Settings, first: date | None = None, last: date | None = None) -> pl.DataFrame:
    """Series and drivers for each quarter hour of the local days `first` to `last` (default: all)."""
    zone = settings.zone
    if first and last and first > last:
        raise InputError(f"--from {first} is after --to {last}. Swap them.")
    start = day_start(first, zone) if first else None
    end = day_start(last + DAY, zone) if last else None
    table, index = read_history(settings.store, zone, start, end)
    if table.is_empty():
        period = " for those days" if index.spans else ""
        raise InputError(
            f"{settings.store.address()} has no history of {zone.name}{period}. "
            "Run `egf-batch fetch` or `egf-batch import FILE` first."
        )
    wide = table.select(wide_columns(table))
    return wide.with_columns(simulated=True) if zone.simulated else wide
