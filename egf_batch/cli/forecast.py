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
from egf_batch.cli.printing import print_table
from egf_batch.cli.workers import Done, sleep
from egf_batch.cli.zones import Zones, with_zones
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
    help="Read --issue-time on this clock, such as Europe/Berlin. [EGF_ISSUE_TIMEZONE; each zone's own]",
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
        _write(outcomes, output, resolution)
    if as_json:
        zones.print_json([o.run.manifest | {"published": o.published, "skipped": o.skipped} for _, o in outcomes])
        return
    for settings, outcome in outcomes:
        if zones.several or outcome.skipped:
            manifest = outcome.run.manifest
            click.echo(
                f"{manifest['zone']} on {manifest['date']}: {manifest['status']}"
                f"{', in-sample' if manifest['in_sample'] else ''}. {_whereabouts(settings, outcome)}"
            )
        else:
            print_summary(settings, outcome)


def _forecast_zone(
    day: date | timedelta | None,
    request: "Request",
    timezone: ZoneInfo | None,
    options: dict[str, Any],
    settings: "Settings",
) -> "Done[Outcome]":
    from egf_batch.pipelines.forecast import forecast

    if timezone:
        moment = datetime.combine(settings.today(), request.issue_time, timezone)
        request = replace(request, issue_time=moment.astimezone(settings.zone.tz).time())
    outcome = forecast(settings, settled(day, settings), request, sleep=sleep, run_id=logs.run_id(), **options)
    facts = {name: outcome.run.manifest[name] for name in ("date", "issue", "status", "degraded", "fetch_problems")}
    logs.event(_whereabouts(settings, outcome), **facts)
    return Done(outcome, _gauges(outcome), InputError(TOKEN_REJECTED) if outcome.token_rejected else None)


def _write(outcomes: "list[tuple[Settings, Outcome]]", output: Path, resolution: str) -> None:
    import polars as pl

    from egf_batch.pipelines.output import write_table
    from egf_batch.publishing.resolution import at_resolution
    from egf_batch.publishing.text import as_text

    tables = [(settings.zone, at_resolution(outcome.run.forecast.lazy(), resolution)) for settings, outcome in outcomes]
    # Each zone's rows get `time_local` on its own clock.
    write_table(pl.concat(as_text(t, zone) if output.suffix.lower() == ".csv" else t for zone, t in tables), output)


def _whereabouts(settings: "Settings", outcome: "Outcome") -> str:
    if not outcome.published:
        return "Not published."
    address = settings.store.address(outcome.run.manifest["prefix"])
    return f"Already published in {address}" if outcome.skipped else f"Published to {address}"


def _gauges(outcome: "Outcome") -> dict[str, float | None]:
    from egf_batch.grid.series import SERIES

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


def print_summary(settings: "Settings", outcome: "Outcome") -> None:
    import polars as pl

    manifest, table, zone = outcome.run.manifest, outcome.run.forecast, settings.zone
    issued = datetime.fromisoformat(manifest["issued_at"]).astimezone(zone.tz)
    days = f" and the {manifest['days'] - 1} days after" if manifest["days"] > 1 else ""
    click.echo(f"{zone.name} on {manifest['date']}{days}, issued {issued:%Y-%m-%d %H:%M %Z}: {manifest['status']}")
    if zone.simulated:
        click.echo("This grid is simulated. None of these numbers describes a real one.")
    if manifest["in_sample"]:
        click.echo("In-sample: the model was trained on days after the time of issue, so this looks better than it is.")
    if f"{issued:%H%M}" < manifest["issue"]:
        due = f"{manifest['issue'][:2]}:{manifest['issue'][2:]}"
        click.echo(f"It is not yet {due}, so this run knows less than that edition will.")
    for reason in (*manifest["degraded"], *manifest["fetch_problems"]):
        click.echo(f"  - {reason}")
    model = "ensemble" if "ensemble" in manifest["models"] else manifest["models"][0]
    first_day = table.filter(
        pl.col("model") == model, pl.col("lead_days") == pl.col("lead_days").min(), pl.col("series") != "marginal_rank"
    )
    value = pl.col("value")
    by_series = first_day.group_by("series", "unit", maintain_order=True)
    rows = by_series.agg(
        mean=value.mean(), least=value.min(), most=value.max(), band=(pl.col("q90") - pl.col("q10")).mean() / 2
    )
    click.echo()
    print_table([model, "unit", "mean", "min", "max", "80 % band ±"], rows.rows())
    click.echo()
    for day in manifest.get("outlook", ()):
        for event, chance in day["probabilities"].items():
            if chance >= 0.5:
                click.echo(f"Warning for {day['date']}: {event.replace('_', ' ')}, {min(chance, 0.99):.0%} likely.")
    if "none of its own" in (origin := manifest["emission_factors"]["origin"]):
        click.echo(f"Emission factors: {origin}.")
    click.echo(_whereabouts(settings, outcome))


COMMANDS = [forecast_command]
