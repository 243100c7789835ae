"""`egf-batch backtest`"""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import click

from egf_batch.cli.options import DAY, NAMES, TABLE_FILE, json_option, with_request, with_settings
from egf_batch.cli.printing import print_json, print_table

if TYPE_CHECKING:
    from egf_batch.pipelines.issuing import Request
    from egf_batch.settings import Settings


@click.command("backtest", epilog="Example: egf-batch backtest --from 2024-01-01 --to 2024-12-31 --output 2024.parquet")
@click.option("--from", "first", type=DAY, required=True, help="The first day to forecast.")
@click.option("--to", "last", type=DAY, required=True, help="The last day to start a forecast on.")
@with_request
@click.option("--model-version", metavar="V", help="[for each model, the newest that could have issued the first day]")
@click.option("--every", type=int, default=1, metavar="N", help="Only the days 1, N+1, ... of each year. [1]")
@click.option("--without", type=NAMES, help="Hide these drivers, as in a zone that never has them.")
@click.option("--late", type=int, default=0, metavar="HOURS", help="Let measurements arrive this much later. [0]")
@click.option("--output", type=TABLE_FILE, help="Write the forecasts to a .parquet, .csv or .json file.")
@json_option
@with_settings
def backtest_command(
    settings: "Settings",
    first: date,
    last: date,
    request: "Request",
    model_version: str | None,
    every: int,
    without: tuple[str, ...] | None,
    late: int,
    output: Path | None,
    as_json: bool,
) -> None:
    """Issue past days' forecasts as the daily job would have, and score them."""
    from egf_batch.evaluation.conditions import Conditions
    from egf_batch.evaluation.metrics import mix_errors
    from egf_batch.pipelines.backtest import backtest
    from egf_batch.pipelines.output import write_table

    result = backtest(
        settings, first, last, request, model_version, Conditions(every, without=without or (), late_hours=late)
    )
    if output:
        write_table(result.forecasts, output, settings.zone)
    mix = mix_errors(result.scores, ["model", "lead_days"])
    if as_json:
        print_json({"scores": result.scores.to_dicts(), "mix_errors": mix.to_dicts()})
        return
    day_ahead = result.scores.filter(lead_days=1).sort("series", "model").drop("lead_days", "mean", "count")
    print_table(day_ahead.columns, day_ahead.rows())
    click.echo()
    print_table(mix.columns, mix.rows())
    for day, why in result.left_out.items():
        click.echo(f"{day}: {why}", err=True)


COMMANDS = [backtest_command]
