"""`egf-batch forecast`"""

from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import click

from egf_batch.cli import logs
from egf_batch.cli.options import (
    DAY,
    TABLE_FILE,
    TIMEZONE,
    json_option,
    offline_option,
    resolution_option,
    settled,
    with_request,
)
from egf_batch.cli.summary import marks, print_summary, whereabouts
from egf_batch.cli.workers import Done, sleep
from egf_batch.cli.zones import Zones, with_zones
from egf_batch.grid.editions import MARKET_CLOCK
from egf_batch.grid.errors import InputError

if TYPE_CHECKING:
    from egf_batch.pipelines.forecast import Outcome
    from egf_batch.pipelines.issuing import Request
    from egf_batch.settings import Settings

TOKEN_REJECTED = "ENTSO-E did not accept the token, so no new data came in. Set ENTSOE_API_KEY to a valid one."
_FETCHING_AT_ONCE = 4  # zones; they mostly wait for the source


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
    zones: Zones,
    day: date | timedelta | None,
    request: "Request",
    issue_timezone: ZoneInfo | None,
    offline: bool,
    no_publish: bool,
    output: Path | None,
    resolution: str,
    scheduled: bool,
    wait: int,
    as_json: bool,
) -> None:
    """Bring the history up to date, forecast, and publish."""
    options = {
        "offline": offline,
        "publishing": not no_publish,
        "scheduled": scheduled,
        "wait": timedelta(minutes=wait),
    }
    work = partial(_forecast_zone, day, request, issue_timezone, options)
    name = f"forecast-{request.issue_time:%H%M}"
    outcomes = zones.run(name, work, at_once=1 if offline else _FETCHING_AT_ONCE, every_core=True)
    if output and outcomes:
        _write(outcomes, request.days, output, resolution)
    if as_json:
        zones.print_json([_document(outcome) for _, outcome in outcomes])
        return
    for settings, outcome in outcomes:
        if zones.several or outcome.skipped:
            manifest = outcome.run.manifest
            click.echo(f"{manifest['zone']} on {manifest['date']}: {marks(manifest)}. {whereabouts(settings, outcome)}")
        else:
            print_summary(settings, outcome, request.days)


def _forecast_zone(
    day: date | timedelta | None,
    request: "Request",
    timezone: ZoneInfo | None,
    options: dict[str, Any],
    settings: "Settings",
) -> "Done[Outcome]":
    from egf_batch.pipelines.forecast import forecast

    first = settled(day, settings)
    if timezone:
        moment = datetime.combine(
            first - timedelta(days=1) if first else settings.today(), request.issue_time, timezone
        )
        request = replace(request, issue_time=moment.astimezone(MARKET_CLOCK).time())
    outcome = forecast(settings, first, request, sleep=sleep, run_id=logs.run_id(), **options)
    facts = {
        name: outcome.run.manifest[name]
        for name in ("date", "issue", "status", "degraded", "backfill", "fetch_problems")
    }
    logs.event(whereabouts(settings, outcome), **facts)
    return Done(outcome, _gauges(outcome), InputError(TOKEN_REJECTED) if outcome.token_rejected else None)


def _write(outcomes: "list[tuple[Settings, Outcome]]", days: int, output: Path, resolution: str) -> None:
    import polars as pl

    from egf_batch.pipelines.forecast import first_days
    from egf_batch.pipelines.output import write_table
    from egf_batch.publishing.resolution import at_resolution
    from egf_batch.publishing.text import as_text

    tables = [(settings.zone, at_resolution(first_days(o.run, days).lazy(), resolution)) for settings, o in outcomes]
    # Each zone's rows get `time_local` on its own clock.
    write_table(pl.concat(as_text(t, zone) if output.suffix.lower() == ".csv" else t for zone, t in tables), output)


def _document(outcome: "Outcome") -> dict[str, Any]:
    placement = (
        vars(outcome.run.placement) if outcome.run.placement else {"in_slot": False, "is_latest": False, "note": None}
    )
    return outcome.run.manifest | {"published": outcome.published, "skipped": outcome.skipped} | placement


def _gauges(outcome: "Outcome") -> dict[str, float | None]:
    from egf_batch.grid.quantities import SERIES

    manifest = outcome.run.manifest
    if not outcome.published or "ensemble" not in manifest["models"]:
        return {}
    ends = [datetime.fromisoformat(end).timestamp() for name, end in manifest["data_until"].items() if name in SERIES]
    record = manifest.get("track_record") or {"total": {}, "drift": []}
    error, coverage = (record["total"].get(name) for name in ("mix_error_%", "cover80_%"))
    return {
        "egf_forecast_issued_timestamp_seconds": datetime.fromisoformat(manifest["issued_at"]).timestamp(),
        "egf_forecast_degraded": manifest["status"] != "ok",
        "egf_measured_until_timestamp_seconds": max(ends, default=None),
        "egf_mix_error_ratio": error and error / 100,
        "egf_coverage80_ratio": coverage and coverage / 100,
        "egf_drifting": bool(record["drift"]),
    }


COMMANDS = [forecast_command]
