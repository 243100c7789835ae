"""`egf-batch backtest`"""

from dataclasses import asdict, replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import egf_batch as egf
from egf_batch.cli.options import (
    DAY,
    NAMES,
    TABLE_FILE,
    json_option,
    report_option,
    resolution_option,
    with_request,
    with_settings,
)
from egf_batch.cli.printing import print_json

if TYPE_CHECKING:
    from egf_batch.api.arguments import Resolution
    from egf_batch.forecasting.issuing import Request
    from egf_batch.settings import Settings


@click.command("backtest", epilog="Example: egf-batch backtest --from 2024-01-01 --to 2024-12-31 --output 2024.parquet")
@click.option("--from", "first", type=DAY, required=True, help="The first day to forecast.")
@click.option("--to", "last", type=DAY, required=True, help="The last day to start a forecast on.")
@with_request
@click.option("--model-version", metavar="V", help="[for each model, the newest that could have issued the first day]")
@click.option("--every", type=int, metavar="N", help="Only the days 1, N+1, ... of each year. [1]")
@click.option("--refit-every", type=int, metavar="DAYS", help="Train afresh on the first day and at this interval.")
@click.option("--effort", type=click.FloatRange(0.01, 10), help="A factor on the epochs of those trainings. [1]")
@click.option("--without", type=NAMES, help="Hide these drivers, such as price or weather, as if the zone had none.")
@click.option("--late", "late_hours", type=int, metavar="HOURS", help="Let measurements arrive this much later. [0]")
@click.option("--output", type=TABLE_FILE, help="Write the forecasts to a .parquet, .csv or .json file.")
@resolution_option
@report_option
@json_option
@with_settings
def backtest_command(
    settings: "Settings",
    first: date | str,
    last: date | str,
    request: "Request",
    model_version: str | None,
    output: Path | None,
    resolution: "Resolution",
    report: Path | None,
    as_json: bool,
    **departures: Any,
) -> None:
    """Issue past days' forecasts as the daily job would have, score them, and rank the models."""
    from egf_batch.api.arguments import as_day
    from egf_batch.cli.scoreboard import caveats, print_backtest
    from egf_batch.evaluation.metrics import mix_errors

    conditions = egf.Conditions(**{name: value for name, value in departures.items() if value is not None})
    zone, (first, last) = settings.zone, (as_day(day, settings.today()) for day in (first, last))
    result = egf.backtest(
        first,
        last,
        **vars(request),
        model_version=model_version,
        conditions=conditions,
        output=output,
        resolution=resolution,
        report=report,
        settings=replace(settings, owns_process=True),
    )
    if not as_json:
        print_backtest(result, zone, request, conditions)
        return
    print_json(
        {
            "zone": zone.name,
            "simulated": zone.simulated,
            "from": first,
            "to": last,
            "days": len(result.days),
            "issue_time": f"{request.issue_time:%H:%M}",
            "conditions": asdict(conditions),
            "versions": {name: asdict(version) for name, version in result.versions.items()},
            "refits": result.refits,
            **asdict(result.share),
            "caveats": caveats(result, zone, conditions),
            "left_out": {str(day): why for day, why in result.left_out.items()},
            "leaderboard": result.leaderboard.to_dicts(),
            "mix_errors": mix_errors(result.scores, ["model", "lead_days"]).to_dicts(),
            "scores": result.scores.to_dicts(),
        }
    )


COMMANDS = [backtest_command]
