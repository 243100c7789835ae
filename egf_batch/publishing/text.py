"""Tables as text, with times that no reader can mistake."""

import polars as pl

from egf_batch.grid.zones import Zone


def with_iso_times(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.selectors.datetime(time_zone="UTC").dt.strftime("%Y-%m-%dT%H:%M:%SZ"))


def to_csv(table: pl.DataFrame, local_to: Zone | None = None) -> bytes:
    if local_to:
        local = pl.col("time").dt.convert_time_zone(local_to.timezone).dt.strftime("%Y-%m-%dT%H:%M:%S%:z")
        table = table.with_columns(time_local=local)
    return with_iso_times(table).write_csv().encode()
