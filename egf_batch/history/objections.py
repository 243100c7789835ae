"""Why an import is refused: values from the future, and values that contradict the history."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import polars as pl

from egf_batch.grid.days import DAY, SLOTS, STEP
from egf_batch.grid.errors import InputError
from egf_batch.grid.quantities import DRIVERS, GENERATION, PARTS, SERIES, is_flow, series_of
from egf_batch.grid.zones import Zone
from egf_batch.history.index import Index
from egf_batch.history.levels import LOADS, Levels, Values
from egf_batch.history.scale import UNIT, Mismatch, mismatches
from egf_batch.history.sums import sum_into_series

Tables = Sequence[tuple[str, pl.DataFrame]]  # by file name, as `merge` gives them

# The running hour may be there already, and no two clocks agree.
_LEEWAY = timedelta(minutes=50)
_SHOWN = 5


class ContradictionError(InputError):
    """Values that cannot be of the same grid, in the same unit, as those before them."""


def check_not_future(tables: Tables, zone: Zone, now: datetime) -> None:
    """Only forecasts and prices are known ahead. A simulated grid has no present."""
    for name, table in () if zone.simulated else tables:
        ahead = table.filter(pl.col("time") > now.astimezone(UTC) + _LEEWAY)
        filled = (column.name for column in ahead.drop("time") if column.count())
        measured = [column for column in filled if column != "price" and not column.startswith("tso_")]
        if measured:
            last = ahead.filter(pl.any_horizontal(pl.col(measured).is_not_null()))["time"][-1]
            raise InputError(
                f"{name} has measurements from the future: {', '.join(measured)}, up to "
                f"{last.astimezone(zone.tz):%Y-%m-%d %H:%M %Z}. Nothing was imported. Check the file's dates and its "
                "time zone, and leave cells empty that are not measured yet. Forecasts belong in the tso_ columns."
            )


def check_consistent(tables: Tables, zone: Zone, stored: pl.DataFrame, index: Index) -> None:
    """Hold each file against the stored months and the files before it."""
    if len(tables) == 1 and stored.is_empty():
        return
    summed = sum_into_series(stored, index.spans, zone)
    # A closed type reads as zero whatever is stored, but what is stored is no contradiction of itself.
    summed = summed.with_columns(pl.coalesce(stored[n], n) for n in GENERATION if n in index.spans and n not in PARTS)
    ends = [table["time"][end].date() for table in (summed, *(t for _, t in tables)) if len(table) for end in (0, -1)]
    if not ends:
        return
    origin, levels = min(ends), Levels((max(ends) - min(ends)).days + 1)
    for number, (name, table) in enumerate((("", summed), *tables)):
        if table.is_empty():
            continue
        first, columns = (table["time"][0].date() - origin).days, dict(_by_day(table))
        if number and (found := mismatches(levels, first, columns)):
            others = [f"the history of {zone.name}"] * bool(len(stored)) + ["the files before it"] * (number > 1)
            raise ContradictionError(_message(name, " or ".join(others), found, origin))
        for column, values in columns.items():
            levels.add(column, first, values)


def _by_day(table: pl.DataFrame) -> Iterator[tuple[str, Values]]:
    start = datetime.combine(table["time"][0].date(), time(), UTC)
    places = (table["time"].dt.epoch("s").to_numpy() - int(start.timestamp())) // STEP.seconds
    for column in table.drop("time"):
        if (series_of(column.name) in (*SERIES, *DRIVERS) or is_flow(column.name)) and column.count():
            values = np.full((places[-1] // SLOTS + 1, SLOTS), np.nan, np.float32)
            values.ravel()[places] = np.clip(column.to_numpy(), -1e20, 1e20)  # so that sums stay finite
            yield column.name, values


def _message(name: str, others: str, found: list[Mismatch], origin: date) -> str:
    found = sorted(found, key=lambda each: (each.column != "load", -max(abs(each.new), abs(each.old))))
    lines = [f"  {_line(each, origin)}" for each in found[:_SHOWN]]
    if rest := found[_SHOWN:]:
        lines.append(f"  and also {', '.join(each.column for each in rest)}")
    return "\n".join(
        [
            f"{name} contradicts {others}, so nothing was imported.",
            *lines,
            f"{_cause(found)} If the file is right, import it with --force; `import --undo` takes that back.",
        ]
    )


def _line(found: Mismatch, origin: date) -> str:
    first, last = (origin + DAY * int(day) for day in (found.first, found.last))
    when = f"on {first}" if first == last else f"from {first} to {last}"
    unit = "EUR/MWh" if found.column == "price" else "MW"
    new, old = (
        f"{value:,.0f} {unit}" if abs(value) >= 100 else f"{value:.3g} {unit}" for value in (found.new, found.old)
    )
    where = "for the whole grid" if found.of_grid else "on the same days" if found.gap else "on the nearest days"
    ratio = abs(found.new / found.old) if found.new and found.old else None
    if ratio and not 1 / 1.5 < ratio < 1.5:
        times = max(ratio, 1 / ratio)
        size = f" ({times:,.{int(times < 10)}f} times {'larger' if ratio > 1 else 'smaller'})"
    else:
        size = f" (the values are {found.gap:.0%} apart)" if found.gap else ""
    return f"{found.column} averages {new} {when}, against {old} {where}{size}"


def _cause(found: list[Mismatch]) -> str:
    ratios = np.array([abs(each.new) / max(abs(each.old), 1e-9) for each in found])
    ratio = np.median(ratios)
    if not ratio:
        return "Its zeros may stand for missing values, which should be empty cells."
    if all(each.column == "price" for each in found):
        return "It may be another area's price, or in another unit than EUR/MWh."
    if ratio > UNIT:
        return "It may be in kW or W, or the values before it in GW. Power must be in MW."
    if ratio < 0.1 and all(each.column in LOADS for each in found):
        return "It may be a meter's readings and not the grid's load, or be in GW. Power must be in MW."
    if ratio < 1 / UNIT:
        return "It may be in GW, or the values before it in kW. Power must be in MW."
    if len(found) > 1 and np.mean(np.abs(4 * ratios - 1) < 0.25) > 0.8:
        return "It may be in MWh per quarter hour. Power must be in mean MW."
    return "It may be another country's or area's data: check --zone."
