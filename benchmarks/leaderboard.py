"""Every model on 2024, trained on the years before, as Markdown for docs/models.md.

python -m benchmarks.leaderboard de.parquet --store build/leaderboard

A model that the store already has is not trained again, unless --retrain names it.
"""

import argparse
import json
import sys
from datetime import date
from pathlib import Path

import polars as pl

from benchmarks.protocol import egf, markdown
from egf_batch.cli.scoreboard import ranking
from egf_batch.models.catalogue import FAMILIES, trained_among
from egf_batch.registry.versions import read_registry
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", type=Path, help="a wide table that reaches to the end of the year")
    parser.add_argument("--store", type=Path, required=True, help="a folder for the history and the models")
    parser.add_argument("--zone", default="DE-LU")
    parser.add_argument("--year", type=int, default=2024)
    parser.add_argument("--models", default=",".join(name for name in FAMILIES if name != "tso"))
    parser.add_argument("--retrain", default="", help="models to train even if the store has them")
    options, backtest_options = parser.parse_known_args()

    where = ("--store", options.store, "--zone", options.zone)
    egf("import", *where, options.table)
    settings, until = load_settings(options.store, options.zone), date(options.year - 1, 12, 31)
    versions = read_registry(settings.store, settings.zone).versions
    held = {name for version in versions if version.until == until for name in version.models}
    for name in trained_among(options.models.split(",")):
        if name not in held or name in options.retrain.split(","):
            egf("train", *where, "--offline", "--until", until, "--models", name)

    period = ("--from", f"{options.year}-01-01", "--to", f"{options.year}-12-31")
    result = json.loads(egf("backtest", *where, *period, "--models", options.models, "--json", *backtest_options))
    board = pl.DataFrame(result["leaderboard"]).filter(lead_days=1)
    markdown("Ranking", *ranking(board), digits=1)
    mae = {(row["model"], row["series"]): row["mae"] for row in result["scores"] if row["lead_days"] == 1}
    by_series = ([model, *(mae.get((model, series)) for series in SHOWN_SERIES)] for model in board["model"])
    markdown("By series", ["MAE in MW or g/kWh", *SHOWN_SERIES], by_series, digits=1)
    print(
        f"\n{board['days'][0]} days, issued at {result['issue_time']}. Test-set ratio {result['test_set_ratio']:.1%}, "
        f"event ratio {result['event_ratio']:.1%}.",
        *result["caveats"],
    )
    for day, why in result["left_out"].items():
        print(f"{day}: {why}", file=sys.stderr)


if __name__ == "__main__":
    main()
