"""The `egf-batch` command. Command modules import only click until they run, so `--help` is quick."""

import logging
from typing import Any

import click

from egf_batch.cli import history
from egf_batch.grid.errors import EgfError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EgfError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(error.exit_code)


@click.group(cls=_Commands, commands=[*history.COMMANDS], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="egf-batch")
def main() -> None:
    """Forecast a European zone's electricity mix for each quarter hour of the coming days."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("egf_batch").setLevel(logging.INFO)
