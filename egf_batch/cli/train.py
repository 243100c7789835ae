"""`egf-batch train`"""

from dataclasses import asdict
from datetime import date, timedelta
from typing import TYPE_CHECKING

import click

from egf_batch.cli.forecast import TOKEN_REJECTED
from egf_batch.cli.options import DAY, NAMES, json_option, offline_option, with_settings
from egf_batch.cli.printing import print_json
from egf_batch.grid.errors import InputError

if TYPE_CHECKING:
    from egf_batch.settings import Settings


@click.command("train", epilog="Example: egf-batch train --offline --until 2023-12-31")
@click.option("--until", type=DAY, help="Fit on the days before this one. [all]")
@click.option("--models", type=NAMES, help="Which to train. [sarima,lstm]")
@offline_option
@click.option("--search", is_flag=True, help="Also choose SARIMA's orders, which takes some minutes more.")
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, help="The same seed gives the same model. [0]")
@click.option("--effort", type=click.FloatRange(0.01, 10), default=1.0, help="A factor on the networks' epochs. [1]")
@json_option
@with_settings
def train_command(
    settings: "Settings",
    until: date | None,
    models: tuple[str, ...] | None,
    offline: bool,
    search: bool,
    seed: int,
    effort: float,
    as_json: bool,
) -> None:
    """Bring the history up to date, fit, and store a model version."""
    from egf_batch.pipelines.train import train

    trained = train(settings, until, models, offline=offline, search=search, seed=seed, effort=effort)
    version = trained.version
    if as_json:
        print_json(asdict(trained))
    else:
        times = ", ".join(f"{name} in {seconds:.0f} s" for name, seconds in trained.seconds.items())
        click.echo(f"Version {version.id} of {settings.zone.name}: {times}.")
        click.echo(f"It can forecast from {version.until + timedelta(days=1)} on.")
        click.echo("It is in service." if trained.in_service else "It is an experiment, and not in service.")
    if trained.token_rejected:
        raise InputError(TOKEN_REJECTED)


COMMANDS = [train_command]
