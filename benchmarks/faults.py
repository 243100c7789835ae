"""Faults of the kinds that real sources have, put into a wide table. The benchmarks and the tests share them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from egf_batch.grid.days import day_start
from egf_batch.grid.zones import Zone

Spoil = Callable[[pl.Expr], pl.Expr]
WIND_AND_SOLAR = ("tso_solar", "tso_wind_onshore", "tso_wind_offshore")


@dataclass(frozen=True)
class Injection:
    columns: tuple[str, ...]
    hours: tuple[float, float]  # from the delivery day's local midnight
    spoil: Spoil

    def into(self, table: pl.DataFrame, day: date, zone: Zone) -> pl.DataFrame:
        during = pl.col("time").is_between(*(day_start(day, zone) + timedelta(hours=h) for h in self.hours), "left")
        return table.with_columns(
            pl.when(during).then(self.spoil(pl.col(name))).otherwise(name).alias(name)
            for name in self.columns
            if name in table.columns
        )


def times(factor: float) -> Spoil:
    return lambda column: column * factor


def gone(column: pl.Expr) -> pl.Expr:
    return column * None


def earlier(quarter_hours: int) -> Spoil:
    return lambda column: column.shift(quarter_hours)


def tomorrow(columns: str | tuple[str, ...], spoil: Spoil, hours: tuple[float, float] = (0, 24)) -> Injection:
    return Injection((columns,) if isinstance(columns, str) else columns, hours, spoil)


def lasting(columns: str | tuple[str, ...], spoil: Spoil, days: float) -> Injection:
    return tomorrow(columns, spoil, (-24 * days, 0))


FAULTS = {
    "solar forecast ends at noon": tomorrow("tso_solar", gone, (12, 24)),
    "wind forecasts lack 6 hours": tomorrow(WIND_AND_SOLAR[1:], gone, (9, 15)),
    "solar forecast zero": tomorrow("tso_solar", times(0)),
    "solar forecast zero from noon": tomorrow("tso_solar", times(0), (12, 24)),
    "offshore forecast zero for 8 hours": tomorrow("tso_wind_offshore", times(0), (8, 16)),
    "onshore forecast zero for 10 days": tomorrow("tso_wind_onshore", times(0), (-216, 24)),
    "price zero": tomorrow("price", times(0)),
    "price zero from noon": tomorrow("price", times(0), (12, 24)),
    "price per kWh": tomorrow("price", times(0.001)),
    "price in cents": tomorrow("price", times(100)),
    "price flat": tomorrow("price", lambda column: 0 * column + 80),
    "solar forecast in kW": tomorrow("tso_solar", times(1000)),
    "forecasts in GW for 10 days": tomorrow(("tso_load", *WIND_AND_SOLAR), times(0.001), (-216, 24)),
    "solar forecast times 4": tomorrow("tso_solar", times(4)),
    "solar forecast a quarter": tomorrow("tso_solar", times(0.25)),
    "onshore forecast times 4": tomorrow("tso_wind_onshore", times(4)),
    "onshore forecast a quarter": tomorrow("tso_wind_onshore", times(0.25)),
    "offshore forecast times 4": tomorrow("tso_wind_offshore", times(4)),
    "load forecast less 20 %": tomorrow("tso_load", times(0.8)),
    "load forecast plus 20 %": tomorrow("tso_load", times(1.2)),
    "load forecast less 20 % for 6 days": tomorrow("tso_load", times(0.8), (-120, 24)),
    "yesterday's forecasts": tomorrow(("tso_load", *WIND_AND_SOLAR), earlier(96)),
    "last week's prices": tomorrow("price", earlier(7 * 96)),
    "solar forecast an hour late": tomorrow("tso_solar", earlier(4)),
    "lignite zero for 4 days": lasting("lignite", times(0), 4),
    "hard coal zero for 30 days": lasting("hard_coal", times(0), 30),
    "solar zero for 5 days": lasting("solar", times(0), 5),
    "onshore wind zero for 5 days": lasting("wind_onshore", times(0), 5),
    "gas times 10 for 4 days": lasting("gas", times(10), 4),
    "gas times 4 for 10 days": lasting("gas", times(4), 10),
    "gas in GW for 10 days": lasting("gas", times(0.001), 10),
    "biomass times 3 for 6 days": lasting("biomass", times(3), 6),
    "lignite halved for 6 days": lasting("lignite", times(0.5), 6),
    "solar a quarter for 6 days": lasting("solar", times(0.25), 6),
    "solar times 4 for 6 days": lasting("solar", times(4), 6),
    "onshore wind halved for 6 days": lasting("wind_onshore", times(0.5), 6),
    "load less 15 % for 20 days": lasting("load", times(0.85), 20),
    "load plus 30 % for 6 days": lasting("load", times(1.3), 6),
    "an operator silent for 5 days": lasting(("load", "lignite", "hard_coal", "gas", "biomass"), times(0.7), 5),
    "gas stuck for 12 days": lasting("gas", lambda column: 0 * column + 5000, 12),
    "yesterday's load again": lasting("load", earlier(96), 1),
}
