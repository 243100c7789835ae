"""`egf-batch train`"""

from dataclasses import asdict
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING

import click

from egf_batch.cli import logs
from egf_batch.cli.forecast import TOKEN_REJECTED
from egf_batch.cli.options import DAY, NAMES, json_option, offline_option, settled
from egf_batch.cli.printing import print_table
from egf_batch.cli.workers import Done
from egf_batch.cli.zones import Zones, with_zones
from egf_batch.grid.errors import InputError

if TYPE_CHECKING:
    from egf_batch.pipelines.train import Trained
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
    zones: Zones,
    until: date | timedelta | None,
    models: tuple[str, ...] | None,
    offline: bool,
    search: bool,
    seed: int,
    effort: float,
    as_json: bool,
) -> None:
    """Bring the history up to date, fit, and store a model version.

    It goes into service unless it is clearly worse than the one in service. A version made with --until or --models
    is an experiment, which enters service by `egf-batch models promote`, or as the store's first.
    """
    from egf_batch.pipelines.train import train

    def work(settings: "Settings") -> "Done[Trained]":
        end = settled(until, settings)
        trained = train(settings, end, models, offline=offline, search=search, seed=seed, effort=effort)
        version = trained.version
        logs.event(_verdict(trained), version=version.id, in_service=trained.in_service)
        gauges = {
            "egf_model_trained_timestamp_seconds": datetime.fromisoformat(version.created_at).timestamp(),
            "egf_model_accepted": trained.in_service,
        }
        fault = InputError(TOKEN_REJECTED) if trained.token_rejected else None
        return Done(trained, {} if version.experiment else gauges, fault)

    results = zones.run("train", work)
    if as_json:
        zones.print_json([{"zone": settings.zone.name, **asdict(trained)} for settings, trained in results])
        return
    for settings, trained in results:
        _print_trained(settings, trained)


def _verdict(trained: "Trained") -> str:
    return f"It is {'in' if trained.in_service else 'not in'} service: {trained.decision['reason']}."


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
    click.echo(_verdict(trained))
    if not (trained.in_service or version.perfect_weather):
        click.echo(f"To use it all the same: egf-batch models promote {version.id} --zone {settings.zone.name}")


COMMANDS = [train_command]
