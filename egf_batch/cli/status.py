"""`egf-batch status`"""

from collections import Counter
from datetime import datetime, time
from typing import TYPE_CHECKING

import click

from egf_batch.cli.options import CLOCKS, json_option
from egf_batch.cli.printing import print_table
from egf_batch.cli.summary import marks
from egf_batch.cli.zones import print_documents, with_zones
from egf_batch.sources.catalogue import PUBLISHERS

if TYPE_CHECKING:
    from egf_batch.evaluation.track_record import TrackRecord
    from egf_batch.publishing.status import Status
    from egf_batch.runner.zones import Results, Zones
    from egf_batch.settings import Settings
    from egf_batch.store.documents import Document

_SHOWN_DAYS = 7


@click.command("status", epilog="Example: egf-batch status --check --editions 11:00,18:30")
@click.option("--check", is_flag=True, help="Exit 75 for a missed run or stale data, 2 for drift or a damaged file.")
@click.option(
    "--editions",
    type=CLOCKS,
    envvar="EGF_EDITIONS",
    help="The German times of issue that should run daily. [EGF_EDITIONS; 11:00 and 18:30, once each has run]",
)
@json_option
@with_zones
def status_command(zones: "Zones", check: bool, editions: tuple[time, ...] | None, as_json: bool) -> "Results[Status]":
    """Show the data, the models in service, the last run and the track record."""
    from egf_batch.api.health import status_of

    results = status_of(zones, check, editions)
    if as_json:
        print_documents(zones, [state for _, state in results.values])
        return results
    for number, (settings, state) in enumerate(results.values):
        if number:
            click.echo()
        _print_status(settings, state)
    return results


def _print_status(settings: "Settings", state: "Status") -> None:
    def local(stamp: str) -> str:
        return f"{datetime.fromisoformat(stamp).astimezone(settings.zone.tz):%Y-%m-%d %H:%M}"

    source = f"data from {PUBLISHERS[state['publisher']].publisher}" if state["publisher"] else "no history"
    click.echo(f"{state['zone']} in {state['store']}: {source}")
    if state["data"]:
        click.echo()
        print_table(
            ["series", "from", "until", "age [h]", "missing in the last 6 weeks"],
            (
                (name, local(of["from"]), local(of["until"]), of["age_hours"], of["missing_quarter_hours"])
                for name, of in state["data"].items()
            ),
        )
    counts = Counter((finding["kind"].replace("_", " "), finding["series"]) for finding in state["data_findings"])
    for kind in sorted({kind for kind, _ in counts}):
        places = ", ".join(f"{series} ({count})" for (its, series), count in counts.items() if its == kind)
        click.echo(f"Quality, {kind}: {places}")

    click.echo()
    for name, model in state["models"].items():
        click.echo(f"In service: {name} of version {model['version']}, with data before {model['until']}")
    if not state["models"]:
        click.echo("In service: only the baselines. Run `egf-batch train`.")
    if run := state["last_run"]:
        click.echo(f"Last run: for {run['date']}, issued {local(run['issued_at'])}: {marks(run)}")
        for line in (*run["degraded"], *run["fetch_problems"], settings.store.address(run["prefix"])):
            click.echo(f"  {line}")
    else:
        click.echo("Last run: none")
    for issue, record in state["track_record"].items():
        _print_track_record(f"{issue[:2]}:{issue[2:]}", record)
    click.echo()
    click.echo("\n".join(f"Problem: {problem['message']}" for problem in state["problems"]) or "No problems.")


def _print_track_record(edition: str, record: "TrackRecord") -> None:
    def row(label: str, of: "Document") -> list[str | float | None]:
        operators = of["beside_operators"].get("load", {}).get("operators_mae_mw")
        errors = (of["mix_error_%"], of["persistence_mix_error_%"], of["load_mae_mw"], operators)
        return [label, *errors, of["co2_mae_g_per_kwh"], of["cover80_%"]]

    click.echo()
    total = record["total"]
    if not record["days"]:
        click.echo(f"Track record at {edition}: none of the last four weeks was forecast ahead and then measured.")
        return
    click.echo(f"Track record at {edition}, day-ahead errors:")
    print_table(
        ["day", "mix %", "persistence %", "load MW", "operators' MW", "CO2 g/kWh", "in 80 % band"],
        [*(row(day["date"], day) for day in record["days"][-_SHOWN_DAYS:]), row(f"all {total['day_count']}", total)],
    )
    for name, both in total["beside_operators"].items():
        click.echo(f"  {name}: {both['mae_mw']:,.0f} MW, the operators {both['operators_mae_mw']:,.0f} MW")


COMMANDS = [status_command]
