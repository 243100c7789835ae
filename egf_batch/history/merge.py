"""Merging new readings into old ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from egf_batch.grid.quantities import PARTS
from egf_batch.grid.tables import TIME

NO_ROWS = pl.DataFrame(schema={"time": TIME})
_SAME_MW = 0.01


def merge_all(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Later tables are newer. Merged in halves, so that a thousand tables do not each copy all the earlier ones."""
    if len(tables) <= 1:
        return merge(NO_ROWS, tables[0]) if tables else NO_ROWS
    return merge(merge_all(tables[: len(tables) // 2]), merge_all(tables[len(tables) // 2 :]))


def merge(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """The latest revision of each value. A hole in `new` never replaces a value.

    The result has one form for one content: rows by time, columns by name, none of either empty.
    """
    merged = pl.concat([old, new], how="diagonal")
    # Most tables bring each time once and in order, and grouping them would take several times their memory.
    if not (merged["time"].to_physical().diff() > 0).all():
        merged = merged.group_by("time").agg(pl.all().drop_nulls().last()).sort("time")
    for series, parts in PARTS.items():
        held = [part for part in parts if part in merged.columns]
        if held and series in new.columns:
            # Parts outrank their sum on reading, so parts that a newer sum contradicts have to go.
            sums_alone = new.filter(
                pl.col(series).is_not_null(), *(pl.col(part).is_null() for part in parts if part in new.columns)
            )
            revised = pl.col("time").is_in(sums_alone["time"].implode())
            contradicted = revised & ((pl.sum_horizontal(held) - pl.col(series)).abs() > _SAME_MW)
            merged = merged.with_columns(pl.when(~contradicted).then(part).alias(part) for part in held)
    filled = sorted(column.name for column in merged.drop("time") if column.count())
    if not filled:
        return merged.select("time").clear()
    return merged.select("time", *filled).filter(pl.any_horizontal(pl.col(filled).is_not_null()))


@dataclass(frozen=True)
class Changes:
    """Counts of stored values. An hourly value is four."""

    added: int = 0
    changed: int = 0
    removed: int = 0

    def __add__(self, other: "Changes") -> "Changes":
        return Changes(self.added + other.added, self.changed + other.changed, self.removed + other.removed)


def count_changes(old: pl.DataFrame, new: pl.DataFrame) -> Changes:
    """Between two tables as `merge` gives them."""
    old_count, new_count = (sum(column.count() for column in table.drop("time")) for table in (old, new))
    shared = [name for name in new.columns if name in old.columns and name != "time"]
    if not shared:
        return Changes(new_count, 0, old_count)
    pairs = old.join(new, on="time", suffix=" new")
    differs = [pairs[name] != pairs[f"{name} new"] for name in shared]  # null where either is
    kept = sum(column.count() for column in differs)
    return Changes(new_count - kept, sum(int(column.sum()) for column in differs), old_count - kept)
