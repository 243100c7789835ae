"""One peer's way to a forecast or a model, as a process for benchmarks.speed to time."""

import sys
from datetime import date, time

import polars as pl

from benchmarks import peers
from egf_batch.grid.days import days_from
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.zones import find_zone

ZONE, EVENING = find_zone("DE-LU"), time(18, 30)


def main(peer: str, path: str, day: str, count: str = "1") -> None:
    table, days = pl.read_parquet(path), days_from(date.fromisoformat(day), int(count))
    if peer == "pmdarima":
        import pmdarima

        hourly = table.filter(pl.col("time").dt.date() < days[0]).tail(28 * 96).gather_every(4).interpolate()
        for name in SERIES:
            if name in hourly.columns and hourly[name].std():
                pmdarima.ARIMA((2, 0, 1), (1, 1, 1, 24), suppress_warnings=True).fit(hourly[name].to_numpy())
    else:
        getattr(peers, f"{peer}_forecasts")(table, ZONE, days, EVENING)


if __name__ == "__main__":
    main(*sys.argv[1:])
