"""`egf-batch forecast`"""

from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from egf_batch.cli.options import DAY, TABLE_FILE, json_option, offline_option, with_request, with_settings
from egf_batch.cli.printing import print_json, print_table
from egf_batch.grid.errors import InputError

if TYPE_CHECKING:
    from egf_batch.pipelines.forecast import Outcome
    from egf_batch.pipelines.issuing import Request
    from egf_batch.settings import Settings

TOKEN_REJECTED = "ENTSO-E did not accept the token, so no new data came in. Set ENTSOE_API_KEY to a valid one."


@click.command("forecast", epilog="Example: egf-batch forecast --days 7 --output week.csv")
@click.option("--date", "day", type=DAY, help="The first day to forecast. [tomorrow]")
@with_request
@offline_option
@click.option("--no-publish", is_flag=True, help="Write no run to the store.")
@click.option("--output", type=TABLE_FILE, help="Also write the forecast to a .parquet, .csv or .json file.")
@json_option
@with_settings
def forecast_command(
    settings: "Settings",
    day: date | None,
    request: "Request",
    offline: bool,
    no_publish: bool,
    output: Path | None,
    as_json: bool,
) -> None:
    """Bring the history up to date, forecast, and publish."""
    from egf_batch.pipelines.forecast import forecast
    from egf_batch.pipelines.output import write_table

    outcome = forecast(settings, day, request, offline=offline, publishing=not no_publish)
    if output:
        write_table(outcome.run.forecast, output, settings.zone)
    if as_json:
        print_json(outcome.run.manifest | {"published": outcome.published})
    else:
        print_summary(settings, outcome)
    if outcome.token_rejected:
        raise InputError(TOKEN_REJECTED)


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
    for reason in (*manifest["degraded"], *manifest["fetch_problems"]):
        click.echo(f"  - {reason}")
    model = "ensemble" if "ensemble" in manifest["models"] else manifest["models"][0]
    first_day = table.filter(pl.col("model") == model, pl.col("lead_days") == pl.col("lead_days").min())
    value = pl.col("value")
    by_series = first_day.group_by("series", "unit", maintain_order=True)
    rows = by_series.agg(
        mean=value.mean(), least=value.min(), most=value.max(), band=(pl.col("q90") - pl.col("q10")).mean() / 2
    )
    click.echo()
    print_table([model, "unit", "mean", "min", "max", "80 % band ±"], rows.rows())
    click.echo()
    click.echo(f"Published to {settings.store.address(manifest['prefix'])}" if outcome.published else "Not published.")


COMMANDS = [forecast_command]
