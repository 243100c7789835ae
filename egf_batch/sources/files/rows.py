"""From the rows of a sheet to values on the grid of UTC quarter hours."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from egf_batch.grid.days import STEP
from egf_batch.grid.zones import Zone, zone_in
from egf_batch.sources.base import RESOLUTIONS_MINUTES, STEP_MINUTES, FormatError
from egf_batch.sources.files.file import LINE, Sheet
from egf_batch.sources.files.times import clock_in, to_utc

# This many equal, longer steps in a row are a coarser resolution, not gaps.
_COARSE_RUN = 12
_RESOLUTION_REMEDY = "Use steps of 15, 30 or 60 minutes."


@dataclass(frozen=True)
class Gridded:
    table: pl.DataFrame
    notes: tuple[str, ...]


def check_zone(labels: Sequence[str], zone: Zone) -> None:
    """Refuse a file that names areas, but not this one."""
    if labels and zone not in map(zone_in, labels):
        names = sorted({found.name if (found := zone_in(label)) else label[:30] for label in labels})
        listed = ", ".join(names[:8]) + (", ..." if len(names) > 8 else "")
        raise FormatError(f"it is for {listed}, not {zone.name}. Name its zone with --zone.")


def rows_of_zone(sheet: Sheet, column: str | None, zone: Zone) -> Sheet:
    if column is None:
        return sheet
    areas = sheet.rows[column].cast(pl.String)
    labels = areas.drop_nulls().unique().to_list()
    check_zone(labels, zone)
    return replace(sheet, rows=sheet.rows.filter(areas.is_in([name for name in labels if zone_in(name) == zone])))


def on_grid(
    sheet: Sheet,
    stamps: pl.DataFrame,
    timezone: str,
    values: pl.DataFrame,
    *,
    minutes: pl.Series | None = None,
    keys: pl.Series | None = None,
    energy: Sequence[str] = (),
) -> Gridded:
    """Lay out `values`, one row per row of the sheet.

    `minutes` is each row's length, and is otherwise taken from the spacing. In a long table, `keys` names each row's
    column, and the name of a value column is a pattern like `{}_consumption`. Columns in `energy` hold MWh.
    """
    table = pl.concat([sheet.rows.select(LINE), to_utc(stamps, timezone, keys), values], how="horizontal")
    table = table.with_columns(key=keys if keys is not None else pl.lit(""), minutes=minutes)
    lost = table.filter(pl.col("time").is_null() & pl.any_horizontal(pl.col(values.columns).is_not_null()))
    if not lost["doubled"].all():
        raise FormatError(
            f"the time in line {lost.filter(~pl.col('doubled'))[LINE][0]} does not exist in {timezone}, whose clocks "
            "skip that hour. Write the times with their UTC offset."
        )
    notes = [
        f"Left out {len(lost)} rows from line {line} on: clocks repeat that hour, and it is not clear which this is."
        for line in lost[LINE][:1]
    ]
    table = table.drop_nulls("time")
    if minutes is None:
        table = table.drop("minutes").join(_spacing(table["time"]), on="time", maintain_order="left")
    _check_steps(table)
    table = table.with_columns(pl.col(energy) * 60 / pl.col("minutes"))
    quarters = pl.concat(
        table.filter(pl.col("minutes") > STEP_MINUTES * quarter).with_columns(pl.col("time") + STEP * quarter)
        for quarter in range(max(RESOLUTIONS_MINUTES) // STEP_MINUTES)
    )
    wide = [
        _once_each(part.select(LINE, "time", *(pl.col(name).alias(name.format(key)) for name in values.columns)))
        for (key,), part in quarters.partition_by("key", as_dict=True).items()
    ]
    return Gridded(pl.concat(wide, how="align") if wide else table.select("time"), tuple(notes))


def _spacing(times: pl.Series) -> pl.DataFrame:
    """The length of the interval that starts at each time: the finest step, or that of a long run of equal ones."""
    table = times.unique().sort().to_frame("time")
    step, minute = pl.col("time").diff().shift(-1).dt.total_minutes(), pl.col("time").dt.minute()
    table = table.with_columns(step=step.forward_fill().fill_null(STEP_MINUTES))
    least = table.select(pl.col("step").min()).item() or STEP_MINUTES
    if least > max(RESOLUTIONS_MINUTES):
        raise FormatError(f"its rows are at least {least:,} minutes apart. {_RESOLUTION_REMEDY}")
    finest = next((n for n in RESOLUTIONS_MINUTES[::-1] if table.select((minute % n == 0).all()).item()), least)
    regular = pl.col("step").is_in(RESOLUTIONS_MINUTES) & (minute % pl.col("step") == 0)
    run = regular & (pl.len().over(pl.col("step").rle_id()) >= _COARSE_RUN)
    return table.select("time", minutes=pl.when(run).then("step").otherwise(min(finest, least)))


def _check_steps(table: pl.DataFrame) -> None:
    odd = table.filter(~pl.col("minutes").is_in(RESOLUTIONS_MINUTES).fill_null(False))
    if len(odd):
        length = f"{odd['minutes'][0]:,} minutes" if odd["minutes"][0] is not None else "another time"
        raise FormatError(f"the interval in line {odd[LINE][0]} lasts {length}. {_RESOLUTION_REMEDY}")
    off_grid = table.filter(pl.col("time") != pl.col("time").dt.truncate(STEP))
    if len(off_grid):
        raise FormatError(f"the time in line {off_grid[LINE][0]} is not on a quarter hour. {_RESOLUTION_REMEDY}")


def _once_each(table: pl.DataFrame) -> pl.DataFrame:
    """Rows may repeat, but not disagree."""
    if not table["time"].is_duplicated().any():
        return table.drop(LINE).sort("time")
    values = pl.exclude(LINE, "time")
    clashes = table.filter(pl.any_horizontal((values.min() != values.max()).over("time"))).sort("time", LINE)
    if len(clashes):
        raise FormatError(
            f"lines {clashes[LINE][0]} and {clashes[LINE][1]} give different values for "
            f"{clashes['time'][0]:%Y-%m-%d %H:%M} UTC. Delete the wrong one."
        )
    return table.group_by("time").agg(values.max()).sort("time")


def named(sheet: Sheet, values: pl.DataFrame, names: dict[str, str]) -> pl.DataFrame:
    """Values under our own column names, which must differ."""
    seen: dict[str, str] = {}
    for column, name in names.items():
        if seen.setdefault(name, column) != column:
            raise FormatError(
                f"its columns {sheet.name(seen[name])!r} and {sheet.name(column)!r} mean the same. Delete one."
            )
    return values.rename(names)


def stated_clock(sheet: Sheet, column: str, stamps: pl.DataFrame) -> str:
    """The clock for times that carry no offset. Only their header can name it."""
    timezone = clock_in(sheet.name(column))
    if timezone is None and stamps["ahead"].has_nulls():
        line = sheet.rows[LINE][stamps["ahead"].is_null().arg_true()[0]]
        raise FormatError(
            f"the time in line {line} has no time zone. Write times like 2024-06-15T10:00:00Z or with their offset, "
            "or name the column `time (UTC)` or `time (CET/CEST)`."
        )
    return timezone or "UTC"
