"""The commands that turn the mix into decisions."""

from dataclasses import asdict
from datetime import date, time
from functools import partial
from typing import TYPE_CHECKING

import click

import egf_batch as egf
from egf_batch.cli.options import CLOCK, DAY, json_option, offline_option, with_settings
from egf_batch.cli.printing import print_json, print_result

if TYPE_CHECKING:
    from egf_batch.pipelines.trace import Traced
    from egf_batch.settings import Settings


@click.command("window", epilog="Example: egf-batch window --hours 3 --between 08:00 20:00")
@click.option("--hours", type=float, default=3.0, help="How long the load runs. [3]")
@click.option(
    "--date",
    "day",
    type=DAY,
    help="Search this local day; of today, what is left. [all the time ahead that is forecast]",
)
@click.option("--between", type=CLOCK, nargs=2, help="Only between these local times; may run past midnight.")
@json_option
@with_settings
def window_command(
    settings: "Settings", hours: float, day: date | str | None, between: tuple[time, time] | None, as_json: bool
) -> None:
    """Find the hours with the least CO2 per kWh in the published forecasts."""
    from egf_batch.api.runs import advise

    advice, zone = advise(settings, hours, day, between), settings.zone
    found = advice.window
    if as_json:
        savings = {
            "saving_g_per_kwh": round(found.saving_g_per_kwh, 2),
            "saving_percent": round(found.saving_percent, 2),
        }
        marks = {name: value for name, value in vars(advice).items() if name != "window"}
        print_json({"zone": zone.name, **asdict(found), **savings, **marks})
        return
    start, end, issued, first, last = (
        t.astimezone(zone.tz) for t in (found.start, found.end, advice.issued_at, *advice.searched)
    )
    until = f"{end:%H:%M %Z}" if end.date() == start.date() else f"{end:%a %H:%M %Z}"
    click.echo(f"{zone.name}: run from {start:%a %Y-%m-%d %H:%M} to {until}, at {found.g_per_kwh:.0f} g CO2/kWh.")
    click.echo(
        f"That saves {found.saving_g_per_kwh:.0f} g/kWh ({found.saving_percent:.0f} %) against an average time from "
        f"{first:%a %d %b %H:%M} to {last:%a %d %b %H:%M}."
    )
    click.echo(f"Forecast issued {issued:%Y-%m-%d %H:%M %Z}.")
    for caveat in advice.caveats:
        click.echo(caveat)


@click.command("trace", epilog="Example: egf-batch trace --from 2026-01-01")
@click.option("--from", "first", type=DAY, help="The first local day. [ten weeks before the last]")
@click.option("--to", "last", type=DAY, help="The last local day. [today]")
@offline_option
@json_option
@with_settings
def trace_command(
    settings: "Settings", first: date | str | None, last: date | str | None, offline: bool, as_json: bool
) -> None:
    """Fetch cross-border flows, and say how far they can be traced.

    `export` then gives the CO2 intensity of consumption and the net import. With EGF_FLOW_TRACING=1, `forecast` does
    this by itself and forecasts both.
    """
    print_result(lambda: egf.trace(first, last, offline=offline, settings=settings), partial(_echo, settings, as_json))


def _echo(settings: "Settings", as_json: bool, traced: "Traced") -> None:
    if as_json:
        update = vars(traced.update) | {"failed": sorted(traced.update.failed)}
        print_json({"zone": settings.zone.name, **asdict(traced), "update": update})
    elif traced.borders:
        click.echo(f"{settings.zone.name}, with its borders to {', '.join(traced.borders)}:")
        click.echo(f"  {traced.traced:,} of {traced.with_flows:,} quarter hours with flows have a consumed intensity.")
        for name, count in traced.fallbacks.items():
            click.echo(f"  {name} lacks generation in {count:,}; its mean intensity of the week before stands in.")
        for name, count in traced.unknown.items():
            click.echo(f"  {name} has no known intensity in {count:,}, so its power leaves them without a value.")


COMMANDS = [window_command, trace_command]
