"""`egf-batch profile`"""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import click

import egf_batch as egf
from egf_batch.cli.options import DAY, json_option, report_option, with_settings
from egf_batch.cli.printing import print_json, print_table

if TYPE_CHECKING:
    from egf_batch.settings import Settings


@click.command("profile", epilog="Example: egf-batch profile --from 2024-01-01 --to 2024-12-31")
@click.option("--from", "first", type=DAY, help="The first day. [the history's first]")
@click.option("--to", "last", type=DAY, help="The last day. [the history's last]")
@report_option
@json_option
@with_settings
def profile_command(
    settings: "Settings", first: date | str | None, last: date | str | None, report: Path | None, as_json: bool
) -> None:
    """Say how hard the history is: unexplained load, events per day, gaps and coverage."""
    result, zone = egf.profile(first, last, report=report, settings=settings), settings.zone
    if as_json:
        print_json({"zone": zone.name, "simulated": zone.simulated, **vars(result), "series": result.series.to_dicts()})
        return
    simulated = ", a simulated grid" if zone.simulated else ""
    click.echo(f"Profile of {zone.name}{simulated}: {result.first} to {result.last}, {result.days:,.0f} days.")
    ratio = result.noise_to_aggregate_ratio
    stated = "not known, for lack of load or of generation" if ratio is None else f"{100 * ratio:.1f} %"
    click.echo(f"Noise-to-aggregate ratio (the sum of |load - generation| over the sum of load): {stated}.\n")
    print_table(
        ["series", "unit", "mean", "coverage %", "gaps", "longest gap, h", "events", "events a day"],
        # Rounded down, so that a series with a gap never reads as whole.
        result.series.with_columns((result.series["coverage_%"] * 10).floor() / 10).rows(),
    )
    click.echo("\nAn event is a move between a series' low, middle and high state that lasts over an hour.")


COMMANDS = [profile_command]
