"""The two tables that everything exchanges: wide readings in, a long forecast out."""

from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from egf_batch.grid.days import STEP

TIME = pl.Datetime("us", "UTC")

Publisher = str  # a name in the table of sources


@dataclass(frozen=True)
class Readings:
    """What a source gives: `time` (UTC quarter-hour starts, each once) and one Float64 column per quantity.

    Columns are production types, their consumption, whole series or drivers (see `grid.series`), in mean MW or
    EUR/MWh. Null is missing. `publisher` is None for quantities that no publisher defines its own way.
    """

    table: pl.DataFrame
    publisher: Publisher | None


def on_quarter_hours(table: pl.DataFrame, resolution: timedelta) -> pl.DataFrame:
    """Let each value of a coarser table hold for each of its quarter hours."""
    shifted = [table.with_columns(pl.col("time") + STEP * quarter) for quarter in range(resolution // STEP)]
    return pl.concat(shifted).sort("time")


LEVELS = (0.05, 0.10, 0.25, 0.50, 0.75, 0.90, 0.95)
LEVEL_COLUMNS = ("q05", "q10", "q25", "value", "q75", "q90", "q95")
MEDIAN = LEVELS.index(0.5)

FORECAST_SCHEMA = pl.Schema(
    {
        "zone": pl.String(),
        "model": pl.String(),
        "series": pl.String(),
        "unit": pl.String(),
        "issued_at": TIME,
        "time": TIME,
        "lead_days": pl.Int32(),
        "value": pl.Float64(),
        **{column: pl.Float64() for column in LEVEL_COLUMNS if column != "value"},
        "in_sample": pl.Boolean(),
    }
)
