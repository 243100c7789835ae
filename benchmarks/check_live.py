"""Checks the real services: fetches last week into a scratch folder, and holds what arrives to what is known.

SMARD is always checked, and ENTSO-E if ENTSOE_API_KEY is set. Your store is not touched. Exits 1 if a check fails.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import date

import polars as pl

from egf_batch.grid.days import DAY, STEP, day_start
from egf_batch.grid.errors import EgfError
from egf_batch.grid.quantities import DRIVERS, GENERATION, OPERATOR_FORECASTS, SERIES
from egf_batch.pipelines.export import load_history
from egf_batch.pipelines.fetch import fetch
from egf_batch.settings import Settings, load_settings
from egf_batch.store import open_store

Check = tuple[bool, str]


def plausible(table: pl.DataFrame, quarter_hours: int) -> Iterator[Check]:
    """Wrong units, a wrong series number and a shifted clock each fail one of these."""
    needed = [name for name in (*SERIES, *DRIVERS) if name != "waste"]
    short = [name for name in needed if name not in table.columns or table[name].count() < 0.9 * quarter_hours]
    yield not short, f"every series has nine values in ten{''.join(f'; not {name}' for name in short)}"
    if short:
        return
    mean = table.drop("time").mean().row(0, named=True)
    yield 35_000 < mean["load"] < 80_000, f"mean load is {mean['load']:,.0f} MW"
    share = sum(mean.get(name) or 0 for name in GENERATION) / mean["load"]
    yield 0.6 < share < 1.4, f"generation is {share:.0%} of load"
    hour = table.select((pl.col("solar") * (pl.col("time").dt.hour() + 0.5)).sum() / pl.col("solar").sum()).item()
    yield 10.7 < hour < 12, f"solar output centres on {hour:.1f} h UTC"
    for series, forecast in OPERATOR_FORECASTS.items():
        error = table.select((pl.col(forecast) - pl.col(series)).abs().mean()).item() / mean[series]
        yield error < 0.5, f"{forecast} is off by {error:.0%}"


def checks(settings: Settings, last: date) -> Iterator[Check]:
    first = last - 6 * DAY
    quarter_hours = (day_start(last + DAY, settings.zone) - day_start(first, settings.zone)) // STEP
    tables = []
    for source in ("smard", "entsoe") if settings.tokens.get("entsoe") else ("smard",):
        with tempfile.TemporaryDirectory() as folder:
            scratch = replace(settings, store=open_store(folder))
            try:
                problems = fetch(scratch, first, last, source).problems
                yield not problems, f"{source}: {' '.join(problems) or f'fetched {first} to {last}'}"
                if problems:
                    continue
                tables.append(load_history(scratch))
            except EgfError as error:
                yield False, f"{source}: {error}"
                continue
        yield from ((passed, f"{source}: {text}") for passed, text in plausible(tables[-1], quarter_hours))
    if len(tables) == 2 and all("price" in table.columns for table in tables):
        apart = tables[0].join(tables[1], on="time").select((pl.col("price") - pl.col("price_right")).abs().mean())
        yield apart.item() < 0.1, f"both: prices differ by {apart.item():.2f} EUR/MWh"


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--to", type=date.fromisoformat, help="the week's last day (default: two days ago)")
    last = parser.parse_args(arguments).to
    settings = load_settings(tempfile.gettempdir(), "DE-LU")
    if not settings.tokens.get("entsoe"):
        print("skip  entsoe: ENTSOE_API_KEY is not set")
    failures = 0
    for passed, text in checks(settings, last or settings.today() - 2 * DAY):
        print(f"{'ok  ' if passed else 'FAIL'}  {text}")
        failures += not passed
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
