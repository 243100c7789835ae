"""How often the quality checks flag real data, how many injected faults they catch, and how long they take.

python benchmarks/quality.py de.parquet [more wide tables]
"""

import argparse
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from egf_batch.grid.days import SLOTS, STEP
from egf_batch.grid.series import DRIVERS, SERIES
from egf_batch.grid.tables import on_quarter_hours
from egf_batch.history.quality import LOOKBACK_DAYS, NEVER, suspect_from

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


def caught(
    values: Floats, names: tuple[str, ...], held: int, inject: Callable[..., None], trials: int, seed: int
) -> tuple[float, float]:
    """The share of faults of which at least half the values are flagged, and the share of all their values.

    A fault hits any series at any hour at which that series is above a tenth of its mean.
    """
    rng = np.random.default_rng(seed)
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
            flagged.append((suspect_from(faulty, names)[changed] != NEVER).sum())
            wrong.append(changed.sum())
    return float(np.mean(np.divide(flagged, wrong) >= 0.5)), float(sum(flagged) / sum(wrong))


def report(path: Path, trials: int, seed: int) -> None:
    table = pl.read_parquet(path)
    resolution = table["time"][1] - table["time"][0]
    names = tuple(name for name in (*SERIES, *DRIVERS) if name in table.columns)
    values = on_quarter_hours(table, resolution).select(names).to_numpy()
    share = (suspect_from(values, names) != NEVER).sum() / np.isfinite(values).sum()
    print(f"{path.name}\n  flagged as it is: {share:.3%}")
    faults = FAULTS if "lignite" in names else FAULTS[:-1]  # France has one operator
    results = [caught(values, names, resolution // STEP, inject, trials, seed) for inject in faults]
    for inject, (of_faults, of_values) in zip(faults, results, strict=True):
        print(f"  {inject.__name__:14} {of_faults:6.1%} of faults caught, {of_values:6.1%} of their values")
    print(f"  {'all':14} {np.mean([of_faults for of_faults, _ in results]):6.1%}")
    for label, part in (("15 weeks", values[-105 * SLOTS :]), (f"{len(values) / SLOTS / 365:.0f} years", values)):
        seconds = min(timeit.repeat(lambda part=part: suspect_from(part, names), number=1, repeat=3))
        print(f"  {label}: {1000 * seconds:.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--trials", type=int, default=500, help="faults of each kind")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for path in options.tables:
        report(path, options.trials, options.seed)
