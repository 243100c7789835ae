"""How often the quality checks flag real data, how many injected faults they catch, and how long they take.

python -m benchmarks.quality DE-LU=de.parquet [more zones, each with a wide table]
"""

import argparse
import timeit
from collections.abc import Callable
from datetime import date, time
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from benchmarks.faults import FAULTS as LONG_FAULTS
from benchmarks.faults import Injection
from egf_batch.forecasting.health import input_problems
from egf_batch.forecasting.issuing import timeline_for
from egf_batch.grid.days import DAY, SLOTS, STEP, day_start, days_from, local_day
from egf_batch.grid.editions import EVENING, MORNING
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.tables import on_quarter_hours
from egf_batch.grid.zones import Zone, find_zone
from egf_batch.history.quality import CHECKED, LOOKBACK_DAYS, NEVER, check_table
from egf_batch.history.view import Timeline

Floats = NDArray[np.float64]
BEFORE, AFTER = LOOKBACK_DAYS * SLOTS, 2 * SLOTS
# Rough shares of Germany's four operators in the load. Each type's share is drawn around them.
OPERATOR_SHARES = (0.12, 0.21, 0.30, 0.37)


# Each takes `held`, the quarter hours per value, and the measurements from the fault's first value on.
def spike(values: Floats, column: int, held: int, rng: np.random.Generator) -> None:
    values[: held * rng.integers(1, 3), column] *= rng.uniform(3, 10)


def dip_to_zero(values: Floats, column: int, held: int, rng: np.random.Generator) -> None:
    values[: held * rng.integers(1, 3), column] = 0


def stuck(values: Floats, column: int, held: int, rng: np.random.Generator) -> None:
    values[: 4 * rng.integers(6, 25), column] = values[0, column]


def operator_drop(values: Floats, column: int, held: int, rng: np.random.Generator) -> None:
    values[: 4 * rng.integers(1, 25)] *= 1 - rng.choice(OPERATOR_SHARES) * rng.uniform(0.5, 1.5, values.shape[1])


FAULTS = (spike, dip_to_zero, stuck, operator_drop)


def suspect_from(table: pl.DataFrame, zone: Zone) -> NDArray[np.int64]:
    """[row, column after `time`]: the row of the table that gives each value away, or NEVER."""
    checked = check_table(table, zone)
    first = checked.time.search_sorted(table["time"][0])
    verdicts = checked.suspect_from[[CHECKED.index(name) for name in table.columns[1:]], first : first + len(table)].T
    return np.where(verdicts == NEVER, NEVER, verdicts - first)


def caught(
    table: pl.DataFrame, zone: Zone, held: int, inject: Callable[..., None], trials: int, seed: int
) -> tuple[float, float]:
    """The share of faults of which at least half the values are flagged, and the share of all their values.

    A fault hits any series at any hour at which that series is above a tenth of its mean.
    """
    rng = np.random.default_rng(seed)
    values, names = table.drop("time").to_numpy(), table.columns[1:]
    measured = sum(name in SERIES for name in names)
    means = np.nanmean(values, axis=0)
    flagged, wrong = [], []
    while len(wrong) < trials:
        row, column = 4 * rng.integers(BEFORE // 4, (len(values) - AFTER) // 4), int(rng.integers(measured))
        clean = values[row - BEFORE : row + AFTER]
        if (
            not clean[BEFORE, column] > 0.1 * means[column]
            or np.isnan(clean[BEFORE - 1 : BEFORE + SLOTS, column]).any()
        ):
            continue
        faulty = clean.copy()
        inject(faulty[BEFORE:, :measured], column, held, rng)
        changed = np.abs(faulty - clean) > 0
        if changed.any():
            days = pl.DataFrame(faulty, names).insert_column(0, table["time"][row - BEFORE : row + AFTER])
            flagged.append((suspect_from(days, zone)[changed] != NEVER).sum())
            wrong.append(changed.sum())
    return float(np.mean(np.divide(flagged, wrong) >= 0.5)), float(sum(flagged) / sum(wrong))


def problems(timeline: Timeline, day: date, clock: time = EVENING) -> list[str]:
    """Why the inputs degrade the run for a delivery day."""
    return input_problems(timeline.on(day - DAY, clock), [])


def degraded(table: pl.DataFrame, zone: Zone, days: list[date], clock: time) -> list[date]:
    timeline = timeline_for(table, zone, days[0] - DAY, days[-1] - DAY)
    return [day for day in days if problems(timeline, day, clock)]


def noticed(table: pl.DataFrame, zone: Zone, fault: Injection, day: date) -> bool:
    weeks = table.filter(pl.col("time").is_between(day_start(day - 110 * DAY, zone), day_start(day + DAY, zone)))
    return bool(degraded(fault.into(weeks, day, zone), zone, [day], EVENING))


def report(zone: Zone, path: Path, trials: int, seed: int, long_faults: int) -> None:
    table = pl.read_parquet(path)
    resolution = table["time"][1] - table["time"][0]
    table = on_quarter_hours(table, resolution).select("time", *(name for name in CHECKED if name in table.columns))
    share = (suspect_from(table, zone) != NEVER).sum() / np.isfinite(table.drop("time").to_numpy()).sum()
    print(f"{path.name}\n  flagged as it is: {share:.3%}")
    year = days_from(date(local_day(table["time"][-SLOTS], zone).year, 1, 1), 365)
    for clock in (MORNING, EVENING):
        print(f"  degraded at {clock:%H:%M} in {year[0].year}: {len(degraded(table, zone, year, clock)) / 365:.1%}")
    faults = FAULTS if "lignite" in table.columns else FAULTS[:-1]  # France has one operator
    results = [caught(table, zone, resolution // STEP, inject, trials, seed) for inject in faults]
    for inject, (of_faults, of_values) in zip(faults, results, strict=True):
        print(f"  {inject.__name__:14} {of_faults:6.1%} of faults caught, {of_values:6.1%} of their values")
    print(f"  {'all':14} {np.mean([of_faults for of_faults, _ in results]):6.1%}")
    for label, part in (("15 weeks", table.tail(105 * SLOTS)), (f"{len(table) / SLOTS / 365:.0f} years", table)):
        seconds = min(timeit.repeat(lambda part=part: check_table(part, zone), number=1, repeat=3))
        print(f"  {label}: {1000 * seconds:.0f} ms")
    days = [year[at] for at in np.random.default_rng(seed).choice(len(year), long_faults, replace=False)]
    for name, fault in LONG_FAULTS.items() if days else ():
        print(f"  {name:36} degrades {np.mean([noticed(table, zone, fault, day) for day in days]):4.0%}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", metavar="ZONE=TABLE")
    parser.add_argument("--trials", type=int, default=500, help="short faults of each kind")
    parser.add_argument("--days", type=int, default=40, help="of the first table's last year, for each long fault")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for number, pair in enumerate(options.tables):
        name, _, path = pair.partition("=")
        report(find_zone(name), Path(path), options.trials, options.seed, 0 if number else options.days)
