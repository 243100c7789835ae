"""Tables as text, with times that no reader can mistake."""

import polars as pl

from egf_batch.grid.zones import Zone


def as_text(table: pl.LazyFrame, local_to: Zone | None = None) -> pl.LazyFrame:
    """Times in ISO 8601. With `local_to`, also `time_local` on that zone's clock."""
    if local_to:
        local = pl.col("time").dt.convert_time_zone(local_to.timezone).dt.strftime("%Y-%m-%dT%H:%M:%S%:z")
        table = table.with_columns(time_local=local)
    return table.with_columns(pl.selectors.datetime(time_zone="UTC").dt.strftime("%Y-%m-%dT%H:%M:%SZ"))
