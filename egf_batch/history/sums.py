"""From stored production types to series. Missing is never zero, but for the three rules below."""

from collections.abc import Mapping
from datetime import datetime, timedelta

import polars as pl

from egf_batch.grid.days import SLOTS, day_start
from egf_batch.grid.quantities import (
    DRIVERS,
    GENERATION,
    PARTS,
    SERIES,
    TRACED,
    closures,
    consumption_of,
    is_flow,
    series_of,
)
from egf_batch.grid.zones import Zone

# The first and the last time at which each stored column has a value.
Spans = Mapping[str, tuple[datetime, datetime]]

# A sum waits for a part from shortly before the zone first reported it until long after it last did.
# Outside that time the zone does not report the part, and the sum stands without it.
_DUE_BEFORE = timedelta(days=7)
_DUE_AFTER = timedelta(days=60)
# Some zones leave a small type empty while it stands still. Its sum does not wait for it.
_NEGLIGIBLE_SHARE = 0.02  # of the sum's other parts
_NEGLIGIBLE_SHARE_OF_ALL = 0.0005  # or of the zone's generation


def sum_into_series(stored: pl.DataFrame, spans: Spans, zone: Zone) -> pl.DataFrame:
    """Add a column for each series that the zone reports. `stored` has every column of `spans`."""
    types = [name for series in GENERATION for name in PARTS.get(series, (series,)) if name in spans]
    table = stored.with_columns(_zero_while_consuming(name, spans) for name in types if consumption_of(name) in spans)
    table = table.with_columns(_sum(series, spans, types) for series, parts in PARTS.items() if spans.keys() & parts)
    generation = [series for series in GENERATION if series in table.columns]
    if generation:
        table = table.with_columns(_zero_once_closed(table, generation, zone))
    return table


def spans_of(table: pl.DataFrame) -> Spans:
    """The span of each column that has a value. `table` is sorted by time."""
    times = {column.name: table["time"].filter(column.is_not_null()) for column in table.drop("time")}
    return {name: (found[0], found[-1]) for name, found in times.items() if len(found)}


def wide_columns(table: pl.DataFrame) -> list[str]:
    """The columns of the wide table that users import and export."""
    known = (name for name in (*SERIES, *DRIVERS, *TRACED) if name in table.columns)
    return ["time", *known, *filter(is_flow, table.columns)]


def _zero_while_consuming(name: str, spans: Spans) -> pl.Expr:
    consumed_mw, series = pl.col(consumption_of(name)), series_of(name)
    if name != "pumped_storage":
        # Other plants list a consumption of zero all day long, which says nothing about their output.
        consuming = consumed_mw > 0
    else:
        # SMARD publishes pumping on its own, so there it says nothing about what the report of generation holds.
        consuming = consumed_mw.is_not_null() & pl.lit("hydropower" not in spans)
    if series != name and series in spans:
        # Where only a wide table gave the sum, the part is unknown, not absent from a report.
        parts = [part for part in PARTS[series] if part in spans]
        consuming &= pl.col(series).is_null() | pl.any_horizontal(pl.col(parts).is_not_null())
    return pl.coalesce(name, pl.when(consuming).then(0.0))


def _sum(series: str, spans: Spans, types: list[str]) -> pl.Expr:
    parts = [part for part in PARTS[series] if part in spans]
    due = {part: pl.col("time").is_between(spans[part][0] - _DUE_BEFORE, spans[part][1] + _DUE_AFTER) for part in parts}
    limit_mw = pl.max_horizontal(
        _NEGLIGIBLE_SHARE_OF_ALL * pl.sum_horizontal(types), _NEGLIGIBLE_SHARE * pl.sum_horizontal(parts)
    )
    negligible = {part: (_last_weeks_mean(part) <= limit_mw).fill_null(False) for part in parts}
    complete = pl.all_horizontal(pl.col(part).is_not_null() | ~due[part] | negligible[part] for part in parts)
    total = pl.when(complete & pl.any_horizontal(pl.col(parts).is_not_null())).then(pl.sum_horizontal(parts))
    return (pl.coalesce(total, series) if series in spans else total).alias(series)


def _last_weeks_mean(column: str) -> pl.Expr:
    """Of the last week's worth of values that a column had, or before its first, of that one."""
    by_value = pl.col(column).rolling_mean(7 * SLOTS, min_samples=1).over(pl.col(column).is_null())
    return by_value.forward_fill().backward_fill()


def _zero_once_closed(table: pl.DataFrame, generation: list[str], zone: Zone) -> list[pl.Expr]:
    reporting = pl.any_horizontal(pl.col(generation).is_not_null())
    zeroed = []
    for series, day in closures(zone).items():
        closed = (pl.col("time") >= day_start(day, zone)) & reporting
        if series in table.columns:
            zeroed.append(pl.when(closed).then(0.0).otherwise(series).alias(series))
        elif table.select(closed.any()).item():
            zeroed.append(pl.when(closed).then(0.0).alias(series))
    return zeroed
