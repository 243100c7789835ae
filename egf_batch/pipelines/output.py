"""Tables as the files that users ask for."""

from pathlib import Path

import polars as pl

from egf_batch.grid.errors import InputError
from egf_batch.grid.zones import Zone
from egf_batch.publishing.text import as_text


def write_table(table: pl.DataFrame | pl.LazyFrame, path: Path, local_to: Zone | None = None) -> None:
    """Write Parquet, CSV or JSON by the path's suffix. With `local_to`, a CSV also gets that zone's `time_local`."""
    try:
        match path.suffix.lower():
            case ".parquet":
                table.lazy().sink_parquet(path)
            case ".csv":
                as_text(table.lazy(), local_to).sink_csv(path)
            case ".json":
                as_text(table.lazy()).collect().write_json(path)
            case _:
                raise InputError(f"Cannot tell the format of {path}. End its name in .parquet, .csv or .json.")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another --output.") from error
