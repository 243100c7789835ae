"""`egf-batch train`"""

from dataclasses import asdict
from datetime import date, timedelta
from typing import TYPE_CHECKING

import click

from egf_batch.cli.options import DAY, NAMES, json_option, offline_option
from egf_batch.cli.printing import print_table
from egf_batch.cli.zones import print_documents, with_zones

if TYPE_CHECKING:
    from egf_batch.pipelines.train import Trained
    from egf_batch.runner.zones import Results, Zones
    from egf_batch.settings import Settings


@click.command("train", epilog="Example: egf-batch train --offline --until 2023-12-31")
@click.option("--until", type=DAY, help="Fit on the days before this one. [all]")
@click.option("--models", type=NAMES, help="Which to train. [sarima,lstm,trees]")
@offline_option
@click.option("--search", is_flag=True, help="Also choose SARIMA's orders, which takes some minutes more.")
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, help="The same seed gives the same model. [0]")
@click.option("--effort", type=click.FloatRange(0.01, 10), default=1.0, help="A factor on the networks' epochs. [1]")
@json_option
@with_zones
def train_command(
    zones: "Zones",
    until: date | str | None,
    models: tuple[str, ...] | None,
    offline: bool,
    search: bool,
    seed: int,
    effort: float,
    as_json: bool,
) -> "Results[Trained]":
    """Bring the history up to date, fit, and store a model version.

    It goes into service unless it is clearly worse than the one in service. A version made with --until or --models
    is an experiment, which enters service by `egf-batch models promote`, or as the store's first.
    """
    from egf_batch.api.training import train_in

    results = train_in(zones, until, models, offline=offline, search=search, seed=seed, effort=effort)
    if as_json:
        print_documents(zones, [{"zone": each.zone.name, **asdict(trained)} for each, trained in results.values])
        return results
    for settings, trained in results.values:
        _print_trained(settings, trained)
    return results


def _print_trained(settings: "Settings", trained: "Trained") -> None:
    version, decision = trained.version, trained.decision
    times = ", ".join(f"{name} in {seconds:.0f} s" for name, seconds in trained.seconds.items())
    click.echo(f"Version {version.id} of {settings.zone.name}: {times}.")
    click.echo(f"It can forecast from {version.until + timedelta(days=1)} on.")
    if "scores" in decision:
        click.echo(f"Day-ahead error on the held-out days {decision['first_day']} to {decision['last_day']}:")
        print_table(
            ["model", "new %", "in service %"],
            ((name, score["error_%"], score["in_service_error_%"]) for name, score in decision["scores"].items()),
        )
    click.echo(trained.verdict)
    if not (trained.in_service or version.perfect_weather):
        click.echo(f"To use it all the same: egf-batch models promote {version.id} --zone {settings.zone.name}")


COMMANDS = [train_command]
