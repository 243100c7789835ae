"""The local days that need not be fetched again, per series and driver.

A day is covered once it has been asked for or imported, even if it has no values: a zone may never report a series.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta

import polars as pl

from egf_batch.grid.days import DAY
from egf_batch.grid.quantities import DRIVERS, GENERATION, SERIES, WIND_AND_SOLAR, series_of
from egf_batch.grid.zones import Zone

# A first and a last day.
Days = tuple[date, date]
Coverage = Mapping[str, Sequence[Days]]

# Values this young are often revised, so their days never count as covered.
REVISION_DAYS = 21
# A longer hole in a file is a period that it leaves out; a shorter one is a gap at the source.
_LONGEST_GAP = timedelta(days=7)


def joined(periods: Iterable[Days], bridge: timedelta = DAY) -> list[Days]:
    """The same days as few, sorted periods."""
    result: list[Days] = []
    for first, last in sorted(periods):
        if result and first <= result[-1][1] + bridge:
            result[-1] = (result[-1][0], max(last, result[-1][1]))
        else:
            result.append((first, last))
    return result


def combined(*coverages: Coverage) -> Coverage:
    names = sorted({name for coverage in coverages for name in coverage})
    return {name: joined(days for coverage in coverages for days in coverage.get(name, ())) for name in names}


def settled(coverage: Coverage, today: date) -> Coverage:
    """Without the days that may still be revised."""
    newest = today - DAY * REVISION_DAYS
    cut = {name: [(a, min(b, newest)) for a, b in periods if a <= newest] for name, periods in coverage.items()}
    return {name: periods for name, periods in cut.items() if periods}


def lacking(coverage: Coverage, names: Iterable[str], wanted: Days) -> list[Days]:
    """The wanted days on which any of these names is not covered."""
    holes = []
    for name in names:
        first, last = wanted
        for covered_from, covered_to in coverage.get(name, ()):
            holes.append((first, min(last, covered_from - DAY)))
            first = max(first, covered_to + DAY)
        holes.append((first, last))
    return joined((first, last) for first, last in holes if first <= last)


def coverage_of(table: pl.DataFrame, zone: Zone) -> Coverage:
    """The days that an imported table covers. One that it only begins or ends in does not count."""
    local = table["time"].dt.convert_time_zone(zone.timezone)
    edges = table.with_columns(day=local.dt.date(), hour=local.dt.hour()).filter(pl.col("hour").is_in([0, 23]))
    found = []
    for column in table.drop("time").columns:
        name = series_of(column)
        if name not in (*SERIES, *DRIVERS):
            continue
        days = edges.filter(pl.col(column).is_not_null()).group_by("day").agg(pl.col("hour").n_unique()).filter(hour=2)
        periods = joined(((day, day) for day in days["day"]), _LONGEST_GAP + DAY)
        found.append((name, periods))
    # A table of the whole mix lists every type that the zone has, so the types it lacks are covered too.
    whole_mix = len({name for name, _ in found if name in GENERATION and name not in WIND_AND_SOLAR}) >= 2
    return combined(
        *(
            dict.fromkeys(GENERATION if whole_mix and name in set(GENERATION) - set(WIND_AND_SOLAR) else (name,), days)
            for name, days in found
        )
    )
