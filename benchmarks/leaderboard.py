"""Every model on 2024, trained on the years before, as Markdown for docs/models.md.

python -m benchmarks.leaderboard de.parquet --store build/leaderboard

A model that the store already has is not trained again, unless --retrain names it.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl

from egf_batch.cli.scoreboard import ranking
from egf_batch.models.catalogue import FAMILIES, trained_among
from egf_batch.models.versions import read_registry
from egf_batch.settings import load_settings

SHOWN_SERIES = (
    "load",
    "lignite",
    "hard_coal",
    "gas",
    "hydro",
    "solar",
    "wind_onshore",
    "wind_offshore",
    "co2_intensity",
)


def markdown(header: Sequence[str], rows: Iterable[Sequence[Any]], digits: int, text_columns: int) -> str:
    def cell(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:,.{0 if abs(value) >= 100 else digits}f}"
        return "-" if value is None else f"`{value}`" if value in FAMILIES else value.strip()

    rule = ["---" if column < text_columns else "---:" for column in range(len(header))]
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *(map(cell, row) for row in rows)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", type=Path, help="a wide table that reaches to the end of the year")
    parser.add_argument("--store", type=Path, required=True, help="a folder for the history and the models")
    parser.add_argument("--zone", default="DE-LU")
    parser.add_argument("--year", type=int, default=2024)
    parser.add_argument("--models", default=",".join(name for name in FAMILIES if name != "tso"))
    parser.add_argument("--retrain", default="", help="models to train even if the store has them")
    options, backtest_options = parser.parse_known_args()

    def egf(*arguments: object) -> tuple[str, float]:
        """What a command prints, and its CPU seconds."""
        command = [
            Path(sys.executable).parent / "egf-batch",
            *arguments,
            "--store",
            options.store,
            "--zone",
            options.zone,
        ]
        before = os.times()
        done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=False)
        if done.returncode:
            sys.exit(done.returncode)
        return done.stdout, sum(os.times()[2:4]) - sum(before[2:4])

    egf("import", options.table)
    settings, until = load_settings(options.store, options.zone), date(options.year - 1, 12, 31)
    versions = read_registry(settings.store, settings.zone).versions
    held = {name for version in versions if version.until == until for name in version.models}
    # The clock also counts whatever else the machine is doing, so each training's CPU time is kept too.
    cpu_file = options.store / f"training-cpu-seconds-{options.zone}-{options.year}.json"
    cpu_s = json.loads(cpu_file.read_text()) if cpu_file.exists() else {}
    for name in trained_among(options.models.split(",")):
        if name not in held or name in options.retrain.split(","):
            cpu_s[name] = egf("train", "--offline", "--until", until, "--models", name)[1]
            cpu_file.write_text(json.dumps(cpu_s))

    period = ("--from", f"{options.year}-01-01", "--to", f"{options.year}-12-31")
    result = json.loads(egf("backtest", *period, "--models", options.models, "--json", *backtest_options)[0])
    board = pl.DataFrame(result["leaderboard"]).filter(lead_days=1)
    header, rows = ranking(board)
    for row, model in zip(rows, board["model"], strict=True):
        spent = [cpu_s.get(name) for name in trained_among([model])]
        row.insert(-1, sum(spent) if spent and None not in spent else None)
    header.insert(-1, "train CPU s")
    print(markdown(header, rows, digits=1, text_columns=2), end="\n\n")
    mae = {(row["model"], row["series"]): row["mae"] for row in result["scores"] if row["lead_days"] == 1}
    by_series = ([model, *(mae.get((model, series)) for series in SHOWN_SERIES)] for model in board["model"])
    print(markdown(["MAE in MW or g/kWh", *SHOWN_SERIES], by_series, digits=1, text_columns=1), end="\n\n")
    print(
        f"{board['days'][0]} days, issued at {result['issue_time']}. Test-set ratio {result['test_set_ratio']:.1%}, "
        f"event ratio {result['event_ratio']:.1%}.",
        *result["caveats"],
    )
    for day, why in result["left_out"].items():
        print(f"{day}: {why}", file=sys.stderr)


if __name__ == "__main__":
    main()
