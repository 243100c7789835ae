"""Quarter hours as hours."""

from typing import TypeVar

import polars as pl

from egf_batch.grid.errors import UnknownNameError

RESOLUTIONS = ("15min", "1h")

Table = TypeVar("Table", pl.DataFrame, pl.LazyFrame)


def hourly(table: Table) -> Table:
    """A forecast table or a wide one, with each number the mean of its hour's four. `time` is the hour's start.

    Hours are cut in UTC, so the one that autumn repeats stays two. An hour that lacks a quarter is null. A quantile's
    mean is the hour's quantile if errors last through the hour, and else a little too far out.
    """
    schema = table.collect_schema()
    numbers = [name for name, kind in schema.items() if kind.is_float()]
    means = [pl.when(pl.col(name).count() == 4).then(pl.mean(name).round(2)).alias(name) for name in numbers]
    hours = (
        table.with_columns(pl.col("time").dt.truncate("1h"))
        .group_by([name for name in schema if name not in numbers], maintain_order=True)
        .agg(means)
        .select(schema.names())
    )
    if "unit" not in schema:
        return hours
    ranked = pl.col("unit") == "rank"  # no technology lies between two ranks
    return hours.with_columns(
        pl.when(ranked).then(pl.col(name).round(mode="half_away_from_zero")).otherwise(name) for name in numbers
    )


def check_resolution(resolution: str) -> str:
    if resolution not in RESOLUTIONS:
        raise UnknownNameError("resolution", str(resolution), RESOLUTIONS)
    return resolution


def at_resolution(table: Table, resolution: str) -> Table:
    return hourly(table) if check_resolution(resolution) == "1h" else table
