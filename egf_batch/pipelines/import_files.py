"""`import`: files into the history."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from egf_batch.grid.tables import Readings, on_quarter_hours
from egf_batch.history.archive import write_history
from egf_batch.settings import Settings


def import_files(settings: Settings, paths: Sequence[Path]) -> None:
    table = pl.concat([pl.read_parquet(path) for path in paths], how="diagonal")
    smard = settings.zone.country == "DE" and "waste" not in table.columns
    table = on_quarter_hours(table, table["time"][1] - table["time"][0])
    write_history(settings.store, settings.zone, Readings(table, "smard" if smard else "entsoe"))
