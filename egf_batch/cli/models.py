"""`egf-batch models`"""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

import egf_batch as egf
from egf_batch.cli.options import json_option, with_settings
from egf_batch.cli.printing import print_json, print_table

if TYPE_CHECKING:
    from egf_batch.registry.service import Listed
    from egf_batch.settings import Settings


@click.group("models", epilog="Example: egf-batch models list")
def models_command() -> None:
    """List the model versions, and choose the one in service."""


@models_command.command("list", epilog="Example: egf-batch models list --zone FR --json")
@json_option
@with_settings
def list_command(settings: "Settings", as_json: bool) -> None:
    """Every version, oldest first, and why it is in service or is not."""
    versions = egf.list_models(settings=settings)
    if as_json:
        print_json([asdict(each.version) | {"serves": each.serves, "decision": each.decision} for each in versions])
    elif versions:
        print_table(["version", "data before", "models", "in service", "note"], map(_row, versions))
    else:
        click.echo(f"{settings.zone.name} has no model version. Run `egf-batch train`.")


@models_command.command("promote", epilog="Example: egf-batch models promote 20240616T020412Z-5c1f09ab")
@click.argument("version")
@with_settings
def promote_command(settings: "Settings", version: str) -> None:
    """Put VERSION, `latest` or `starter` into service after a trial run of its files."""
    promoted = egf.promote(version, settings=settings)
    click.echo(f"Version {promoted.id} now serves {' and '.join(promoted.models)} for {settings.zone.name}.")


@models_command.command("rollback", epilog="Example: egf-batch models rollback --zone FR")
@with_settings
def rollback_command(settings: "Settings") -> None:
    """Go back to the version that was in service before, after a trial run of its files."""
    left, serving = egf.rollback(settings=settings)
    click.echo(f"Version {serving.id} serves {settings.zone.name} again. To undo this, promote {left.id}.")


def _row(listed: "Listed") -> list[str]:
    version, decision = listed.version, listed.decision
    if changes := decision.get("changes"):
        note = f"{changes[-1]['action']} on {changes[-1]['at'][:10]}"
    elif decision:
        note = f"{'accepted' if decision['accepted'] else 'held back'}: {decision['reason']}"
    else:
        note = "ships with egf-batch" if version.starter else ""
    return [version.id, str(version.until), ",".join(version.models), ",".join(listed.serves) or "-", note]


COMMANDS = [models_command]
