"""`egf-batch forecast`"""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import click

from egf_batch.cli.options import (
    DAY,
    TABLE_FILE,
    TIMEZONE,
    json_option,
    offline_option,
    resolution_option,
    with_request,
)
from egf_batch.cli.summary import marks, print_summary
from egf_batch.cli.zones import print_documents, with_zones

if TYPE_CHECKING:
    from egf_batch.forecasting.issuing import Request
    from egf_batch.pipelines.forecast import Issued
    from egf_batch.runner.zones import Results, Zones


@click.command("forecast", epilog="Example: egf-batch forecast --days 7 --output week.csv")
@click.option("--date", "day", type=DAY, help="The first day to forecast. [tomorrow]")
@with_request
@click.option(
    "--issue-timezone",
    type=TIMEZONE,
    envvar="EGF_ISSUE_TIMEZONE",
    help="Read --issue-time on this clock, such as Europe/Helsinki. [EGF_ISSUE_TIMEZONE; Europe/Berlin]",
)
@offline_option
@click.option("--no-publish", is_flag=True, help="Write no run to the store.")
@click.option("--output", type=TABLE_FILE, help="Also write the forecast to a .parquet, .csv or .json file.")
@resolution_option
@click.option(
    "--scheduled",
    is_flag=True,
    help="Make the edition that was last due, even after midnight, and only if it is missing or degraded.",
)
@click.option(
    "--wait",
    type=click.IntRange(0, 720),
    default=0,
    envvar="EGF_WAIT_MINUTES",
    metavar="MINUTES",
    help="How long after the time of issue to wait for a driver that is due. [EGF_WAIT_MINUTES; 0]",
)
@json_option
@with_zones
def forecast_command(
    zones: "Zones",
    day: date | str | None,
    request: "Request",
    issue_timezone: ZoneInfo | None,
    offline: bool,
    no_publish: bool,
    output: Path | None,
    resolution: str,
    scheduled: bool,
    wait: int,
    as_json: bool,
) -> "Results[Issued]":
    """Bring the history up to date, forecast, and publish."""
    from egf_batch.api.daily import DailyJob, write_forecasts

    results = DailyJob.of(day, request, issue_timezone, offline, not no_publish, scheduled, wait).run(zones)
    if output:
        write_forecasts(results, request.days, output, resolution)
    if as_json:
        print_documents(zones, [_document(issued) for _, issued in results.values])
        return results
    for settings, issued in results.values:
        if zones.several or issued.skipped:
            run = issued.run.manifest
            click.echo(f"{run['zone']} on {run['date']}: {marks(run)}. {issued.whereabouts(settings.store)}")
        else:
            print_summary(settings, issued, request.days)
    return results


def _document(issued: "Issued") -> dict[str, Any]:
    placement = (
        vars(issued.run.placement) if issued.run.placement else {"in_slot": False, "is_latest": False, "note": None}
    )
    return {**issued.run.manifest, "published": issued.published, "skipped": issued.skipped, **placement}


COMMANDS = [forecast_command]
