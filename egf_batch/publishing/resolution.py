"""Quarter hours as hours."""

from typing import TypeVar

import polars as pl

from egf_batch.grid.errors import UnknownNameError
from egf_batch.signals.derived import UNITS

RESOLUTIONS = ("15min", "1h")
_RANK, _TECHNOLOGY = "marginal_rank", "marginal_technology"

Table = TypeVar("Table", pl.DataFrame, pl.LazyFrame)


def hourly(table: Table) -> Table:
    """A forecast table or a wide one, with each number the mean of its hour's four. `time` is the hour's start.

    Hours are cut in UTC, so the one that autumn repeats stays two. An hour that lacks a quarter is null. A quantile's
    mean is the hour's quantile if errors last through the hour, and else a little too far out.
    """
    schema = table.collect_schema()
    keys = [name for name, kind in schema.items() if not kind.is_float() and name != _TECHNOLOGY]

    def of_hour(name: str) -> pl.Expr:
        # No technology lies between two ranks, so an hour takes the higher of its two middle ones.
        if name in (_RANK, _TECHNOLOGY):
            value = pl.col(name).sort_by(_RANK).slice(2, 1).first()
        elif "unit" in schema:
            middle = pl.col(name).quantile(0.5, "higher")
            value = pl.when(pl.first("unit") == UNITS[_RANK]).then(middle).otherwise(pl.mean(name).round(2))
        else:
            value = pl.mean(name).round(2)
        return pl.when(pl.col(name).count() == 4).then(value).alias(name)

    by_hour = table.with_columns(pl.col("time").dt.truncate("1h")).group_by(keys, maintain_order=True)
    return by_hour.agg(of_hour(name) for name in schema if name not in keys).select(schema.names())


def check_resolution(resolution: str) -> str:
    if resolution not in RESOLUTIONS:
        raise UnknownNameError("resolution", str(resolution), RESOLUTIONS)
    return resolution


def at_resolution(table: Table, resolution: str) -> Table:
    return hourly(table) if check_resolution(resolution) == "1h" else table
