"""Stores and backtests that several benchmarks use, each made once through the command line and kept in a folder."""

import json
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl

COMMAND = str(Path(sys.executable).parent / "egf-batch")
LOCAL = pl.col("time").dt.convert_time_zone("Europe/Berlin")


def egf(*arguments: object) -> str:
    done = subprocess.run([COMMAND, *map(str, arguments)], stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout


def markdown(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]], digits: int = 2) -> None:
    def cell(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:,.{0 if abs(value) >= 100 else digits}f}"
        return "" if value is None else str(value).strip()

    lines = [header, ["---", *["---:"] * (len(header) - 1)], *([cell(value) for value in row] for row in rows)]
    print(f"\n### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


@dataclass(frozen=True)
class Study:
    """Models trained on the days before `first`'s time of issue, and frozen until `last`."""

    name: str
    table: Path
    work: Path
    first: date = date(2024, 1, 1)
    last: date = date(2024, 12, 31)
    zone: str = "DE-LU"
    perfect_weather: Path | None = None
    effort: float = 1.0

    @property
    def store(self) -> Path:
        store = self.work / self.name
        if not (store / f"models/zone={self.zone}/index.json").exists():
            where = ["--store", store, "--zone", self.zone]
            egf("import", *where, self.table)
            if self.perfect_weather:
                egf("import", *where, "--perfect-weather", self.perfect_weather)
            egf("train", *where, "--offline", "--until", self.first - date.resolution, "--effort", self.effort)
        return store

    def earlier(self, year: int) -> "Study":
        """The same on a year that designs may be chosen on, with a short training."""
        return replace(self, name=f"{self.name}-{year}", first=date(year, 1, 1), last=date(year, 12, 31), effort=0.5)

    def backtest(self, label: str, *options: object) -> Path:
        output = self.work / f"{self.name}-{label}.parquet"
        if not output.exists():
            period = ["--from", self.first, "--to", self.last]
            partial = output.with_suffix(".part.parquet")
            egf("backtest", "--store", self.store, "--zone", self.zone, *period, "--output", partial, *options)
            partial.rename(output)
        return output

    def measured(self, forecasts: Path, model: str = "ensemble") -> pl.DataFrame:
        """A model's day-ahead rows with `actual` and the local `day`."""
        exported = self.work / f"{self.name}-history.parquet"
        if not exported.exists():
            egf("export", "--store", self.store, "--zone", self.zone, "--signals", "--output", exported)
        numbers = pl.read_parquet(exported).drop("marginal_technology")
        actual = numbers.unpivot(index="time", variable_name="series", value_name="actual").drop_nulls()
        rows = pl.scan_parquet(forecasts).filter(model=model, lead_days=1).collect()
        return rows.join(actual, on=["time", "series"]).with_columns(day=LOCAL.dt.date()).sort("series", "time")


def reference_scores(scorer: Path, table: Path, *arguments: object) -> dict[str, dict[str, float]]:
    """By model, from the reference scorer, which shares no code with the product."""
    command = [sys.executable, scorer, table, *arguments, "--json"]
    scores: dict[str, dict[str, float]] = json.loads(subprocess.check_output(list(map(str, command))))
    return scores
